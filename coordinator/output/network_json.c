#include "coordinator/output/network_json.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/output/json_parts.h"
#include "coordinator/output/usual.h"
#include "coordinator/query/finding_order.h"

/* Takes the figures. */
static json_t *rail_to_json(const struct fbw_report *report, size_t at, json_t *figures)
{
    const struct fbw_rail_report *rail = &report->network.rails[at];
    json_t *expected = json_object();
    FBW_EACH (result, rail->expected.items, rail->expected.count)
        fbw_json_put(expected, fbw_tests[result->test].name, fbw_four_digits(result->median));

    json_t *object = json_pack("{sI}", "id", (json_int_t)at);
    fbw_json_put(object, "label", fbw_json_text(rail->name));
    fbw_json_put(object, "platform", fbw_json_text(rail->platform));
    fbw_json_put(object, "link_layer", fbw_json_text(rail->link_layer));
    fbw_json_put(object, "rate_gbit_per_s", fbw_json_number(rail->rate_gbit_per_s));
    fbw_json_put(object, "ports", json_integer((json_int_t)rail->port_count));
    fbw_json_put(object, "active", json_integer((json_int_t)rail->active_count));
    fbw_json_put(object, "expected", expected);
    fbw_json_put(object, "figures", figures);
    return object;
}

static json_t *rails_to_json(const struct fbw_report *report)
{
    json_t *rails = json_array();
    struct fbw_cohort_figures *figures = fbw_rail_figures(report);
    for (size_t at = 0; at < report->network.rail_count; at++)
        json_array_append_new(rails,
                              rail_to_json(report, at, fbw_headline_spreads_to_json(&figures[at])));
    free(figures);
    return rails;
}

static json_t *switch_to_json(const struct fbw_switch_report *leaf)
{
    json_t *object = json_object();
    fbw_json_put(object, "switch", fbw_json_text(leaf->name));
    fbw_json_put(object, "rail", json_integer((json_int_t)leaf->rail));
    fbw_json_put(object, "hosts", fbw_hosts_to_json(&leaf->hosts));
    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[leaf->verdict]));
    fbw_json_put(object, "throughput", fbw_four_digits(leaf->throughput));
    fbw_json_put(object, "expected", fbw_four_digits(leaf->expected));
    fbw_json_put(object, "measured_at", fbw_json_time(leaf->measured_at));
    return object;
}

/* Each has its position among all that stand, so that a reader can join them with the nodes'. */
static json_t *findings_to_json(const struct fbw_report *report)
{
    json_t *array = json_array();
    size_t count;
    const struct fbw_finding **standing = fbw_standing_findings(report, &count);
    for (size_t at = 0; at < count; at++) {
        if (standing[at]->node)
            continue;
        json_t *object = fbw_finding_to_json(standing[at]);
        fbw_json_put(object, "position", json_integer((json_int_t)at));
        json_array_append_new(array, object);
    }
    free(standing);
    return array;
}

json_t *fbw_network_to_json(const struct fbw_report *report)
{
    const struct fbw_network_report *network = &report->network;
    json_t *switches = json_array();
    FBW_EACH (leaf, network->switches, network->switch_count)
        json_array_append_new(switches, switch_to_json(leaf));
    return json_pack("{so so so so}", "findings", findings_to_json(report), "cleared",
                     fbw_findings_to_json(network->cleared, network->cleared_count), "rails",
                     rails_to_json(report), "switches", switches);
}

static void put_judgement(json_t *object, const struct fbw_node_report *node,
                          const struct fbw_port_report *port)
{
    struct fbw_component component = fbw_component_of_port(node, port);
    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[port->verdict]));
    fbw_json_put(object, "in_use", json_boolean(port->in_use));
    fbw_json_put(object, "rail", json_integer((json_int_t)port->rail));
    fbw_put_figures(object, &component, node->member->node->measured_at);
    fbw_json_put(object, "findings", fbw_codes_to_json(&component));
}

json_t *fbw_port_row_to_json(const struct fbw_node_report *node, const struct fbw_port_report *port)
{
    const struct fbw_node *record = node->member->node;
    const struct fbw_facts *facts = &port->port->facts;
    json_t *object = json_object();
    fbw_json_put(object, "host", fbw_json_text(record->host));
    fbw_json_put(object, "name", fbw_json_text(port->port->name));
    fbw_json_put(object, "switch", fbw_json_text(port->port->leaf));
    fbw_json_put(object, "state", fbw_fact_to_json(facts, FBW_FACT_PORT_STATE));
    fbw_json_put(object, "rate_gbit_per_s", fbw_fact_to_json(facts, FBW_FACT_RATE_GBIT_PER_S));
    put_judgement(object, node, port);
    fbw_json_put(object, "source", json_string(fbw_source_names[record->source]));
    fbw_json_put(object, "measured_at", fbw_json_time(record->measured_at));
    return object;
}

json_t *fbw_ports_to_json(const struct fbw_report *report)
{
    json_t *rows = json_array();
    FBW_EACH (node, report->nodes, report->node_count)
        FBW_EACH (port, node->ports, node->member->node->port_count)
            json_array_append_new(rows, fbw_port_row_to_json(node, port));
    return rows;
}

void fbw_put_port_counts(json_t *summary, const struct fbw_report *report)
{
    if (report->network.port_count == 0)
        return;
    json_t *counts = json_object();
    for (enum fbw_verdict verdict = 0; verdict < FBW_VERDICT_COUNT; verdict++)
        fbw_json_put(counts, fbw_verdict_names[verdict],
                     json_integer((json_int_t)report->network.ports_by_verdict[verdict]));
    fbw_json_put(summary, "ports", json_integer((json_int_t)report->network.port_count));
    fbw_json_put(summary, "ports_by_verdict", counts);
}

void fbw_put_network_detail(json_t *record, const struct fbw_report *report,
                            const struct fbw_node_report *node)
{
    json_t *rails = json_array(), *findings = json_array();
    struct fbw_cohort_figures *figures = fbw_rail_figures(report);
    for (size_t i = 0; i < node->member->node->port_count; i++) {
        size_t at = node->ports[i].rail;
        put_judgement(json_array_get(json_object_get(record, "ports"), i), node, &node->ports[i]);
        json_t *rail = rail_to_json(report, at, fbw_headline_spreads_to_json(&figures[at]));
        fbw_json_put(rail, "usual_facts", fbw_usual_port_facts(report, at));
        json_array_append_new(rails, rail);
    }
    free(figures);
    FBW_EACH (finding, report->network.findings, report->network.finding_count)
        if (fbw_strings_contain(&finding->hosts, node->member->node->host))
            json_array_append_new(findings, fbw_finding_to_json(finding));
    fbw_json_put(record, "rails", rails);
    fbw_json_put(record, "network_findings", findings);
}
