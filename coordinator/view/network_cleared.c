#include "coordinator/view/network_cleared.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/index/steps.h"
#include "coordinator/judge/findings.h"
#include "coordinator/view/network_lifetimes.h"
#include "coordinator/view/past_view.h"

enum { HOSTS_MAX = 256 };

/* The hosts on whose traffic such a finding may have rested. Others stand in as peers. */
struct suspects {
    struct fbw_view *view;
    const struct fbw_step *news;
    struct fbw_origin before[HOSTS_MAX], after[HOSTS_MAX]; /* They differ in `last`. */
    size_t count;
    const struct fbw_origin *folding; /* One of the two. */
    struct fbw_past_view past;
};

static const struct fbw_step *newest_news(const struct fbw_origin *origins, size_t count)
{
    const struct fbw_step *newest = NULL;
    FBW_EACH (origin, origins, count)
        if (origin->network_news.id &&
            (!newest || fbw_compare_steps(&origin->network_news, newest) > 0))
            newest = &origin->network_news;
    return newest;
}

/* A whole rail that was slow has no suspect transfer, and shows only in that its figures moved,
 * or in the resolution of one host.
 * Returns whether the news is of any host that was chosen. */
static bool choose_hosts(struct suspects *suspects, const struct fbw_origin *origins, size_t count)
{
    bool has_news = false;
    for (int only_changed = 0; only_changed < 2; only_changed++) {
        FBW_EACH (origin, origins, count) {
            bool is_news = origin->network_news.id &&
                           fbw_steps_are_of_one_command(&origin->network_news, suspects->news);
            bool is_suspect = is_news ? origin->had_suspect_traffic : origin->has_suspect_traffic;
            bool may_be_of_rail = suspects->news->resolution || (is_news && origin->has_changed);
            if (suspects->count == HOSTS_MAX ||
                !(only_changed ? !is_suspect && may_be_of_rail : is_suspect))
                continue;
            suspects->before[suspects->count] = suspects->after[suspects->count] = *origin;
            suspects->before[suspects->count++].last = is_news ? origin->previous : origin->last;
            has_news |= is_news;
        }
    }
    return has_news;
}

static void fold_host(void *context, size_t at)
{
    const struct suspects *suspects = context;
    const struct fbw_origin *origin = &suspects->folding[at];
    struct fbw_timeline timeline;
    fbw_timeline_open(suspects->view->index, origin->host, suspects->view->policy, &timeline);
    fbw_timeline_state(&timeline, 0, origin->last, &suspects->past.fleet.members[at]);
    fbw_timeline_close(&timeline);
}

/* The caller clears `past`. */
static void judge(struct suspects *suspects, const struct fbw_origin *origins)
{
    suspects->folding = origins;
    suspects->past = fbw_past_view_of(suspects->count);
    fbw_for_each(suspects->count, fold_host, suspects);
    fbw_past_view_judge(&suspects->past, suspects->view, NULL);
}

/* It also stands if one of its hosts now has the blame. */
static bool stands_in(const struct fbw_report *report, const struct fbw_finding *then)
{
    const struct fbw_subject *shared;
    const struct fbw_finding *now = fbw_network_finding_like(&report->network, then, &shared);
    bool stands = now && now->severity != FBW_NOTE;
    FBW_EACH (own, report->findings, report->finding_count) {
        bool is_of_its_rail = false;
        FBW_EACH (rail, then->ports.items, then->ports.count)
            is_of_its_rail |= fbw_finding_names_port(own, *rail);
        stands |= own->severity >= FBW_WARNING && (own->code == then->code || is_of_its_rail) &&
                  fbw_strings_contain(&then->hosts, own->node->host);
    }
    return stands;
}

static bool has_ended(const struct fbw_finding *then, const struct fbw_report *report)
{
    return then->severity != FBW_NOTE && !stands_in(report, then);
}

/* Moves those of the earlier state's findings to the view that it lacks, each with its beginning.
 */
static void take_ended(struct suspects *suspects)
{
    struct fbw_view *view = suspects->view;
    struct fbw_network_report *network = &suspects->past.report.network;
    bool has_any = false;
    FBW_EACH (then, network->findings, network->finding_count)
        has_any |= has_ended(then, &view->report);
    if (!has_any)
        return;
    struct fbw_view earlier = {suspects->past.fleet, suspects->past.report, view->index,
                               .policy = view->policy}; /* It borrows them. */
    fbw_view_recall_network_findings(&earlier, suspects->before, suspects->count);
    suspects->past.fleet = earlier.fleet;
    FBW_EACH (then, network->findings, network->finding_count) {
        if (!has_ended(then, &view->report))
            continue;
        fbw_date_finding(earlier.fleet.network_findings, earlier.fleet.network_finding_count, then);
        fbw_mark_cleared(then, suspects->news->resolution, suspects->news->at);
        *FBW_APPEND(view->cleared, view->cleared_count) = *then;
        *then = (struct fbw_finding){0};
    }
}

/* A run may not show a finding because it did not measure it. The fleet then still has it. */
static void withhold_unmeasured(struct suspects *suspects)
{
    struct fbw_view *view = suspects->view;
    size_t count = view->cleared_count;
    view->cleared_count = 0;
    judge(suspects, suspects->after);
    FBW_EACH (then, view->cleared, count) {
        if (has_ended(then, &suspects->past.report))
            view->cleared[view->cleared_count++] = *then;
        else
            fbw_finding_clear(then);
    }
    fbw_past_view_clear(&suspects->past);
}

bool fbw_view_recall_cleared_network(struct fbw_view *view, const struct fbw_origin *origins,
                                     size_t count)
{
    struct suspects suspects = {view, .news = newest_news(origins, count)};
    if (!suspects.news || view->report.network.rail_count == 0 ||
        !choose_hosts(&suspects, origins, count))
        return false;
    judge(&suspects, suspects.before);
    take_ended(&suspects);
    fbw_past_view_clear(&suspects.past);
    if (!view->fleet.is_view && view->cleared_count > 0)
        withhold_unmeasured(&suspects);
    return view->cleared_count > 0;
}
