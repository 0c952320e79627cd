#include "coordinator/view/resolved.h"

#include "common/memory.h"
#include "coordinator/view/past_view.h"

static bool shows(const struct fbw_node_report *node, const struct fbw_resolution *resolution)
{
    for (size_t i = 0; i < node->finding_count; i++)
        FBW_EACH (subject, node->findings[i]->subjects, node->findings[i]->subject_count)
            if (fbw_resolution_names(resolution, node->findings[i]->code, subject))
                return true;
    return false;
}

static bool is_shown_after(const struct fbw_view *view, struct fbw_timeline *timeline, size_t step,
                           size_t last)
{
    size_t newest_record = last;
    while (newest_record > step && !timeline->steps[newest_record].record)
        newest_record--;
    if (newest_record == step)
        return false;
    struct fbw_past_view later = fbw_past_view_of(1);
    fbw_timeline_state(timeline, step, last, later.fleet.members);
    fbw_past_view_judge(&later, view, NULL);
    bool is_shown = shows(fbw_past_view_node(&later, 0), timeline->steps[step].resolution);
    fbw_past_view_clear(&later);
    return is_shown;
}

static void settle(const struct fbw_view *view, const struct fbw_origin *origin,
                   struct fbw_member *member)
{
    const struct fbw_node_report *judged = fbw_report_node(&view->report, member->node->host);
    struct fbw_resolution *resolution = member->resolutions;
    struct fbw_timeline timeline;
    fbw_timeline_open(view->index, origin->host, view->policy, &timeline);
    for (size_t step = 0; step <= origin->last; step++) {
        if (!timeline.steps[step].resolution)
            continue;
        bool is_shown = shows(judged, resolution);
        resolution->raised_again = is_shown && is_shown_after(view, &timeline, step, origin->last);
        resolution->hides_finding = is_shown && !resolution->raised_again;
        resolution++;
    }
    fbw_timeline_close(&timeline);
}

bool fbw_view_settle_resolutions(struct fbw_view *view, const struct fbw_origin *origins,
                                 size_t count)
{
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        if (view->fleet.members[i].resolution_count > 0) {
            settle(view, &origins[i], &view->fleet.members[i]);
            has_any = true;
        }
    }
    return has_any;
}
