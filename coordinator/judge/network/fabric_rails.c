/* Rules on a rail whose ports are all slow. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/network/fabric_rules.h"
#include "coordinator/judge/network/rail_cohorts.h"
#include "coordinator/judge/rates.h"

/* Other links, such as EFA and plain Ethernet, fall far short of their line rate when healthy. */
static bool raise_if_under_line_rate(struct fbw_network_context *context,
                                     const struct fbw_judged_rail *rail,
                                     const struct fbw_rail_report *reported)
{
    const struct fbw_rail_blame *blame = &rail->blame[FBW_HOST_MEMORY];
    double line_rate = reported->rate_gbit_per_s / 8;
    if (blame->is_processor_bound || fbw_same_text(reported->link_layer, "efa") ||
        !fbw_under_share(blame->reference.send, line_rate,
                         context->cohorts->policy->thresholds.rail_floor_percent))
        return false;
    size_t unexplained = 0, measured = 0;
    for (size_t at = 0; at < rail->rail->count; at++) {
        const struct fbw_judged_port *port = fbw_port_in_rail(context->cohorts, rail->rail, at);
        bool is_measured = port->verdicts[FBW_HOST_MEMORY]->partners > 0;
        measured += is_measured;
        unexplained += is_measured && fbw_fact(port->facts, FBW_FACT_RDMA) == 1 &&
                       !port->is_at_fault[FBW_HOST_MEMORY];
    }
    if (2 * unexplained <= measured)
        return false;
    struct fbw_network_candidate candidate =
        fbw_candidate_for_rail(FBW_CODE_PORT_SLOW, rail->rail, FBW_HOST_MEMORY);
    fbw_set_network_loss(&candidate, blame->reference.send, line_rate, "line_rate");
    candidate.summary =
        fbw_format("The whole rail is slow: its ports give %.*f GB/s, %.0f%% of their %g Gb/s",
                   fbw_decimals_for(line_rate), blame->reference.send, 100 - candidate.loss_percent,
                   reported->rate_gbit_per_s);
    candidate.action = "Check that the adapters' PCIe slots can carry the line rate; then the MTU, "
                       "flow control and MPI's transports.";
    fbw_add_network_finding(context, candidate);
    return true;
}

/* The median of the earlier levels of those ports that are under theirs, if they are most of the
 * ports that have a past and no fault of their own; else NAN. */
static double level_lost_by_most(const struct fbw_cohorts *cohorts,
                                 const struct fbw_judged_rail *rail,
                                 const struct fbw_port_test *row)
{
    double *levels = fbw_alloc(rail->rail->count, sizeof *levels);
    size_t slower = 0, compared = 0;
    for (size_t at = 0; at < rail->rail->count; at++) {
        const struct fbw_judged_port *port = fbw_port_in_rail(cohorts, rail->rail, at);
        const struct fbw_port_verdict *verdict = port->verdicts[row->memory];
        if (!fbw_level_of(port->past, row->test) || verdict->partners == 0 ||
            port->is_at_fault[row->memory])
            continue;
        levels[slower] = fbw_against_past(cohorts, port->past, row->test,
                                          fbw_port_figure(verdict->best, row->figure))
                             .expected;
        slower += !isnan(levels[slower]);
        compared++;
    }
    double level = 2 * slower > compared ? fbw_median(levels, slower) : NAN;
    free(levels);
    return level;
}

static void raise_if_rail_has_slowed(struct fbw_network_context *context,
                                     const struct fbw_judged_rail *rail)
{
    FBW_EACH (row, fbw_port_tests, FBW_PORT_TEST_COUNT) {
        double level =
            row->figure == FBW_LATENCY ? NAN : level_lost_by_most(context->cohorts, rail, row);
        double rate = fbw_port_figure(rail->blame[row->memory].reference, row->figure);
        if (!fbw_under_by(rate, level, context->cohorts->policy->thresholds.port_loss_percent / 2))
            continue;
        struct fbw_network_candidate candidate =
            fbw_candidate_for_rail(FBW_CODE_REGRESSION, rail->rail, row->memory);
        fbw_set_network_loss(&candidate, rate, level, "own_past");
        fbw_json_put(candidate.evidence, "test", json_string(fbw_tests[row->test].name));
        candidate.summary = fbw_format("The whole rail is slower than it was: %s gives %.*f GB/s, "
                                       "%.0f%% under the %.*f GB/s of earlier runs",
                                       fbw_tests[row->test].name, fbw_decimals_for(level), rate,
                                       candidate.loss_percent, fbw_decimals_for(level), level);
        candidate.action =
            "Look for what its ports share: the switches' settings and firmware, other traffic, "
            "MPI or NCCL. fleetbw diff shows what changed on the nodes.";
        fbw_add_network_finding(context, candidate);
        return;
    }
}

void fbw_judge_whole_rail(struct fbw_network_context *context, const struct fbw_judged_rail *rail)
{
    if (!raise_if_under_line_rate(
            context, rail, &context->report->network.rails[rail - context->cohorts->network.rails]))
        raise_if_rail_has_slowed(context, rail);
}
