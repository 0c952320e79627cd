#include "coordinator/history/recall.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/history/parallel.h"
#include "coordinator/history/trail.h"

struct recalling {
    struct fbw_view *view;
    const char *run;
};

/* The member's entry, and the moment of the record that the view shows; NULL if it has none. */
static const struct fbw_entry *locate(const struct fbw_view *view, const char *run,
                                      const struct fbw_node *node, struct fbw_moment *when)
{
    const struct fbw_entry *entry =
        fbw_index_find(view->index, node->host, node->source == FBW_SIMULATED);
    if (run)
        *when = fbw_index_moment(
            view->index, node->measured_at ? node->measured_at : view->fleet.run->started_at, run);
    else if (entry && entry->record_count > 0)
        *when = entry->records->when;
    else
        return NULL;
    return entry;
}

static void recall_one(void *context, size_t at)
{
    const struct recalling *recalling = context;
    struct fbw_member *member = &recalling->view->fleet.members[at];
    struct fbw_moment when;
    const struct fbw_entry *entry = locate(recalling->view, recalling->run, member->node, &when);
    /* A host that is new to the store may hold cards that are not. */
    const struct fbw_entry newcomer = {.simulated = member->node->source == FBW_SIMULATED};
    if (entry || recalling->run)
        fbw_recall_past(recalling->view->index, entry ? entry : &newcomer, when, member);
}

void fbw_view_recall(struct fbw_view *view, const char *run)
{
    fbw_for_each(view->fleet.member_count, recall_one, &(struct recalling){view, run});
}

static bool still_stands(const struct fbw_trail *trail, const struct fbw_past_finding *past,
                         struct fbw_moment when)
{
    for (size_t i = 0; i < trail->episode_count; i++) {
        const struct fbw_episode *episode = &trail->episodes[i];
        if (episode->code == past->code && fbw_same_text(episode->uuid, past->uuid) &&
            fbw_episode_stood_after(episode, when))
            return true;
    }
    return false;
}

static bool is_shown(const struct fbw_node_report *judged, const struct fbw_past_finding *past)
{
    const struct fbw_gpu *gpu = fbw_node_gpu_by_uuid(judged->member->node, past->uuid);
    for (size_t i = 0; i < judged->finding_count; i++) {
        const struct fbw_finding *finding = judged->findings[i];
        if (finding->code == past->code &&
            (!past->uuid || (gpu && fbw_finding_names_gpu(finding, gpu->index))))
            return true;
    }
    return false;
}

/* Takes out of a member's past the findings that are neither shown nor over; true if any. */
static bool withhold(struct fbw_view *view, const char *run, struct fbw_member *member)
{
    struct fbw_past *past = &member->past;
    struct fbw_moment when;
    const struct fbw_entry *entry = locate(view, run, member->node, &when);
    const struct fbw_node_report *judged = fbw_report_node(&view->report, member->node->host);
    if (!judged)
        return false;
    struct fbw_trail trail = {0};
    if (entry)
        fbw_trail_read(view->index, entry, &trail);
    bool has_record = member->node->measured_at || member->node->gpu_count > 0;
    size_t before = past->finding_count;
    past->finding_count = 0;
    FBW_EACH (old, past->findings, before) {
        if (is_shown(judged, old) || (has_record && !still_stands(&trail, old, when)))
            past->findings[past->finding_count++] = *old;
        else
            free(old->uuid);
    }
    fbw_trail_clear(&trail);
    return past->finding_count < before;
}

void fbw_view_confirm_cleared(struct fbw_view *view, const char *run,
                              const struct fbw_policy *policy)
{
    bool changed = false;
    for (size_t i = 0; view->report.cleared_count > 0 && i < view->fleet.member_count; i++)
        if (view->fleet.members[i].past.finding_count > 0)
            changed |= withhold(view, run, &view->fleet.members[i]);
    if (changed)
        fbw_view_judge(view, policy);
}
