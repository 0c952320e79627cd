#include "coordinator/network/rounds.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/network/evidence.h"
#include "coordinator/network/retests.h"

/* Retests are planned this often, each time for so many rounds. NCCL takes a launch a round. */
enum { HOST_RETEST_PLANS = 3, NCCL_RETEST_PLANS = 2, NCCL_RETEST_ROUNDS = 2 };

struct fbw_rail_schedule *fbw_rounds_add_rail(struct fbw_rounds *rounds, const char *name)
{
    struct fbw_rail_schedule *schedule = FBW_APPEND(rounds->schedules, rounds->count);
    schedule->rail.name = name;
    return schedule;
}

struct fbw_scheduled_port *fbw_rounds_add_port(struct fbw_rounds *rounds,
                                               struct fbw_rail_schedule *schedule, size_t node_at,
                                               const struct fbw_port *port)
{
    if (!port && !rounds->group_ports)
        rounds->group_ports = fbw_alloc(rounds->pass->count, sizeof *rounds->group_ports);
    size_t count = schedule->rail.count;
    *FBW_APPEND(schedule->rail.ports, schedule->rail.count) = (struct fbw_rail_port){
        node_at, rounds->additions[node_at], port ? port : &rounds->group_ports[node_at]};
    return FBW_APPEND(schedule->ports, count);
}

static void renew_group_ports(const struct fbw_rounds *rounds)
{
    const struct fbw_network_pass *pass = rounds->pass;
    fbw_note_group_partners_best(rounds->additions, pass->count);
    for (size_t i = 0; i < pass->count; i++) {
        fbw_port_clear(&rounds->group_ports[i]);
        rounds->group_ports[i] = fbw_groups_as_port(rounds->additions[i]);
        fbw_set_text(&rounds->group_ports[i].leaf, pass->leaves[i]);
    }
}

static struct fbw_party party_of(const struct fbw_rounds *rounds,
                                 const struct fbw_rail_port *member)
{
    const struct fbw_node *node = rounds->pass->nodes[member->node_at];
    return (struct fbw_party){.node = node,
                              .port = rounds->group_ports ? NULL
                                                          : fbw_node_port(node, member->port->name),
                              .leaf = rounds->pass->leaves[member->node_at],
                              .node_at = member->node_at};
}

static void list_meetings(const struct fbw_rounds *rounds, struct fbw_meetings *meetings)
{
    FBW_EACH (schedule, rounds->schedules, rounds->count)
        FBW_EACH (pair, schedule->pairs, schedule->pair_count) {
            struct fbw_meeting *meeting = FBW_APPEND(meetings->items, meetings->count);
            *meeting = (struct fbw_meeting){.rail = (size_t)(schedule - rounds->schedules),
                                            .round = pair->round,
                                            .stage = pair->stage};
            FBW_EACH (end, pair->ends, FBW_COUNT(pair->ends))
                *FBW_APPEND(meeting->parties, meeting->party_count) =
                    party_of(rounds, &schedule->rail.ports[*end]);
        }
    struct fbw_meeting **all = fbw_alloc(meetings->count, sizeof(void *));
    for (size_t i = 0; i < meetings->count; i++)
        all[i] = &meetings->items[i];
    fbw_count_sharing(all, meetings->count);
    free(all);
}

/* A port that could not be started, or met a limit of ours, would only do so again. */
static void note_dropouts(const struct fbw_rounds *rounds, const struct fbw_meetings *meetings)
{
    const struct fbw_meeting *meeting = meetings->items;
    FBW_EACH (schedule, rounds->schedules, rounds->count) {
        for (size_t i = 0; i < schedule->pair_count; i++, meeting++)
            for (size_t end = 0; end < 2; end++)
                schedule->ports[schedule->pairs[i].ends[end]].is_out |=
                    meeting->parties[end].absence ||
                    fbw_party_status(&meeting->parties[end]) == FBW_STATUS_SKIPPED;
        for (size_t at = 0; at < schedule->rail.count; at++)
            schedule->ports[at].is_out |= schedule->rail.ports[at].node->status != FBW_NODE_OK;
        free(schedule->pairs);
        schedule->pairs = NULL;
        schedule->pair_count = 0;
    }
}

/* Gives the number of meetings that were planned, or -1. */
static int hold_what_is_planned(const struct fbw_rounds *rounds, struct fbw_error *err)
{
    struct fbw_meetings meetings = {.traffic = rounds->traffic, .scope = FBW_SCOPE_GROUP};
    list_meetings(rounds, &meetings);
    int count = (int)meetings.count;
    if (count == 0)
        return 0;
    int status = rounds->pass->hold(&meetings, rounds->pass->context, err);
    fbw_keep_outcomes(&meetings, rounds->additions);
    note_dropouts(rounds, &meetings);
    fbw_meetings_clear(&meetings);
    if (rounds->group_ports)
        renew_group_ports(rounds);
    else
        FBW_EACH (schedule, rounds->schedules, rounds->count)
            fbw_note_partners_best(&schedule->rail);
    return status < 0 ? -1 : count;
}

static void blame_rail(const struct fbw_rounds *rounds, const struct fbw_rail_schedule *schedule,
                       struct fbw_rail_blame *blame)
{
    const struct fbw_policy *policy = rounds->pass->policy;
    enum fbw_memory memory = rounds->traffic == FBW_GPU_TRAFFIC ? FBW_GPU_MEMORY : FBW_HOST_MEMORY;
    struct fbw_rail_rules rules = rounds->group_ports ? fbw_policy_group_rules(policy)
                                                      : fbw_policy_rail_rules(policy, memory);
    fbw_blame_rail(&schedule->rail, &rules, blame);
}

static int retest(const struct fbw_rounds *rounds, struct fbw_error *err)
{
    bool is_host = rounds->traffic == FBW_HOST_TRAFFIC;
    int held = 1;
    for (int left = is_host ? HOST_RETEST_PLANS : NCCL_RETEST_PLANS; held > 0 && left > 0; left--) {
        FBW_EACH (schedule, rounds->schedules, rounds->count) {
            struct fbw_rail_blame blame;
            blame_rail(rounds, schedule, &blame);
            fbw_schedule_retests(schedule, &blame, is_host ? FBW_ROUNDS_MAX : NCCL_RETEST_ROUNDS,
                                 left == 1);
            fbw_rail_blame_clear(&blame);
        }
        held = hold_what_is_planned(rounds, err);
    }
    return held < 0 ? -1 : 0;
}

static void settle(const struct fbw_rounds *rounds, struct fbw_rail_schedule *schedule)
{
    struct fbw_rail_blame blame;
    blame_rail(rounds, schedule, &blame);
    for (size_t at = 0; at < schedule->rail.count; at++) {
        const struct fbw_port_verdict *verdict = &blame.ports[at];
        schedule->ports[at].is_unusable = verdict->unreachable || verdict->corrupt ||
                                          (verdict->bypassed && rounds->traffic == FBW_GPU_TRAFFIC);
        schedule->ports[at].is_settled |= verdict->slow[FBW_SEND] || verdict->slow[FBW_RECEIVE];
    }
    fbw_rail_blame_clear(&blame);
}

int fbw_rounds_run(struct fbw_rounds *rounds, struct fbw_error *err)
{
    if (rounds->group_ports)
        renew_group_ports(rounds);
    FBW_EACH (schedule, rounds->schedules, rounds->count)
        (rounds->traffic == FBW_HOST_TRAFFIC ? fbw_schedule_survey
                                             : fbw_schedule_short_survey)(schedule);
    if (hold_what_is_planned(rounds, err) < 0 || (rounds->pass->retest && retest(rounds, err) < 0))
        return -1;
    FBW_EACH (schedule, rounds->schedules, rounds->count)
        settle(rounds, schedule);
    return 0;
}

void fbw_rounds_clear(struct fbw_rounds *rounds)
{
    FBW_EACH (schedule, rounds->schedules, rounds->count) {
        free(schedule->rail.ports);
        free(schedule->ports);
        free(schedule->pairs);
    }
    FBW_EACH (port, rounds->group_ports, rounds->pass->count)
        fbw_port_clear(port);
    free(rounds->schedules);
    free(rounds->group_ports);
}
