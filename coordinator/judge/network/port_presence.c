/* The rule on whether a node's ports are there, and up. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/judge/network/port_evidence.h"
#include "coordinator/judge/rules.h"

static const char look_for_adapter[] =
    "Look for the adapter in lspci and the kernel log, and power-cycle the "
    "node; if it stays away, reseat or replace it.";

static const json_t *patterns_of(const struct fbw_node *node)
{
    return fbw_fact_json(&node->facts, FBW_FACT_PORT_PATTERNS);
}

static bool was_up_before(const struct fbw_past *past, const struct fbw_port *port)
{
    FBW_EACH (earlier, past->ports_up, past->port_up_count)
        if (fbw_is_same_port(port, earlier->name, earlier->pci_bus_id))
            return true;
    return false;
}

static bool is_usually_up(const struct fbw_cohorts *cohorts, const struct fbw_judged_port *port)
{
    FBW_EACH (usual, cohorts->network.usual_ports, cohorts->network.usual_port_count)
        if ((*usual)->like == port->like)
            return true;
    return false;
}

static bool is_down(const struct fbw_judged_port *port)
{
    return !port->is_active && port->facts->known[FBW_FACT_PORT_STATE];
}

static struct fbw_candidate *raise_down(struct fbw_node_context *context,
                                        const struct fbw_judged_port *port, const char *basis)
{
    bool is_waiting = fbw_same_text(fbw_fact_text(port->facts, FBW_FACT_PORT_STATE), "init");
    bool is_missing =
        fbw_same_text(fbw_fact_text(port->facts, FBW_FACT_PORT_STATE), FBW_PORT_MISSING);
    struct fbw_candidate *candidate =
        fbw_raise_for_port(context, port,
                           is_waiting   ? "The port waits for a subnet manager"
                           : is_missing ? "The port is missing"
                                        : "The port is down");
    if (is_missing)
        candidate->action = look_for_adapter;
    if (is_waiting)
        candidate->action =
            "Check that the subnet manager runs, and that the port's cable leads to its fabric.";
    fbw_cite_fact(candidate, port->facts, FBW_FACT_PORT_STATE);
    fbw_cite_fact(candidate, port->facts, FBW_FACT_PORT_PHYSICAL_STATE);
    fbw_cite_text(candidate, "compared_with", basis);
    return candidate;
}

static struct fbw_candidate *raise_missing(struct fbw_node_context *context, const char *name,
                                           const char *pci_bus_id, const char *basis)
{
    struct fbw_candidate *candidate = fbw_raise(context, NULL, "The port is missing");
    if (pci_bus_id)
        fbw_say(candidate, " from slot %.60s", pci_bus_id);
    candidate->port = name;
    candidate->offer = (struct fbw_retest_offer){"net.*", .at = SIZE_MAX};
    candidate->action = look_for_adapter;
    fbw_cite_text(candidate, "pci_bus_id", pci_bus_id);
    fbw_cite_text(candidate, "compared_with", basis);
    return candidate;
}

static size_t count_active(const struct fbw_judged_node *judged)
{
    size_t count = 0;
    FBW_EACH (port, judged->ports, judged->node->port_count)
        count += port->is_active && !fbw_port_stands_in(judged->node, port->port);
    return count;
}

static bool has_port_like(const struct fbw_judged_node *judged, const struct fbw_like_group *like)
{
    FBW_EACH (port, judged->ports, judged->node->port_count)
        if (port->like == like)
            return true;
    return false;
}

/* A node that has as many ports up as its like has only moved an adapter to another slot. */
static void raise_missing_by_peers(struct fbw_node_context *context)
{
    const struct fbw_judged_network *network = &context->cohorts->network;
    size_t usual_count = 0;
    FBW_EACH (usual, network->usual_ports, network->usual_port_count)
        usual_count += (*usual)->like->parent == context->judged->cabled_alike;
    if (count_active(context->judged) >= usual_count)
        return;
    FBW_EACH (usual, network->usual_ports, network->usual_port_count) {
        const struct fbw_judged_port *like = *usual;
        if (like->like->parent != context->judged->cabled_alike ||
            has_port_like(context->judged, like->like) ||
            !fbw_node_looked_for_port(context->node, like->port->name))
            continue;
        struct fbw_candidate *candidate =
            raise_missing(context, like->port->name, like->port->pci_bus_id, "like_nodes");
        fbw_say(candidate, ", where most like nodes have it up");
        candidate->offer.rail = like->rail->rail;
        candidate->offer.blame = &like->rail->blame[FBW_HOST_MEMORY];
    }
}

/* A guest's adapters can come back at other addresses, under the same names. */
static bool is_listed(const struct fbw_node *node, const struct fbw_past *past,
                      const struct fbw_past_port *earlier)
{
    FBW_EACH (port, node->ports, node->port_count)
        if (fbw_is_same_port(port, earlier->name, earlier->pci_bus_id))
            return true;
    size_t namesakes = 0;
    FBW_EACH (other, past->ports_up, past->port_up_count)
        namesakes += fbw_same_text(other->name, earlier->name);
    const struct fbw_port *namesake = fbw_node_port(node, earlier->name);
    return namesake && (namesakes > 1 || !was_up_before(past, namesake));
}

static void raise_missing_by_past(struct fbw_node_context *context)
{
    const struct fbw_past *past = &context->judged->member->past;
    FBW_EACH (earlier, past->ports_up, past->port_up_count) {
        if (is_listed(context->node, past, earlier) ||
            !fbw_node_looked_for_port(context->node, earlier->name) ||
            fbw_find_port_candidate(context, FBW_CODE_PORT_DOWN, earlier->name))
            continue;
        struct fbw_candidate *candidate =
            raise_missing(context, earlier->name, earlier->pci_bus_id, "own_past");
        fbw_say(candidate, ", and it used to be up");
    }
}

/* The policy counts all of a node's ports, so the count does not fit a run that chose some. */
static bool were_all_asked_for(const struct fbw_node_context *context)
{
    const struct fbw_strings *site = &context->cohorts->policy->ports;
    const json_t *patterns = patterns_of(context->node);
    bool are_the_sites = json_array_size(patterns) == site->count, has_star = false;
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const char *glob = json_string_value(json_array_get(patterns, i));
        are_the_sites &= glob && fbw_strings_contain(site, glob);
        has_star |= glob && strchr(glob, '*');
    }
    return patterns && (are_the_sites || (site->count == 0 && has_star));
}

static void say_count(struct fbw_candidate *candidate, size_t active, double asked)
{
    fbw_say(candidate, ": the node has %zu up, where the policy asks for %g", active, asked);
    fbw_cite(candidate, "ports_up", (double)active);
    fbw_cite(candidate, "expected", asked);
}

/* The count does not say which ports should be up, so all that are down are named. */
static void raise_short_of_policy(struct fbw_node_context *context, size_t from)
{
    size_t active = count_active(context->judged), named = context->candidate_count - from;
    double asked = context->judged->asked.ports;
    if (!((double)(active + named) < asked) || !were_all_asked_for(context))
        return;
    FBW_EACH (port, context->judged->ports, context->node->port_count)
        if (is_down(port) &&
            !fbw_find_port_candidate(context, FBW_CODE_PORT_DOWN, port->port->name))
            say_count(raise_down(context, port, "policy"), active, asked);
    if (context->candidate_count > from + named)
        return;
    struct fbw_candidate *candidate = raise_missing(context, NULL, NULL, "policy");
    fbw_set_text(&candidate->summary, "Ports are missing");
    say_count(candidate, active, asked);
}

/* A site that states a count, and has it, may cable its nodes as it likes. */
void fbw_rule_port_down(struct fbw_node_context *context)
{
    const struct fbw_judged_node *judged = context->judged;
    size_t from = context->candidate_count;
    if ((double)count_active(judged) >= judged->asked.ports)
        return;
    FBW_EACH (port, judged->ports, judged->node->port_count) {
        if (is_down(port) && is_usually_up(context->cohorts, port))
            fbw_say(raise_down(context, port, "like_nodes"), ", where most like nodes have it up");
        else if (is_down(port) && was_up_before(&judged->member->past, port->port))
            fbw_say(raise_down(context, port, "own_past"), ", and it used to be up");
    }
    raise_missing_by_peers(context);
    raise_missing_by_past(context);
    raise_short_of_policy(context, from);
}
