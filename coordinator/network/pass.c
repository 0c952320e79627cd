#include "coordinator/network/pass.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/network/collectives.h"
#include "coordinator/network/evidence.h"
#include "coordinator/network/participants.h"
#include "coordinator/network/rounds.h"

struct state {
    const struct fbw_network_pass *pass;
    struct fbw_node **additions;
    bool uses_host_memory, uses_gpu_memory, reduces_within, reduces_across;
    /* For each node. */
    bool *sends;    /* It takes part in what crosses nodes. */
    bool *has_nccl; /* It has not failed NCCL's tests so far. */
    struct fbw_rounds host_rounds;
};

static bool selects_host_memory(const struct fbw_plan *plan)
{
    return fbw_plan_selects(plan, FBW_NET_SEND) || fbw_plan_selects(plan, FBW_NET_RECEIVE) ||
           fbw_plan_selects(plan, FBW_NET_LATENCY);
}

static bool selects_gpu_memory(const struct fbw_plan *plan)
{
    return fbw_plan_selects(plan, FBW_NET_GPU_SEND) || fbw_plan_selects(plan, FBW_NET_GPU_RECEIVE);
}

static bool crosses_nodes(const struct fbw_plan *plan)
{
    return selects_host_memory(plan) || selects_gpu_memory(plan) ||
           fbw_plan_selects(plan, FBW_NCCL_FLEET);
}

bool fbw_network_pass_is_due(const struct fbw_plan *plan, size_t hosts)
{
    return fbw_plan_selects(plan, FBW_NCCL_NODE) ||
           (crosses_nodes(plan) && (hosts > 1 || plan->tests.count > 0));
}

static void choose_tests(struct state *state)
{
    const struct fbw_network_pass *pass = state->pass;
    const struct fbw_plan *plan = pass->plan;
    bool crosses = pass->count > 1;
    /* A simulated GPU cannot send through a real port. */
    bool gpus_cross = crosses && !pass->beside_load &&
                      (plan->simulated_gpus == 0 || fbw_plan_simulates_network(plan));
    state->uses_host_memory = crosses && selects_host_memory(plan);
    state->uses_gpu_memory = gpus_cross && selects_gpu_memory(plan);
    state->reduces_within = !pass->beside_load && fbw_plan_selects(plan, FBW_NCCL_NODE);
    state->reduces_across = gpus_cross && fbw_plan_selects(plan, FBW_NCCL_FLEET);
}

static void admit(struct state *state, size_t at)
{
    const struct fbw_network_pass *pass = state->pass;
    const struct fbw_node *node = pass->nodes[at];
    struct fbw_node *addition = state->additions[at] = fbw_node_create(node->host);
    bool nccl_crosses = state->uses_gpu_memory || state->reduces_across;
    bool crosses = state->uses_host_memory || nccl_crosses;
    bool reduces_within = state->reduces_within && node->gpu_count > 1;
    if (pass->count == 1 && pass->plan->tests.count > 0 && crosses_nodes(pass->plan))
        fbw_add_network_limit(addition, "the tests between nodes need two nodes or more.");
    FBW_EACH (port, node->ports, crosses ? node->port_count : 0)
        fbw_set_text(&fbw_node_add_port(addition, port->name)->leaf, pass->leaves[at]);
    if ((!crosses && !reduces_within) ||
        !fbw_node_may_take_part(pass->plan, pass->policy, node, addition))
        return;
    state->sends[at] = crosses && fbw_node_has_active_port(node, addition);
    state->has_nccl[at] = (reduces_within || nccl_crosses) && fbw_node_may_run_nccl(node, addition);
}

/* The rails are those that the judge will see, less the ports that cannot take part. */
static void list_rails(struct state *state)
{
    struct fbw_rails rails;
    fbw_rails_of(state->pass->nodes, state->pass->count, &rails);
    FBW_EACH (rail, rails.items, rails.count) {
        struct fbw_rail_schedule *schedule = fbw_rounds_add_rail(&state->host_rounds, rail->name);
        struct fbw_port *port = NULL;
        FBW_EACH (member, rail->ports, rail->count)
            if (state->sends[member->node_at] && fbw_port_is_active(member->port)) {
                port = fbw_node_port(state->additions[member->node_at], member->port->name);
                fbw_rounds_add_port(&state->host_rounds, schedule, member->node_at, port);
            }
        if (port && schedule->rail.count == 1) {
            fbw_set_text(&port->reason, "no other node of the run could take part on its rail");
            fbw_add_network_limit(state->additions[schedule->rail.ports->node_at],
                                  "%s had no partner: %s.", port->name, port->reason);
        }
    }
    fbw_rails_clear(&rails);
}

static int send_from_hosts(struct state *state, struct fbw_error *err)
{
    struct fbw_rounds *rounds = &state->host_rounds;
    int status = fbw_rounds_run(rounds, err);
    FBW_EACH (schedule, rounds->schedules, rounds->count)
        fbw_excuse_idle_rail(&schedule->rail, state->additions);
    return status;
}

/* NCCL may use any of a node's ports, if only to connect, so one that carries nothing would hang
 * it.
 */
static void keep_nccl_off_broken_nodes(const struct state *state, const struct fbw_rounds *rounds)
{
    for (size_t at = 0; at < state->pass->count; at++)
        state->has_nccl[at] &= state->sends[at] && state->additions[at]->status == FBW_NODE_OK;
    FBW_EACH (schedule, rounds->schedules, rounds->count)
        for (size_t i = 0; i < schedule->rail.count; i++) {
            size_t at = schedule->rail.ports[i].node_at;
            if (!schedule->ports[i].is_unusable || !state->has_nccl[at])
                continue;
            state->has_nccl[at] = false;
            fbw_add_network_limit(state->additions[at],
                                  "NCCL's further tests across nodes were left out, because of %s.",
                                  schedule->rail.ports[i].port->name);
        }
}

static int send_from_gpus(const struct state *state, struct fbw_error *err)
{
    struct fbw_rounds rounds = {
        .pass = state->pass, .additions = state->additions, .traffic = FBW_GPU_TRAFFIC};
    FBW_EACH (host, state->host_rounds.schedules, state->host_rounds.count) {
        struct fbw_rail_schedule *schedule = fbw_rounds_add_rail(&rounds, host->rail.name);
        for (size_t i = 0; i < host->rail.count; i++) {
            const struct fbw_rail_port *member = &host->rail.ports[i];
            size_t at = member->node_at;
            const struct fbw_node *node = state->pass->nodes[at];
            if (state->has_nccl[at] &&
                fbw_port_has_gpu(node, fbw_node_port(node, member->port->name),
                                 state->additions[at]))
                fbw_rounds_add_port(&rounds, schedule, at, member->port)->is_settled =
                    host->ports[i].is_settled;
        }
    }
    int status = fbw_rounds_run(&rounds, err);
    keep_nccl_off_broken_nodes(state, &rounds);
    fbw_rounds_clear(&rounds);
    return status;
}

/* The host's rounds come first: they are the quickest, and need the least to work. */
static int measure(struct state *state, struct fbw_error *err)
{
    const struct fbw_network_pass *pass = state->pass;
    bool nccl_crosses = state->uses_gpu_memory || state->reduces_across;
    if ((state->uses_host_memory && send_from_hosts(state, err) < 0) ||
        fbw_reduce_within_nodes(pass, state->additions, state->has_nccl, nccl_crosses, err) < 0)
        return -1;
    if (nccl_crosses)
        keep_nccl_off_broken_nodes(state, &state->host_rounds);
    if (state->uses_gpu_memory && send_from_gpus(state, err) < 0)
        return -1;
    return state->reduces_across
               ? fbw_reduce_across_nodes(pass, state->additions, state->has_nccl, err)
               : 0;
}

int fbw_measure_network(const struct fbw_network_pass *pass, struct fbw_node **additions,
                        struct fbw_error *err)
{
    struct state state = {
        .pass = pass,
        .additions = additions,
        .sends = fbw_alloc(pass->count, sizeof(bool)),
        .has_nccl = fbw_alloc(pass->count, sizeof(bool)),
        .host_rounds = {.pass = pass, .additions = additions, .traffic = FBW_HOST_TRAFFIC}};
    choose_tests(&state);
    for (size_t at = 0; at < pass->count; at++)
        admit(&state, at);
    list_rails(&state);
    int status = measure(&state, err);
    for (size_t at = 0; at < pass->count; at++)
        fbw_sum_up_network(pass->plan, additions[at]);
    fbw_rounds_clear(&state.host_rounds);
    free(state.sends);
    free(state.has_nccl);
    return status;
}

void fbw_add_network(struct fbw_node *record, const struct fbw_node *addition)
{
    fbw_node_merge_network(record, addition);
    fbw_facts_merge(&record->facts, &addition->facts);
    fbw_results_merge(&record->results, &addition->results);
    if (addition->status == FBW_NODE_OK)
        return;
    record->status = addition->status;
    fbw_set_text(&record->reason, addition->reason);
}
