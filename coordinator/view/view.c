/* What every view shares. */
#include "coordinator/view/view.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/index/index.h"

static bool concerns(const struct fbw_finding *finding, const struct fbw_report *report)
{
    FBW_EACH (host, finding->hosts.items, finding->hosts.count)
        if (fbw_report_node(report, *host))
            return true;
    return false;
}

void fbw_view_judge(struct fbw_view *view, const struct fbw_policy *policy)
{
    fbw_report_clear(&view->report);
    fbw_judge(&view->fleet, policy, &view->report);
    fbw_strings_extend(&view->report.limits, &view->limits);
    struct fbw_network_report *network = &view->report.network;
    FBW_EACH (finding, view->cleared, view->cleared_count)
        if (concerns(finding, &view->report))
            *FBW_APPEND(network->cleared, network->cleared_count) = *finding;
}

void fbw_view_narrow(struct fbw_view *view, const struct fbw_policy *policy,
                     const struct fbw_strings *hosts)
{
    bool simulated = view->report.simulated;
    fbw_report_clear(&view->report);
    json_t *wanted = json_object();
    for (size_t i = 0; i < hosts->count; i++)
        json_object_set_new_nocheck(wanted, hosts->items[i], json_true());
    FBW_EACH (member, view->fleet.members, view->fleet.member_count)
        if (!member->peer_only)
            member->peer_only = json_object_del(wanted, member->node->host) < 0;
    for (size_t i = 0; i < hosts->count; i++)
        if (json_object_del(wanted, hosts->items[i]) == 0)
            fbw_fleet_add_unreached(&view->fleet, hosts->items[i], simulated,
                                    "there is no record of it here");
    json_decref(wanted);
    fbw_view_judge(view, policy);
}

void fbw_view_destroy(struct fbw_view *view)
{
    if (!view)
        return;
    fbw_report_clear(&view->report);
    fbw_fleet_clear(&view->fleet);
    fbw_index_destroy(view->index);
    fbw_strings_clear(&view->limits);
    FBW_EACH (finding, view->cleared, view->cleared_count)
        fbw_finding_clear(finding);
    free(view->cleared);
    free(view);
}
