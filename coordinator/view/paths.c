/* The view of whatever a user names. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "common/record_json.h"
#include "coordinator/fold/attempt.h"
#include "coordinator/store/files.h"
#include "coordinator/view/view.h"

static bool has_folder(const char *path, const char *name)
{
    char *inner = fbw_format("%s/%s", path, name);
    bool found = fbw_is_folder(inner);
    free(inner);
    return found;
}

/* Takes the loaded files' records. */
static void add_records(struct fbw_record_files *files, struct fbw_fleet *fleet)
{
    FBW_EACH (file, files->items, files->count) {
        fbw_date_record(file->node, file->node->measured_at);
        fbw_fleet_add(fleet, file->node)->unreadable = fbw_strdup(file->problem);
        file->node = NULL;
    }
    fbw_record_files_clear(files);
}

/* A run that was copied out of its store. */
static int view_lone_run(const char *path, const struct fbw_policy *policy, time_t now,
                         struct fbw_view **view, struct fbw_error *err)
{
    *view = fbw_alloc(1, sizeof **view);
    struct fbw_run *run = fbw_alloc(1, sizeof *run);
    (*view)->fleet = (struct fbw_fleet){.now = now, .run = run};
    char *description = fbw_format("%s/run.json", path), *nodes = fbw_format("%s/nodes", path);
    struct fbw_record_files files = {0};
    json_t *object = NULL;
    if (fbw_json_load(description, FBW_RECORD_BYTES_MAX, &object, err) < 0 ||
        fbw_run_from_json(object, run, err) < 0) {
        fbw_run_clear(run);
        *run = (struct fbw_run){
            .state = FBW_RUN_INCOMPLETE, .reason = fbw_strdup(err->text), .suite = FBW_STANDARD};
    }
    if (!run->id)
        run->id = fbw_strdup(path);
    int status = fbw_record_files_list(nodes, &files, err);
    fbw_record_files_load(&files);
    bool simulated = fbw_record_files_simulated(&files, run);
    FBW_EACH (file, files.items, files.count)
        if (!file->usable && simulated)
            file->node->source = FBW_SIMULATED;
    add_records(&files, &(*view)->fleet);
    fbw_fleet_add_absent(&(*view)->fleet, run, simulated);
    fbw_view_judge(*view, policy);
    json_decref(object);
    free(description);
    free(nodes);
    return status;
}

/* `latest`, and any other link, leads to STORE/runs/ID. */
static int view_run_folder(const char *path, const struct fbw_policy *policy, time_t now,
                           struct fbw_view **view, struct fbw_error *err)
{
    char *real = realpath(path, NULL);
    if (!real)
        return fbw_fail(err, "cannot read %s: %s", path, strerror(errno));
    char *id = fbw_strdup(basename(real));
    char *parent = dirname(real);
    bool in_store = strcmp(basename(parent), "runs") == 0 && fbw_host_is_safe(id);
    int status = in_store ? fbw_view_run(dirname(parent), id, policy, now, view, err)
                          : view_lone_run(path, policy, now, view, err);
    free(id);
    free(real);
    return status;
}

static bool is_store_or_run(const char *path)
{
    return has_folder(path, "runs") || has_folder(path, "nodes");
}

static int view_store_or_run(const char *path, const struct fbw_policy *policy, time_t now,
                             struct fbw_view **view, struct fbw_error *err)
{
    return has_folder(path, "runs") ? fbw_view_fleet(path, policy, now, view, err)
                                    : view_run_folder(path, policy, now, view, err);
}

/* Among other paths, a store or a run stands for its hosts' records, without their past. */
static int add_members(const char *path, const struct fbw_policy *policy, time_t now,
                       struct fbw_record_files *files, struct fbw_error *err)
{
    struct fbw_view *view = NULL;
    int status = view_store_or_run(path, policy, now, &view, err);
    if (status == 0)
        fbw_report_clear(&view->report);
    for (size_t i = 0; status == 0 && i < view->fleet.member_count; i++) {
        struct fbw_member *member = &view->fleet.members[i];
        if (member->peer_only)
            continue;
        *FBW_APPEND(files->items, files->count) =
            (struct fbw_record_file){.path = fbw_strdup(path),
                                     .node = member->node,
                                     .usable = !member->unreadable || member->node->gpu_count > 0,
                                     .problem = fbw_strdup(member->unreadable)};
        member->node = NULL;
    }
    fbw_view_destroy(view);
    return status;
}

static int add_path(const char *path, const struct fbw_policy *policy, time_t now,
                    struct fbw_record_files *files, struct fbw_error *err)
{
    if (access(path, F_OK) < 0)
        return fbw_fail(err, "cannot read %s: %s", path, strerror(errno));
    if (is_store_or_run(path))
        return add_members(path, policy, now, files, err);
    if (!fbw_is_folder(path)) { /* Named outright, it may well be a pipe. */
        FBW_APPEND(files->items, files->count)->path = fbw_strdup(path);
        return 0;
    }
    size_t before = files->count;
    if (fbw_record_files_list(path, files, err) < 0)
        return -1;
    if (files->count == before)
        return fbw_fail(err, "%s holds no runs and no *.json records", path);
    return 0;
}

static int check_any_usable(const struct fbw_record_files *files, struct fbw_error *err)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].usable)
            return 0;
    if (files->count > 1)
        return fbw_fail(err, "none of the %zu records can be used; the first: %s", files->count,
                        files->items->problem);
    return fbw_fail(err, "%s", files->count ? files->items->problem : "there is no record");
}

int fbw_view_paths(const struct fbw_strings *paths, const struct fbw_policy *policy, time_t now,
                   struct fbw_view **view, struct fbw_error *err)
{
    struct fbw_record_files files = {0};
    int status = 0;
    *view = NULL;
    if (paths->count == 1 && is_store_or_run(paths->items[0])) {
        status = view_store_or_run(paths->items[0], policy, now, view, err);
    } else {
        for (size_t i = 0; status == 0 && i < paths->count; i++)
            status = add_path(paths->items[i], policy, now, &files, err);
        if (status == 0) {
            fbw_record_files_load_loose(&files);
            status = check_any_usable(&files, err);
        }
    }
    if (status == 0 && !*view) {
        *view = fbw_alloc(1, sizeof **view);
        (*view)->fleet.now = now;
        add_records(&files, &(*view)->fleet);
        fbw_view_judge(*view, policy);
    }
    fbw_record_files_clear(&files);
    if (status < 0) {
        fbw_view_destroy(*view);
        *view = NULL;
    }
    return status;
}

static char *path_of_name(const char *store, const char *name)
{
    char *path = strcmp(name, "latest") == 0 ? fbw_format("%s/latest", store)
                                             : fbw_format("%s/runs/%s", store, name);
    if (access(name, F_OK) == 0 || !fbw_host_is_safe(name) || !fbw_is_folder(path))
        fbw_set_text(&path, name);
    return path;
}

int fbw_view_named(const char *store, const struct fbw_strings *names,
                   const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                   struct fbw_error *err)
{
    struct fbw_strings paths = {0};
    for (size_t i = 0; i < names->count; i++)
        fbw_strings_take(&paths, path_of_name(store, names->items[i]));
    if (names->count == 0)
        fbw_strings_add(&paths, store);
    int status = fbw_view_paths(&paths, policy, now, view, err);
    fbw_strings_clear(&paths);
    return status;
}
