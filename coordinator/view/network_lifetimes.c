#include "coordinator/view/network_lifetimes.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/view/past_view.h"

enum { PASSES_MAX = 8, HOSTS_MAX = 256 }; /* For all of a view's findings together. */

struct traced_host {
    const struct fbw_origin *origin;
    struct fbw_timeline timeline;
    size_t step; /* The one that was judged last. */
};

struct trace {
    struct fbw_view *view;
    struct traced_host *hosts;
    size_t host_count;
    struct traced_host **active;
    struct fbw_past_view past;
    bool *is_open; /* For each of the view's findings: it stood in every state so far. */
};

static void open_host(void *context, size_t at)
{
    const struct trace *trace = context;
    struct traced_host *host = &trace->hosts[at];
    fbw_timeline_open(trace->view->index, host->origin->host, trace->view->policy, &host->timeline);
    host->step = host->origin->last;
}

static void fold_host(void *context, size_t at)
{
    const struct trace *trace = context;
    struct traced_host *host = trace->active[at];
    fbw_timeline_state(&host->timeline, 0, host->step, &trace->past.fleet.members[at]);
}

static bool names_host(const struct trace *trace, const char *host)
{
    const struct fbw_network_report *network = &trace->view->report.network;
    for (size_t i = 0; i < network->finding_count; i++)
        if (trace->is_open[i] && fbw_strings_contain(&network->findings[i].hosts, host))
            return true;
    return false;
}

/* To just before its newest record with transfers. Returns whether it has an earlier one. */
static bool step_back(struct traced_host *host)
{
    const struct fbw_timeline *timeline = &host->timeline;
    size_t found = 0;
    for (size_t step = host->step + 1; step-- > 0;) {
        if (!(timeline->effects[step].flags & FBW_HAD_TRANSFERS))
            continue;
        if (++found == 2)
            return true;
        host->step = step ? step - 1 : 0;
    }
    return false;
}

const struct fbw_finding *fbw_network_finding_like(const struct fbw_network_report *network,
                                                   const struct fbw_finding *finding,
                                                   const struct fbw_subject **shared)
{
    FBW_EACH (other, network->findings, network->finding_count) {
        FBW_EACH (theirs, other->subjects,
                  other->code == finding->code ? other->subject_count : 0) {
            FBW_EACH (subject, finding->subjects, finding->subject_count) {
                *shared = subject;
                if (fbw_subject_compare(subject, theirs) == 0)
                    return other;
            }
        }
    }
    return NULL;
}

/* Returns whether any finding stood in the state before. */
static bool go_back(struct trace *trace)
{
    struct fbw_fleet *fleet = &trace->view->fleet;
    const struct fbw_network_report *network = &trace->view->report.network;
    size_t count = 0, known = fleet->network_finding_count;
    FBW_EACH (host, trace->hosts, trace->host_count)
        if (names_host(trace, host->origin->host->name) && step_back(host))
            trace->active[count++] = host;
    trace->past = fbw_past_view_of(count);
    fbw_for_each(count, fold_host, trace);
    if (count > 0)
        fbw_past_view_judge(&trace->past, trace->view, NULL);
    for (size_t i = 0; i < network->finding_count; i++) {
        const struct fbw_finding *finding = &network->findings[i];
        const struct fbw_subject *subject;
        const struct fbw_finding *then =
            fbw_network_finding_like(&trace->past.report.network, finding, &subject);
        trace->is_open[i] &= then != NULL;
        if (then && trace->is_open[i])
            *FBW_APPEND(fleet->network_findings, fleet->network_finding_count) =
                (struct fbw_past_finding){finding->code, fbw_subject_copy(subject), then->since};
    }
    fbw_past_view_clear(&trace->past);
    return fleet->network_finding_count > known;
}

bool fbw_view_recall_network_findings(struct fbw_view *view, const struct fbw_origin *origins,
                                      size_t count)
{
    const struct fbw_network_report *network = &view->report.network;
    struct traced_host *active[HOSTS_MAX];
    struct trace trace = {view, .active = active,
                          .is_open = fbw_alloc(network->finding_count, sizeof(bool))};
    for (size_t i = 0; i < network->finding_count; i++)
        trace.is_open[i] = network->findings[i].severity != FBW_NOTE;
    FBW_EACH (origin, origins, count)
        if (origin->previous != FBW_NO_STEP && trace.host_count < HOSTS_MAX &&
            names_host(&trace, origin->host->name))
            FBW_APPEND(trace.hosts, trace.host_count)->origin = origin;
    fbw_for_each(trace.host_count, open_host, &trace);
    for (int pass = 0; pass < PASSES_MAX && go_back(&trace); pass++)
        continue;
    FBW_EACH (host, trace.hosts, trace.host_count)
        fbw_timeline_close(&host->timeline);
    free(trace.hosts);
    free(trace.is_open);
    return view->fleet.network_finding_count > 0;
}
