/* Rules on a rail's leaf switches. */
#include <math.h>
#include <stdint.h>

#include "common/memory.h"
#include "coordinator/judge/context.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/network/fabric_rules.h"

static void raise_slow_leaves(struct fbw_network_context *context,
                              const struct fbw_judged_rail *rail)
{
    const struct fbw_leaves *leaves = &rail->blame[FBW_HOST_MEMORY].leaves;
    FBW_EACH (leaf, leaves->items, leaves->count) {
        if (!leaf->is_slow)
            continue;
        struct fbw_network_candidate candidate = {.code = FBW_CODE_SWITCH_SLOW,
                                                  .severity = FBW_WARNING,
                                                  .rail = rail->rail->name,
                                                  .leaf = leaf->name};
        FBW_EACH (at, leaf->ports, leaf->port_count)
            fbw_network_candidate_add(&candidate, rail->rail, *at, FBW_HOST_MEMORY);
        fbw_set_network_loss(&candidate, leaf->throughput, leaves->throughput, "other_leaves");
        int decimals = fbw_decimals_for(leaves->throughput);
        candidate.summary =
            leaf->throughput > 0
                ? fbw_format("The switch's nodes are fast with each other and slow outward: it "
                             "carries %.*f GB/s, %.0f%% under the %.*f GB/s of other leaves",
                             decimals, leaf->throughput, candidate.loss_percent, decimals,
                             leaves->throughput)
                : fbw_strdup("The switch's nodes reach each other, and no node of another leaf");
        fbw_add_network_finding(context, candidate);
    }
}

/* A like rail whose leaves carry more shows that the fabric is not built to be this slow. */
static size_t find_faster_rail(const struct fbw_network_context *context, size_t at)
{
    const struct fbw_rail_report *rails = context->report->network.rails;
    const struct fbw_judged_rail *judged = context->cohorts->network.rails;
    const struct fbw_leaves *own = &judged[at].blame[FBW_HOST_MEMORY].leaves;
    for (size_t other = 0; other < context->report->network.rail_count; other++) {
        const struct fbw_leaves *its = &judged[other].blame[FBW_HOST_MEMORY].leaves;
        if (its->count == own->count && !its->are_oversubscribed && !its->vary_widely &&
            fbw_same_text(rails[other].platform, rails[at].platform) &&
            fbw_same_text(rails[other].link_layer, rails[at].link_layer) &&
            !islessgreater(rails[other].rate_gbit_per_s, rails[at].rate_gbit_per_s) &&
            fbw_under_by(own->throughput, its->throughput,
                         context->cohorts->policy->thresholds.port_loss_percent))
            return other;
    }
    return SIZE_MAX;
}

/* A small run's peers hold only some of their meetings, which need not be the fast ones. */
static bool has_loaded_uplinks(const struct fbw_cohorts *cohorts,
                               const struct fbw_judged_rail *rail)
{
    FBW_EACH (member, rail->rail->ports, rail->rail->count)
        FBW_EACH (transfer, member->port->transfers, member->port->transfer_count)
            if (2 * transfer->sharing > rail->blame[FBW_HOST_MEMORY].leaves.sharing &&
                !cohorts->nodes[member->node_at].member->peer_only)
                return true;
    return false;
}

static void raise_if_all_leaves_are_slow(struct fbw_network_context *context,
                                         const struct fbw_judged_rail *rail)
{
    const struct fbw_rail_blame *blame = &rail->blame[FBW_HOST_MEMORY];
    if (!blame->leaves.are_oversubscribed || !has_loaded_uplinks(context->cohorts, rail))
        return;
    double pair_rate = blame->leaves.throughput / blame->leaves.sharing;
    size_t faster = find_faster_rail(context, (size_t)(rail - context->cohorts->network.rails));
    struct fbw_network_candidate candidate =
        fbw_candidate_for_rail(FBW_CODE_SWITCH_SLOW, rail->rail, FBW_HOST_MEMORY);
    fbw_set_network_loss(&candidate, pair_rate, blame->reference.send, "within_a_leaf");
    candidate.action =
        blame->leaves.count > 2
            ? "Check the rail's spine, and the uplinks of its leaves."
            : "Check the uplinks of both leaves; it takes a third to tell which is slow.";
    if (!(pair_rate > 0)) {
        candidate.summary = fbw_strdup("Nodes reach those of their own leaf, and no other");
    } else if (faster != SIZE_MAX) {
        candidate.summary =
            fbw_format("Across leaves a port gets %.0f%% of its rate when all send at once, though "
                       "on %.80s it gets all of it",
                       100 - candidate.loss_percent, context->report->network.rails[faster].name);
    } else {
        candidate.severity = FBW_NOTE;
        candidate.summary =
            fbw_format("All leaves are alike, and are oversubscribed or let routes collide: across "
                       "them a port gets %.0f%% of its rate when all send at once",
                       100 - candidate.loss_percent);
        candidate.action =
            "Nothing, if the fabric is built that way; else check the leaves' uplinks.";
    }
    fbw_add_network_finding(context, candidate);
}

void fbw_judge_switches(struct fbw_network_context *context, const struct fbw_judged_rail *rail)
{
    raise_slow_leaves(context, rail);
    raise_if_all_leaves_are_slow(context, rail);
}
