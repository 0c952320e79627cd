#include "coordinator/view/pending.h"

#include "common/memory.h"

static bool is_under_way(const struct fbw_indexed_run *run, const struct fbw_indexed_run *shown)
{
    return run->is_measuring && (shown ? run == shown : !run->is_sweep);
}

enum fbw_pending fbw_pending_by_records(const struct fbw_timeline *timeline,
                                        const struct fbw_indexed_run *shown)
{
    enum fbw_pending pending = FBW_NOTHING_PENDING;
    for (size_t step = 0; step < timeline->count; step++) {
        if (!fbw_timeline_is_own(timeline, step) || !is_under_way(timeline->steps[step].run, shown))
            continue;
        if (timeline->effects[step].flags & FBW_UNFINISHED)
            return FBW_NODE_PENDING;
        pending = FBW_NETWORK_PENDING;
    }
    return pending;
}

void fbw_view_mark_awaited(struct fbw_view *view, const struct fbw_indexed_run *shown)
{
    json_t *awaited[2] = {json_object(), json_object()}; /* By `simulated`. */
    FBW_EACH (run, view->index->runs, view->index->run_count)
        FBW_EACH (host, run->absent.items, is_under_way(run, shown) ? run->absent.count : 0)
            json_object_set_new_nocheck(awaited[run->simulated], *host, json_true());
    FBW_EACH (member, view->fleet.members, view->fleet.member_count)
        if (json_object_get(awaited[member->node->source == FBW_SIMULATED], member->node->host))
            member->pending = FBW_NODE_PENDING;
    json_decref(awaited[false]);
    json_decref(awaited[true]);
}
