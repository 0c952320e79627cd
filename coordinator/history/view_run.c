/* The view of one run: its records as they are, with the rest of the store as peers and past. */
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/history/assemble.h"
#include "coordinator/history/catch_up.h"
#include "coordinator/history/recall.h"
#include "coordinator/history/view_run.h"

void fbw_add_run_records(const struct fbw_run *run, struct fbw_record_files *files,
                         struct fbw_fleet *fleet)
{
    json_t *present = json_object();
    fbw_record_files_load(files);
    bool simulated = fbw_record_files_simulated(files, run);
    for (size_t i = 0; i < files->count; i++) {
        json_object_set_new_nocheck(present, files->items[i].node->host, json_true());
        if (!files->items[i].usable && simulated)
            files->items[i].node->source = FBW_SIMULATED;
    }
    fbw_record_files_move(files, fleet);

    char *reason = fbw_why_unreached(run);
    for (size_t i = 0; i < run->hosts.count; i++) {
        if (!json_object_get(present, run->hosts.items[i]))
            fbw_fleet_add(fleet, fbw_unreached_node(run->hosts.items[i], simulated, reason));
        json_object_set_new_nocheck(present, run->hosts.items[i], json_true());
    }
    free(reason);
    json_decref(present);
}

static const struct fbw_indexed_run *find_run(const struct fbw_index *index, const char *id)
{
    if (strcmp(id, "latest") != 0)
        return fbw_index_find_run(index, id);
    char *link = fbw_format("%s/latest", index->store), *target = realpath(link, NULL);
    const struct fbw_indexed_run *run = target ? fbw_index_find_run(index, basename(target)) : NULL;
    free(target);
    free(link);
    return run;
}

static void add_members(struct fbw_view *view, const struct fbw_strings *hosts)
{
    struct fbw_run part = *view->fleet.run;
    struct fbw_record_files files = {0};
    if (hosts)
        part.hosts = *hosts;
    else
        fbw_record_files_of_run(view->index->store, part.id, &files);
    for (size_t i = 0; hosts && i < hosts->count; i++) {
        struct fbw_record_file file = fbw_record_file_at(
            fbw_format("%s/runs/%s/nodes/%s.json", view->index->store, part.id, hosts->items[i]));
        if (file.size >= 0 && fbw_host_is_safe(hosts->items[i]))
            *FBW_APPEND(files.items, files.count) = file;
        else
            fbw_record_file_clear(&file);
    }
    fbw_add_run_records(&part, &files, &view->fleet);
}

static struct fbw_view *view_of(struct fbw_index *index, const char *id,
                                const struct fbw_strings *hosts, time_t now)
{
    /* Taking in the run itself would read it twice. That is for what came after it or beside it,
     * and for when something seems to be cleared. */
    bool stands_alone = !hosts && index->runs[index->run_count - 1].id == id;
    fbw_catch_up(index, stands_alone ? id : NULL, now);
    fbw_index_drop_nodes(index);

    struct fbw_view *view = fbw_alloc(1, sizeof *view);
    view->index = index;
    view->fleet = (struct fbw_fleet){.now = now, .run = fbw_alloc(1, sizeof(struct fbw_run))};
    fbw_describe_run(index->store, id, now, view->fleet.run);
    add_members(view, hosts);
    fbw_view_recall(view, id);
    fbw_add_peers(index, &view->fleet);
    fbw_view_judge(view, index->policy);
    if (view->report.cleared_count > 0) {
        fbw_catch_up(index, NULL, now);
        fbw_index_drop_nodes(index);
        fbw_view_confirm_cleared(view, id, index->policy);
    }
    return view;
}

int fbw_view_run_part(const char *store, const char *id, const struct fbw_strings *hosts,
                      const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                      struct fbw_error *err)
{
    struct fbw_index *index;
    *view = NULL;
    if (fbw_index_open(store, policy, &index, err) < 0)
        return -1;
    const struct fbw_indexed_run *run = find_run(index, id);
    if (!run) {
        fbw_index_destroy(index);
        return fbw_fail(err, "%s has no run '%.60s'", store, id);
    }
    *view = view_of(index, run->id, hosts, now);
    return 0;
}

int fbw_view_run(const char *store, const char *id, const struct fbw_policy *policy, time_t now,
                 struct fbw_view **view, struct fbw_error *err)
{
    return fbw_view_run_part(store, id, NULL, policy, now, view, err);
}

int fbw_view_record(const char *store, const char *id, const struct fbw_node *record,
                    const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                    struct fbw_error *err)
{
    struct fbw_index *index;
    *view = NULL;
    if (fbw_index_open(store, policy, &index, err) < 0)
        return -1;
    const struct fbw_indexed_run *begun = fbw_index_find_run(index, id);
    fbw_catch_up(index, begun ? begun->id : NULL, now);
    fbw_index_drop_nodes(index);

    *view = fbw_alloc(1, sizeof **view);
    **view = (struct fbw_view){.index = index, .fleet.now = now};
    fbw_fleet_add(&(*view)->fleet, fbw_node_copy(record));
    fbw_view_recall(*view, id);
    fbw_add_peers(index, &(*view)->fleet);
    fbw_view_judge(*view, policy);
    return 0;
}
