#include "coordinator/judge/network/rail_cohorts.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/outliers.h"

const struct fbw_port_test fbw_port_tests[FBW_PORT_TEST_COUNT] = {
    {FBW_NET_SEND, FBW_HOST_MEMORY, FBW_SEND},
    {FBW_NET_RECEIVE, FBW_HOST_MEMORY, FBW_RECEIVE},
    {FBW_NET_LATENCY, FBW_HOST_MEMORY, FBW_LATENCY},
    {FBW_NET_GPU_SEND, FBW_GPU_MEMORY, FBW_SEND},
    {FBW_NET_GPU_RECEIVE, FBW_GPU_MEMORY, FBW_RECEIVE},
};

double fbw_port_figure(struct fbw_port_figures figures, enum fbw_port_figure figure)
{
    return figure == FBW_SEND      ? figures.send
           : figure == FBW_RECEIVE ? figures.receive
                                   : figures.latency_us;
}

time_t fbw_transfers_at(const struct fbw_node *node, const struct fbw_port *port,
                        enum fbw_memory memory)
{
    time_t newest = 0;
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        time_t at = transfer->measured_at ? transfer->measured_at : node->measured_at;
        if (transfer->memory == memory && at > newest)
            newest = at;
    }
    return newest;
}

struct fbw_judged_port *fbw_port_in_rail(const struct fbw_cohorts *cohorts,
                                         const struct fbw_rail *rail, size_t at)
{
    const struct fbw_rail_port *member = &rail->ports[at];
    return &cohorts->nodes[member->node_at].ports[member->port - member->node->ports];
}

/* A cloud gives guests of every size one platform name, and the larger ones more ports. */
static struct fbw_like_group *cabled_alike(struct fbw_cohorts *cohorts,
                                           const struct fbw_judged_node *judged)
{
    const struct fbw_node *node = judged->node;
    bool is_guest = fbw_fact(&node->facts, FBW_FACT_VIRTUALIZED) == 1;
    return fbw_like_group_of(&cohorts->groups, judged->like, FBW_BY_CABLING,
                             is_guest ? (double)node->gpu_count + fbw_gpus_withheld(node) : NAN, 0);
}

static void add_port(struct fbw_cohorts *cohorts, const struct fbw_judged_rail *rail, size_t at)
{
    static const enum fbw_fact compared[] = {
        FBW_FACT_RATE_GBIT_PER_S, FBW_FACT_LANES, FBW_FACT_BOND_MEMBERS, FBW_FACT_PCIE_GEN,
        FBW_FACT_PCIE_WIDTH,      FBW_FACT_MTU,   FBW_FACT_LINK_DOWNS};
    const struct fbw_rail_port *member = &rail->rail->ports[at];
    const struct fbw_facts *facts = &member->port->facts;
    struct fbw_judged_port *port = fbw_port_in_rail(cohorts, rail->rail, at);
    *port = (struct fbw_judged_port){
        .port = member->port,
        .facts = facts,
        .rail = rail,
        .at = at,
        .verdicts = {&rail->blame[FBW_HOST_MEMORY].ports[at],
                     &rail->blame[FBW_GPU_MEMORY].ports[at]},
        .is_active = fbw_port_is_active(member->port),
        .like = fbw_like_group_of(&cohorts->groups, cohorts->nodes[member->node_at].cabled_alike,
                                  FBW_BY_RAIL, (double)(rail - cohorts->network.rails), 0),
    };
    port->like_adapters = fbw_like_group_of(&cohorts->groups, port->like, FBW_BY_MODEL,
                                            fbw_cohorts_fact(cohorts, facts, FBW_FACT_ADAPTER), 0);
    const struct fbw_member *host = cohorts->nodes[member->node_at].member;
    if (host->past.subject_count > 0 && !host->peer_only) {
        struct fbw_subject subject = fbw_subject_of_port(member->node->host, member->port->name);
        port->past = fbw_past_of(&host->past, &subject);
        fbw_subject_clear(&subject);
    }
    if (!port->is_active)
        return;
    port->like->members++;
    FBW_EACH (fact, compared, FBW_COUNT(compared))
        fbw_cohorts_add_fact(cohorts, port->like, facts, *fact);
    fbw_cohorts_add_fact(cohorts, port->like_adapters, facts, FBW_FACT_FIRMWARE);
}

static void list_usual_ports(struct fbw_cohorts *cohorts, const struct fbw_rail *rail)
{
    struct fbw_judged_network *network = &cohorts->network;
    size_t from = network->usual_port_count;
    for (size_t at = 0; at < rail->count; at++) {
        const struct fbw_judged_port *port = fbw_port_in_rail(cohorts, rail, at);
        const struct fbw_like_group *nodes = port->like->parent;
        bool is_new = port->is_active && fbw_most_ports(&cohorts->policy->thresholds,
                                                        port->like->members, nodes->members - 1);
        for (size_t i = from; is_new && i < network->usual_port_count; i++)
            is_new = network->usual_ports[i]->like != port->like;
        if (is_new)
            *FBW_APPEND(network->usual_ports, network->usual_port_count) = port;
    }
}

static void add_port_rails(struct fbw_cohorts *cohorts)
{
    struct fbw_judged_network *network = &cohorts->network;
    const struct fbw_node **nodes = fbw_alloc(cohorts->node_count, sizeof(struct fbw_node *));
    FBW_EACH (judged, cohorts->nodes, cohorts->node_count) {
        const struct fbw_node *node = nodes[judged - cohorts->nodes] = judged->node;
        judged->ports = fbw_alloc(node->port_count, sizeof *judged->ports);
        judged->cabled_alike = cabled_alike(cohorts, judged);
        judged->cabled_alike->members +=
            node->port_count > 0 || node->facts.known[FBW_FACT_PORT_PATTERNS];
    }
    fbw_rails_of(nodes, cohorts->node_count, &network->sorted);
    free(nodes);

    network->rails = fbw_alloc(network->sorted.count, sizeof *network->rails);
    FBW_EACH (rail, network->rails, network->sorted.count) {
        rail->rail = &network->sorted.items[rail - network->rails];
        for (enum fbw_memory memory = 0; memory < FBW_MEMORY_COUNT; memory++) {
            struct fbw_rail_rules rules = fbw_policy_rail_rules(cohorts->policy, memory);
            fbw_blame_rail(rail->rail, &rules, &rail->blame[memory]);
        }
        for (size_t at = 0; at < rail->rail->count; at++)
            add_port(cohorts, rail, at);
        list_usual_ports(cohorts, rail->rail);
    }
}

/* All-reduces in groups of two are blamed as ports are, with like nodes of one size as the rail. */
static void add_group_rails(struct fbw_cohorts *cohorts)
{
    struct fbw_judged_network *network = &cohorts->network;
    FBW_EACH (judged, cohorts->nodes, cohorts->node_count) {
        if (judged->node->collective_count == 0)
            continue;
        judged->all_reduces = fbw_groups_as_port(judged->node);
        if (!judged->of_same_size->cohort_number) {
            FBW_APPEND(network->groups, network->group_count)->rail.name = judged->all_reduces.name;
            judged->of_same_size->cohort_number = network->group_count;
        }
        struct fbw_rail *rail = &network->groups[judged->of_same_size->cohort_number - 1].rail;
        *FBW_APPEND(rail->ports, rail->count) = (struct fbw_rail_port){
            (size_t)(judged - cohorts->nodes), judged->node, &judged->all_reduces};
    }
    struct fbw_rail_rules rules = fbw_policy_group_rules(cohorts->policy);
    FBW_EACH (groups, network->groups, network->group_count) {
        fbw_blame_rail(&groups->rail, &rules, &groups->blame);
        for (size_t at = 0; at < groups->rail.count; at++) {
            struct fbw_judged_node *judged = &cohorts->nodes[groups->rail.ports[at].node_at];
            judged->groups = groups;
            judged->in_groups = &groups->blame.ports[at];
        }
    }
}

void fbw_add_rails(struct fbw_cohorts *cohorts)
{
    add_port_rails(cohorts);
    add_group_rails(cohorts);
}

void fbw_judged_network_clear(struct fbw_judged_network *network)
{
    FBW_EACH (rail, network->rails, network->sorted.count)
        FBW_EACH (blame, rail->blame, FBW_MEMORY_COUNT)
            fbw_rail_blame_clear(blame);
    FBW_EACH (groups, network->groups, network->group_count) {
        fbw_rail_blame_clear(&groups->blame);
        free(groups->rail.ports);
    }
    fbw_rails_clear(&network->sorted);
    free(network->rails);
    free(network->groups);
    free(network->usual_ports);
    free(network->offers);
}
