#include "coordinator/network/collectives.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/network/evidence.h"
#include "coordinator/network/rounds.h"

static bool are_alike(const struct fbw_node *a, const struct fbw_node *b)
{
    return a->gpu_count == b->gpu_count && fbw_same_text(a->gpus->model, b->gpus->model) &&
           fbw_same_text(fbw_fact_text(&a->facts, FBW_FACT_PLATFORM),
                         fbw_fact_text(&b->facts, FBW_FACT_PLATFORM));
}

/* Makes a rail of each kind of node that is ready. */
static struct fbw_rounds sort_into_kinds(const struct fbw_network_pass *pass,
                                         struct fbw_node *const *additions, const bool *is_ready)
{
    struct fbw_rounds kinds = {.pass = pass, .additions = additions, .traffic = FBW_ALL_REDUCE};
    for (size_t i = 0; i < pass->count; i++) {
        if (!is_ready[i] || additions[i]->status != FBW_NODE_OK)
            continue;
        struct fbw_rail_schedule *kind = NULL;
        FBW_EACH (other, kinds.schedules, kinds.count)
            kind =
                are_alike(pass->nodes[other->rail.ports->node_at], pass->nodes[i]) ? other : kind;
        fbw_rounds_add_port(&kinds, kind ? kind : fbw_rounds_add_rail(&kinds, NULL), i, NULL);
    }
    return kinds;
}

static struct fbw_meeting *add_meeting(struct fbw_meetings *meetings, size_t kind, int round)
{
    struct fbw_meeting *meeting = FBW_APPEND(meetings->items, meetings->count);
    *meeting = (struct fbw_meeting){
        .rail = kind, .round = round, .stage = round > 1 ? FBW_ROUND_RETEST : FBW_ROUND_SURVEY};
    return meeting;
}

static void add_party(const struct fbw_network_pass *pass, struct fbw_meeting *meeting, size_t at)
{
    *FBW_APPEND(meeting->parties, meeting->party_count) =
        (struct fbw_party){.node = pass->nodes[at], .leaf = pass->leaves[at], .node_at = at};
}

static int hold(const struct fbw_rounds *kinds, struct fbw_meetings *meetings,
                struct fbw_error *err)
{
    int status = meetings->count ? kinds->pass->hold(meetings, kinds->pass->context, err) : 0;
    fbw_keep_outcomes(meetings, kinds->additions);
    return status;
}

/* Its best bus rate in that scope with right sums, or 0. */
static double best_rate(const struct fbw_node *addition, enum fbw_scope scope)
{
    double best = 0;
    FBW_EACH (collective, addition->collectives, addition->collective_count)
        if (collective->scope == scope && collective->status == FBW_STATUS_OK &&
            !(collective->mismatches > 0) && collective->bus_rate > best)
            best = collective->bus_rate;
    return best;
}

static void add_slow_nodes(const struct fbw_rounds *kinds, size_t kind,
                           struct fbw_meetings *meetings)
{
    const struct fbw_rail *rail = &kinds->schedules[kind].rail;
    double *rates = fbw_alloc(rail->count, sizeof *rates);
    size_t count = 0;
    FBW_EACH (member, rail->ports, rail->count) {
        rates[count] = best_rate(member->node, FBW_SCOPE_NODE);
        count += rates[count] > 0;
    }
    double floor = fbw_healthy_rate(rates, count) *
                   (1 - fbw_policy_group_rules(kinds->pass->policy).loss_percent / 100);
    FBW_EACH (member, rail->ports, rail->count) {
        double rate = best_rate(member->node, FBW_SCOPE_NODE);
        if (rate > 0 && rate < floor)
            add_party(kinds->pass, add_meeting(meetings, kind, 2), member->node_at);
    }
    free(rates);
}

int fbw_reduce_within_nodes(const struct fbw_network_pass *pass, struct fbw_node *const *additions,
                            bool *is_ready, bool is_needed_later, struct fbw_error *err)
{
    struct fbw_rounds kinds = sort_into_kinds(pass, additions, is_ready);
    struct fbw_meetings meetings = {.traffic = FBW_ALL_REDUCE, .scope = FBW_SCOPE_NODE};
    for (size_t kind = 0; kind < kinds.count; kind++)
        FBW_EACH (member, kinds.schedules[kind].rail.ports, kinds.schedules[kind].rail.count) {
            bool has_test = fbw_plan_selects(pass->plan, FBW_NCCL_NODE) &&
                            pass->nodes[member->node_at]->gpu_count > 1;
            if (!has_test && !is_needed_later)
                continue;
            struct fbw_meeting *meeting = add_meeting(&meetings, kind, 1);
            meeting->only_loads = !has_test;
            add_party(pass, meeting, member->node_at);
        }
    int status = hold(&kinds, &meetings, err);
    FBW_EACH (meeting, meetings.items, meetings.count) {
        size_t at = meeting->parties->node_at;
        is_ready[at] = meeting->only_loads ? fbw_party_status(meeting->parties) == FBW_STATUS_OK
                                           : best_rate(additions[at], FBW_SCOPE_NODE) > 0;
    }
    fbw_meetings_clear(&meetings);

    for (size_t kind = 0; status == 0 && pass->retest && kind < kinds.count; kind++)
        add_slow_nodes(&kinds, kind, &meetings);
    if (status == 0)
        status = hold(&kinds, &meetings, err);
    fbw_meetings_clear(&meetings);
    fbw_rounds_clear(&kinds);
    return status;
}

/* A node that has failed in every group would only stop the others. Two nodes are their own group.
 */
static void add_fleet(const struct fbw_rounds *kinds, size_t kind, struct fbw_meetings *meetings)
{
    const struct fbw_rail_schedule *schedule = &kinds->schedules[kind];
    struct fbw_meeting fleet = {.rail = kind, .round = 1};
    for (size_t at = 0; at < schedule->rail.count; at++) {
        const struct fbw_rail_port *member = &schedule->rail.ports[at];
        if (!schedule->ports[at].is_out && best_rate(member->node, FBW_SCOPE_GROUP) > 0)
            add_party(kinds->pass, &fleet, member->node_at);
    }
    if (fleet.party_count > 2)
        *FBW_APPEND(meetings->items, meetings->count) = fleet;
    else
        free(fleet.parties);
}

int fbw_reduce_across_nodes(const struct fbw_network_pass *pass, struct fbw_node *const *additions,
                            const bool *is_ready, struct fbw_error *err)
{
    struct fbw_rounds kinds = sort_into_kinds(pass, additions, is_ready);
    struct fbw_meetings meetings = {.traffic = FBW_ALL_REDUCE, .scope = FBW_SCOPE_FLEET};
    FBW_EACH (kind, kinds.schedules, kinds.count)
        if (kind->rail.count == 1)
            fbw_add_network_limit(additions[kind->rail.ports->node_at],
                                  "no like node could join it in an all-reduce.");
    int status = fbw_rounds_run(&kinds, err);
    for (size_t kind = 0; status == 0 && kind < kinds.count; kind++)
        add_fleet(&kinds, kind, &meetings);
    if (status == 0)
        status = hold(&kinds, &meetings, err);
    fbw_meetings_clear(&meetings);
    fbw_rounds_clear(&kinds);
    return status;
}
