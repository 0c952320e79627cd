#include "coordinator/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "common/record_json.h"

static int check_name(const char *what, const char *name, struct fbw_error *err)
{
    return fbw_host_is_safe(name) ? 0 : fbw_fail(err, "'%.60s' is not a valid %s", name, what);
}

char *fbw_store_run_path(const char *store, const char *id, const char *name)
{
    return fbw_format("%s/runs/%s/%s", store, id, name);
}

/* A file system that refuses this, as one that squashes root does, still takes the records. */
static bool copy_rights(const char *store, const char *folder)
{
    struct stat of_store;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool is_copied = fd >= 0 && stat(store, &of_store) == 0 &&
                     fchmod(fd, of_store.st_mode & ALLPERMS) == 0 &&
                     (geteuid() != 0 || fchown(fd, of_store.st_uid, of_store.st_gid) == 0);
    if (fd >= 0)
        close(fd);
    return is_copied;
}

int fbw_store_make_folder(const char *store, const char *path, struct fbw_error *err)
{
    char *folder = fbw_format("%s/", path);
    for (char *end = folder + strlen(store); (end = strchr(end + 1, '/'));) {
        *end = '\0';
        if (mkdir(folder, 0777) == 0)
            copy_rights(store, folder);
        *end = '/';
    }
    free(folder);
    return fbw_is_folder(path) ? 0 : fbw_make_folders(path, err); /* That names the cause. */
}

time_t fbw_store_clock_offset_s(const char *folder)
{
    enum { TOLERANCE_S = 60 };
    struct stat status;
    if (utimensat(AT_FDCWD, folder, NULL, 0) < 0 || stat(folder, &status) < 0)
        return 0;
    time_t offset_s = status.st_mtime - time(NULL);
    return labs(offset_s) > TOLERANCE_S ? offset_s : 0;
}

/* The time to the millisecond keeps IDs in order; the random end keeps two jobs' IDs apart. */
char *fbw_store_new_id(time_t clock_offset_s)
{
    struct timespec now;
    struct tm utc;
    char stamp[32], unique[5];
    clock_gettime(CLOCK_REALTIME, &now);
    now.tv_sec += clock_offset_s;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", gmtime_r(&now.tv_sec, &utc));
    fbw_random_hex(unique, sizeof unique - 1);
    return fbw_format("%s.%03ld-%s", stamp, now.tv_nsec / 1000000, unique);
}

int fbw_store_begin_run(const char *store, struct fbw_run *run, struct fbw_error *err)
{
    if (fbw_make_folders(store, err) < 0)
        return -1;
    free(run->id);
    run->id = fbw_store_new_id(fbw_store_clock_offset_s(store));
    char *nodes = fbw_store_run_path(store, run->id, "nodes");
    int status = fbw_store_make_folder(store, nodes, err);
    free(nodes);
    return status < 0 ? -1 : fbw_store_write_run(store, run, err);
}

int fbw_store_write_run(const char *store, const struct fbw_run *run, struct fbw_error *err)
{
    if (check_name("run ID", run->id, err) < 0)
        return -1;
    char *path = fbw_store_run_path(store, run->id, "run.json");
    int status = fbw_json_save(path, fbw_run_to_json(run), err);
    free(path);
    return status;
}

static void settle_sweep(const char *store, time_t now, struct fbw_run *run)
{
    struct fbw_strings done = {0};
    struct fbw_error none_yet;
    char *folder = fbw_store_run_path(store, run->id, "done");
    fbw_list_folder(folder, &done, &none_yet);
    run->hosts_done = (int)done.count;
    if (done.count >= run->hosts.count) {
        run->state = FBW_RUN_COMPLETE;
    } else if (now > run->alive_until) {
        run->state = FBW_RUN_INCOMPLETE;
        free(run->reason);
        run->reason = fbw_format("the sweep reached its deadline with %zu of %s measured",
                                 done.count, fbw_count(run->hosts.count, "node").text);
    }
    fbw_strings_clear(&done);
    free(folder);
}

int fbw_store_read_run(const char *store, const char *id, time_t now, struct fbw_run *run,
                       struct fbw_error *err)
{
    *run = (struct fbw_run){0};
    if (check_name("run ID", id, err) < 0)
        return -1;
    json_t *object = NULL;
    char *path = fbw_store_run_path(store, id, "run.json");
    int status = fbw_json_load(path, FBW_RECORD_BYTES_MAX, &object, err);
    if (status == 0 && fbw_run_from_json(object, run, err) < 0) {
        fbw_run_clear(run);
        status = fbw_fail_in(err, "%s", path);
    }
    json_decref(object);
    free(path);
    if (status < 0)
        return -1;

    fbw_set_text(&run->id, id);
    if (run->state == FBW_RUN_MEASURING && run->sweep) {
        settle_sweep(store, now, run);
    } else if (run->state == FBW_RUN_MEASURING && now > run->alive_until) {
        run->state = FBW_RUN_INCOMPLETE;
        free(run->reason);
        run->reason = fbw_format("the heartbeat of its coordinator on %s had stopped by %s",
                                 run->coordinator ? run->coordinator : "an unknown host",
                                 fbw_format_time(run->alive_until).text);
    }
    return 0;
}

bool fbw_store_describe_run(const char *store, const char *id, time_t now, struct fbw_run *run)
{
    struct fbw_error err;
    if (fbw_store_read_run(store, id, now, run, &err) == 0)
        return true;
    struct stat status;
    char *folder = fbw_store_run_path(store, id, "");
    *run = (struct fbw_run){.id = fbw_strdup(id),
                            .state = FBW_RUN_INCOMPLETE,
                            .reason = fbw_strdup(err.text),
                            .suite = FBW_STANDARD,
                            .started_at = stat(folder, &status) == 0 ? status.st_mtime : 0};
    free(folder);
    return false;
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int fbw_store_list_runs(const char *store, struct fbw_strings *ids, struct fbw_error *err)
{
    char *runs = fbw_format("%s/runs", store);
    int status = fbw_list_folder(runs, ids, err) < 0 && errno != ENOENT ? -1 : 0;
    fbw_sort(ids->items, ids->count, sizeof(char *), compare_ids);
    free(runs);
    return status;
}

int fbw_store_write_node(const char *store, const char *id, const struct fbw_node *node,
                         struct fbw_error *err)
{
    if (check_name("run ID", id, err) < 0 || check_name("host name", node->host, err) < 0)
        return -1;
    char *path = fbw_format("%s/runs/%s/nodes/%s.json", store, id, node->host);
    int status = fbw_json_save(path, fbw_node_to_json(node), err);
    free(path);
    return status;
}

int fbw_store_mark_done(const char *store, const char *id, const char *host, struct fbw_error *err)
{
    if (check_name("run ID", id, err) < 0 || check_name("host name", host, err) < 0)
        return -1;
    char *folder = fbw_store_run_path(store, id, "done");
    char *path = fbw_format("%s/%s", folder, host);
    int status = fbw_store_make_folder(store, folder, err);
    if (status == 0)
        status = fbw_write_file(path, "", 0, 0666, err);
    free(path);
    free(folder);
    return status;
}

int fbw_store_set_latest(const char *store, const char *id, struct fbw_error *err)
{
    char unique[17];
    fbw_random_hex(unique, sizeof unique - 1);
    char *target = fbw_format("runs/%s", id);
    char *draft = fbw_format("%s/.%s.tmp", store, unique);
    char *latest = fbw_format("%s/latest", store);
    int status = 0;
    if (symlink(target, draft) < 0 || rename(draft, latest) < 0) {
        status = fbw_fail(err, "cannot write %s: %s", latest, strerror(errno));
        unlink(draft);
    }
    free(latest);
    free(draft);
    free(target);
    return status;
}
