#include "coordinator/judge/network/network_limits.h"

#include "common/memory.h"
#include "coordinator/judge/network/network_report.h"

static bool was_not_loaded(const struct fbw_judged_port *port)
{
    return port->is_active && port->port->transfer_count == 0;
}

static bool has_transfer_that(const struct fbw_judged_port *port, enum fbw_port_use use)
{
    FBW_EACH (transfer, port->port->transfers, port->port->transfer_count)
        if (transfer->status == FBW_STATUS_OK && transfer->use == use)
            return true;
    return false;
}

static bool lacks_byte_counters(const struct fbw_judged_port *port)
{
    return has_transfer_that(port, FBW_USE_UNKNOWN) && !has_transfer_that(port, FBW_USE_CONFIRMED);
}

/* An RDMA port that was bypassed has a finding. */
static bool was_bypassed(const struct fbw_judged_port *port)
{
    return fbw_fact(port->facts, FBW_FACT_RDMA) != 1 && port->verdicts[FBW_HOST_MEMORY]->bypassed;
}

static bool was_processor_bound(const struct fbw_judged_port *port)
{
    const struct fbw_port_verdict *verdict = port->verdicts[FBW_HOST_MEMORY];
    return verdict->best.send > 0 && verdict->partners == 0;
}

static bool has_saturated_counter(const struct fbw_judged_port *port)
{
    return port->is_active &&
           json_array_size(fbw_fact_json(port->facts, FBW_FACT_SATURATED_COUNTERS)) > 0;
}

static bool lacks_leaf(const struct fbw_judged_port *port)
{
    return port->port->transfer_count > 0 && !port->port->leaf;
}

static const struct {
    bool (*concerns)(const struct fbw_judged_port *port);
    const char *lack, *meaning;
} limit_table[] = {
    {was_not_loaded, "No transfers through", "only idle facts were read"},
    {fbw_port_is_in_doubt, "Too few good partners for",
     "slow or failed transfers were blamed on neither end"},
    {was_bypassed, "The data went around", "those transfers gave no figure"},
    {was_processor_bound, "A processor set the pace on", "the figures are only a lower bound"},
    {lacks_byte_counters, "No byte counters on", "nothing confirms that the data took that way"},
    {has_saturated_counter, "Saturated error counters on",
     "new errors of those kinds would not show"},
    {lacks_leaf, "No topology for", "switches were not judged"},
};

static void state(struct fbw_report *report, const char *lack, size_t count, const char *noun,
                  const char *meaning)
{
    if (count > 0)
        fbw_strings_take(&report->limits, fbw_format("%s %zu %s%s: %s.", lack, count, noun,
                                                     fbw_plural(count), meaning));
}

static size_t count_unconfirmed_paths(const struct fbw_cohorts *cohorts)
{
    size_t count = 0;
    FBW_EACH (rail, cohorts->network.rails, cohorts->network.sorted.count)
        FBW_EACH (path, rail->blame[FBW_HOST_MEMORY].paths, rail->blame[FBW_HOST_MEMORY].path_count)
            count += !path->is_confirmed &&
                     !cohorts->nodes[rail->rail->ports[path->port].node_at].member->peer_only;
    return count;
}

void fbw_state_network_limits(const struct fbw_cohorts *cohorts, struct fbw_report *report)
{
    size_t counts[FBW_COUNT(limit_table)] = {0}, unjudged_leaves = 0;
    bool was_tested = false;
    FBW_EACH (judged, cohorts->nodes, cohorts->node_count) {
        FBW_EACH (port, judged->ports, judged->member->peer_only ? 0 : judged->node->port_count) {
            was_tested |= port->port->transfer_count > 0;
            for (size_t row = 0; row < FBW_COUNT(limit_table); row++)
                counts[row] += limit_table[row].concerns(port);
        }
        was_tested |= !judged->member->peer_only && judged->all_reduces.transfer_count > 0;
    }
    for (size_t row = 0; row < FBW_COUNT(limit_table); row++)
        if (was_tested || limit_table[row].concerns != was_not_loaded)
            state(report, limit_table[row].lack, counts[row], "port", limit_table[row].meaning);
    FBW_EACH (leaf, report->network.switches, report->network.switch_count)
        unjudged_leaves += leaf->verdict == FBW_UNKNOWN;
    state(report, "Too few other leaves for", unjudged_leaves, "uplink",
          "their switches were not judged");
    state(report, "No run alone for", count_unconfirmed_paths(cohorts), "slow pair",
          "their routes may just have collided");
    if (!was_tested)
        fbw_strings_add(&report->limits,
                        "No traffic between nodes: a slow port or switch would not show.");
}
