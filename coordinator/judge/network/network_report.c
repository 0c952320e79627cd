#include "coordinator/judge/network/network_report.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/network/rail_cohorts.h"

static void put_expected(struct fbw_results *results, enum fbw_test test, double figure)
{
    struct fbw_result expected = fbw_result_unknown(test);
    expected.median = figure;
    if (figure > 0)
        fbw_results_put(results, expected);
}

static void report_rail(const struct fbw_judged_rail *judged, struct fbw_rail_report *reported)
{
    const struct fbw_rail *rail = judged->rail;
    double *values = fbw_alloc(rail->count, sizeof *values);
    size_t count = 0;
    reported->name = rail->name;
    reported->platform = fbw_fact_text(&rail->ports->node->facts, FBW_FACT_PLATFORM);
    reported->link_layer = fbw_fact_text(&rail->ports->port->facts, FBW_FACT_LINK_LAYER);
    reported->port_count = rail->count;
    FBW_EACH (member, rail->ports, rail->count) {
        reported->active_count += fbw_port_is_active(member->port);
        values[count] = fbw_fact(&member->port->facts, FBW_FACT_RATE_GBIT_PER_S);
        count += !isnan(values[count]);
    }
    reported->rate_gbit_per_s = fbw_median(values, count);
    FBW_EACH (row, fbw_port_tests, FBW_PORT_TEST_COUNT) {
        count = 0;
        FBW_EACH (member, rail->ports, rail->count) {
            values[count] = fbw_figure(&member->port->results, row->test);
            count += !isnan(values[count]);
        }
        reported->figures[row->test] = fbw_spread_of(values, count);
        put_expected(&reported->expected, row->test,
                     fbw_port_figure(judged->blame[row->memory].reference, row->figure));
    }
    free(values);
}

void fbw_report_rails(const struct fbw_cohorts *cohorts, struct fbw_report *report)
{
    report->network.rail_count = cohorts->network.sorted.count;
    report->network.rails = fbw_alloc(report->network.rail_count, sizeof *report->network.rails);
    for (size_t i = 0; i < report->network.rail_count; i++)
        report_rail(&cohorts->network.rails[i], &report->network.rails[i]);
}

bool fbw_port_is_in_doubt(const struct fbw_judged_port *port)
{
    FBW_EACH (transfer, port->port->transfers, port->port->transfer_count)
        if ((fbw_transfer_has_figures(transfer) || fbw_transfer_has_failed(transfer)) &&
            port->verdicts[transfer->memory]->is_suspect && !port->is_at_fault[transfer->memory])
            return true;
    return false;
}

/* What a finding held the port against, else its rail's figure. */
static void report_expected(const struct fbw_node_context *context,
                            const struct fbw_judged_port *port, const struct fbw_rail_report *rail,
                            struct fbw_results *expected)
{
    FBW_EACH (result, port->port->results.items, port->port->results.count) {
        double figure = fbw_figure(&rail->expected, result->test);
        FBW_EACH (candidate, context->candidates, context->candidate_count)
            if (candidate->expected.of[result->test] > 0 &&
                fbw_same_text(candidate->port, port->port->name))
                figure = fmax(figure, candidate->expected.of[result->test]);
        put_expected(expected, result->test, figure);
    }
}

/* Ending a finding by hand measures nothing. */
static bool is_unreachable_but_resolved(const struct fbw_node_context *context,
                                        const struct fbw_port *port)
{
    FBW_EACH (candidate, context->candidates, context->candidate_count)
        if (candidate->code == FBW_CODE_PORT_UNREACHABLE && candidate->resolution &&
            fbw_same_text(candidate->port, port->name))
            return true;
    return false;
}

void fbw_report_ports(const struct fbw_node_context *context, size_t from,
                      struct fbw_node_report *reported, struct fbw_report *report)
{
    const struct fbw_judged_node *judged = context->judged;
    bool is_lost = judged->node->status == FBW_NODE_SILENT ||
                   judged->node->status == FBW_NODE_UNREACHED || judged->member->unreadable;
    reported->ports = fbw_alloc(judged->node->port_count, sizeof *reported->ports);
    FBW_EACH (port, judged->ports, judged->node->port_count) {
        struct fbw_port_report *out = &reported->ports[port - judged->ports];
        *out = (struct fbw_port_report){
            .port = port->port,
            .in_use = port->is_active,
            .rail = (size_t)(port->rail - context->cohorts->network.rails),
        };
        for (size_t f = from; f < report->finding_count; f++) {
            if (!fbw_finding_names_port(&report->findings[f], port->port->name))
                continue;
            fbw_worsen(&out->verdict, fbw_finding_weight(&report->findings[f]));
            out->in_use = true;
        }
        if (!out->in_use || is_lost || is_unreachable_but_resolved(context, port->port) ||
            fbw_port_is_in_doubt(port))
            fbw_worsen(&out->verdict, FBW_UNKNOWN);
        report_expected(context, port, &report->network.rails[out->rail], &out->expected);
        report->network.port_count += out->in_use;
        report->network.ports_by_verdict[out->verdict] += out->in_use;
    }
}

static enum fbw_verdict verdict_of_leaf(const struct fbw_network_report *network,
                                        const struct fbw_rail *rail, const struct fbw_leaf *leaf)
{
    FBW_EACH (finding, network->findings, leaf->is_slow ? network->finding_count : 0)
        if (fbw_same_text(finding->leaf, leaf->name) && fbw_finding_names_port(finding, rail->name))
            return fbw_finding_weight(finding);
    return leaf->throughput > 0 && (!leaf->is_suspect || leaf->may_be_chance) ? FBW_OK
                                                                              : FBW_UNKNOWN;
}

void fbw_report_switches(const struct fbw_cohorts *cohorts, struct fbw_report *report)
{
    struct fbw_network_report *network = &report->network;
    FBW_EACH (rail, cohorts->network.rails, cohorts->network.sorted.count) {
        const struct fbw_leaves *leaves = &rail->blame[FBW_HOST_MEMORY].leaves;
        FBW_EACH (leaf, leaves->items, leaves->count) {
            struct fbw_switch_report reported = {.name = leaf->name,
                                                 .rail = (size_t)(rail - cohorts->network.rails),
                                                 .verdict =
                                                     verdict_of_leaf(network, rail->rail, leaf),
                                                 .throughput = leaf->throughput,
                                                 .expected = leaves->throughput};
            FBW_EACH (at, leaf->ports, leaf->port_count) {
                const struct fbw_rail_port *member = &rail->rail->ports[*at];
                time_t measured_at = fbw_transfers_at(member->node, member->port, FBW_HOST_MEMORY);
                if (cohorts->nodes[member->node_at].member->peer_only)
                    continue;
                fbw_strings_add(&reported.hosts, member->node->host);
                reported.measured_at =
                    measured_at > reported.measured_at ? measured_at : reported.measured_at;
            }
            if (reported.hosts.count > 0)
                *FBW_APPEND(network->switches, network->switch_count) = reported;
        }
    }
}
