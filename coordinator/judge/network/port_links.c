/* Rules on what a port's facts say of its link: how it has trained, its errors and its settings. */
#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/network/port_evidence.h"
#include "coordinator/judge/network/rail_cohorts.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/rules.h"

static const char reseat_adapter[] =
    "Power-cycle the node; if the PCIe link stays so, reseat the adapter, and compare its slot's "
    "settings in the BIOS with a healthy node's.";

/* Each way in which a link can be less than it should. The first that fits is reported. */
static const struct link_property {
    enum fbw_fact fact, card_max, path_max; /* The last two for the PCIe link alone. */
    const char *words, *prefix, *unit, *action;
} properties[] = {
    {FBW_FACT_BOND_MEMBERS, .words = "The port's bond has", "", " up",
     "Find the member that is down in /proc/net/bonding, and check its cable."},
    {FBW_FACT_RATE_GBIT_PER_S, .words = "The port's link runs at", "", " Gb/s"},
    {FBW_FACT_LANES, .words = "The port's link has a width of", "", "X"},
    {FBW_FACT_PCIE_WIDTH, FBW_FACT_PCIE_WIDTH_MAX, FBW_FACT_PCIE_PATH_WIDTH_MAX,
     "The adapter's PCIe link runs at", "x", "", reseat_adapter},
    {FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_GEN_MAX, FBW_FACT_PCIE_PATH_GEN_MAX,
     "The adapter's PCIe link runs at", "generation ", "", reseat_adapter},
};

struct due_value {
    double value; /* NAN if nothing says what is due. */
    const char *basis, *phrase;
};

static struct due_value due_value(const struct fbw_node_context *context,
                                  const struct fbw_judged_port *port,
                                  const struct link_property *property)
{
    double value = fbw_fact(port->facts, property->fact);
    double asked = context->judged->asked.port_rate_gbit_per_s;
    bool is_stated = !isnan(asked) && !fbw_port_stands_in(context->node, port->port);
    if (is_stated && property->fact == FBW_FACT_RATE_GBIT_PER_S)
        return (struct due_value){asked, "policy", "the policy asks for"};
    if (is_stated && property->fact == FBW_FACT_LANES)
        return (struct due_value){.value = NAN};
    if (property->action == reseat_adapter) {
        double card_max = fbw_fact(port->facts, property->card_max);
        double path_max = fbw_fact(port->facts, property->path_max);
        if (value < card_max && value < path_max)
            return (struct due_value){fmin(card_max, path_max), "card_and_path",
                                      "the adapter and its path allow"};
    }
    struct fbw_peer_counts rail =
        fbw_count_peers_by_fact(context, port->like, port->facts, property->fact);
    if (fbw_most_ports(context->thresholds, rail.above, rail.others))
        return (struct due_value){rail.typical_above, "rail", "most of its rail has"};
    return (struct due_value){.value = NAN};
}

void fbw_rule_port_degraded(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    FBW_EACH (property, properties, port->is_active ? FBW_COUNT(properties) : 0) {
        double value = fbw_fact(port->facts, property->fact);
        struct due_value due = due_value(context, port, property);
        if (!(value < due.value))
            continue;
        struct fbw_candidate *candidate = fbw_raise_for_port(context, port, property->words);
        fbw_say(candidate, " %s%g%s where %s %s%g%s", property->prefix, value, property->unit,
                due.phrase, property->prefix, due.value, property->unit);
        candidate->share = value / due.value;
        candidate->action = property->action ? property->action : candidate->action;
        fbw_cite_fact(candidate, port->facts, property->fact);
        fbw_cite(candidate, "expected", due.value);
        fbw_cite_text(candidate, "compared_with", due.basis);
        fbw_cite_figure(candidate, &port->port->results, FBW_NET_SEND);
        if (property->action == reseat_adapter) {
            fbw_cite_fact(candidate, port->facts, FBW_FACT_PCIE_BOTTLENECK);
            fbw_cite_aer_counts(candidate, port->facts);
        }
        return;
    }
}

static struct fbw_candidate *raise_if_counters_rose(struct fbw_node_context *context,
                                                    const struct fbw_judged_port *port)
{
    json_t *rises = (json_t *)fbw_fact_json(port->facts, FBW_FACT_PORT_ERRORS_UNDER_LOAD);
    const char *name, *worst = NULL;
    json_t *rise;
    double sum = 0, most = 0;
    json_object_foreach (rises, name, rise) {
        sum += fmax(json_number_value(rise), 0);
        worst = json_number_value(rise) > most ? name : worst;
        most = fmax(most, json_number_value(rise));
    }
    if (!worst || sum <= context->thresholds->port_errors_allowed)
        return NULL;
    struct fbw_candidate *candidate =
        fbw_raise_for_port(context, port, "The port counted errors under our load");
    fbw_say(candidate, ": %.60s rose by %.0f", worst, most);
    if (sum > most)
        fbw_say(candidate, ", and others by %.0f", sum - most);
    candidate->share = 1 / sum;
    fbw_cite_fact(candidate, port->facts, FBW_FACT_PORT_ERRORS_UNDER_LOAD);
    time_t loaded_at = fbw_transfers_at(context->node, port->port, FBW_HOST_MEMORY);
    candidate->measured_at = loaded_at ? loaded_at : candidate->measured_at;
    return candidate;
}

/* Every port of a rail goes down when its switch restarts, so only a count above theirs tells. */
static struct fbw_candidate *raise_if_flapping(struct fbw_node_context *context,
                                               const struct fbw_judged_port *port)
{
    const struct fbw_spread *rail =
        &fbw_fact_series(&context->cohorts->groups, port->like, FBW_FACT_LINK_DOWNS)->spread;
    double usual =
        (double)rail->count >= context->thresholds->outlier_min_figures ? rail->median : NAN;
    double downs = fbw_fact(port->facts, FBW_FACT_LINK_DOWNS);
    if (!(downs - fmax(usual, 0) >= context->thresholds->port_link_downs))
        return NULL;
    struct fbw_candidate *candidate =
        fbw_raise_for_port(context, port, "The port's link has been flapping");
    fbw_say(candidate, ": it went down %s", fbw_count(downs, "time").text);
    if (!isnan(usual))
        fbw_say(candidate, ", where %.0f is usual on its rail", usual);
    candidate->share = 1 / downs;
    fbw_cite(candidate, "expected", usual);
    return candidate;
}

void fbw_rule_port_errors(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    if (!port->is_active)
        return;
    struct fbw_candidate *candidate = raise_if_counters_rose(context, port);
    candidate = candidate ? candidate : raise_if_flapping(context, port);
    if (!candidate)
        return;
    fbw_cite_fact(candidate, port->facts, FBW_FACT_LINK_DOWNS);
    fbw_cite_fact(candidate, port->facts, FBW_FACT_PORT_ERRORS);
}

void fbw_rule_port_drift(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    if (!port->is_active)
        return;
    double mtu = fbw_fact(port->facts, FBW_FACT_MTU);
    double asked =
        fbw_port_stands_in(context->node, port->port) ? NAN : context->judged->asked.port_mtu;
    double due =
        isnan(asked) ? fbw_usual_value(context, port->like, port->facts, FBW_FACT_MTU) : asked;
    double firmware = fbw_usual_value(context, port->like_adapters, port->facts, FBW_FACT_FIRMWARE);
    bool has_other_mtu = islessgreater(mtu, due);
    if (!has_other_mtu && isnan(firmware))
        return;
    struct fbw_candidate *candidate = fbw_raise(context, NULL, "The port has");
    candidate->port = port->port->name;
    if (has_other_mtu) {
        fbw_say(candidate, " an MTU of %g, where %s %g%s", mtu,
                isnan(asked) ? "most of its rail has" : "the policy asks for", due,
                isnan(firmware) ? "" : "; and");
        fbw_cite_fact(candidate, port->facts, FBW_FACT_MTU);
        fbw_cite(candidate, "expected", due);
    }
    if (!isnan(firmware)) {
        fbw_say(candidate, " firmware %.60s, where most of its rail has %.60s",
                fbw_fact_text(port->facts, FBW_FACT_FIRMWARE),
                fbw_numbered_text(&context->cohorts->groups, firmware));
        fbw_cite_fact(candidate, port->facts, FBW_FACT_FIRMWARE);
    }
    fbw_cite_text(candidate, "compared_with", has_other_mtu && !isnan(asked) ? "policy" : "rail");
}
