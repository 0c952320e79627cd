#include "coordinator/query/drain.h"

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/query/component.h"

static const time_t usual_max_age_s = (time_t)FBW_DRAIN_MAX_AGE_H * 3600;
static const time_t gone_after_s = (time_t)30 * 24 * 3600;

const struct fbw_finding *fbw_drain_cause(const struct fbw_node_report *node, time_t not_before)
{
    if (node->member->node->source == FBW_SIMULATED)
        return NULL;
    for (size_t i = 0; i < node->finding_count; i++) {
        const struct fbw_finding *finding = node->findings[i];
        if (finding->severity == FBW_CRITICAL && !finding->waiver && finding->measured_at &&
            finding->measured_at >= not_before)
            return finding;
    }
    return NULL;
}

size_t fbw_drain_limit(size_t live_nodes, long max_percent)
{
    return (live_nodes * (size_t)max_percent + 99) / 100;
}

/* Without Slurm to ask, a host that has long had no record is taken to have left. */
static size_t count_live_nodes(const struct fbw_report *report)
{
    size_t count = 0;
    FBW_EACH (node, report->nodes, report->node_count) {
        const struct fbw_member *member = node->member;
        time_t at = member->visited_at ? member->visited_at : member->node->measured_at;
        count += !at || report->newest_at - at <= gone_after_s;
    }
    return count;
}

json_t *fbw_drain_to_json(const struct fbw_report *report)
{
    struct fbw_strings hosts = {0}, refused = {0};
    FBW_EACH (node, report->nodes, report->node_count) {
        const char *host = node->member->node->host;
        if (node->verdict != FBW_CRITICAL || !fbw_host_is_safe(host))
            continue;
        bool justified = fbw_drain_cause(node, report->fleet->now - usual_max_age_s);
        fbw_strings_add(justified ? &hosts : &refused, host);
    }
    json_t *object = json_pack(
        "{so sI sI so}", "hosts", fbw_hosts_to_json(&hosts), "count", (json_int_t)hosts.count,
        "limit", (json_int_t)fbw_drain_limit(count_live_nodes(report), FBW_DRAIN_MAX_PERCENT),
        "refused", fbw_hosts_to_json(&refused));
    fbw_strings_clear(&hosts);
    fbw_strings_clear(&refused);
    return object;
}

time_t fbw_drain_changes_at(const struct fbw_report *report)
{
    time_t first = 0;
    FBW_EACH (node, report->nodes, report->node_count) {
        const struct fbw_finding *cause =
            fbw_drain_cause(node, report->fleet->now - usual_max_age_s);
        if (cause && (!first || cause->measured_at < first))
            first = cause->measured_at;
    }
    return first ? first + usual_max_age_s + 1 : 0;
}
