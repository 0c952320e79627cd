/* Rules on the links between the GPUs of a node. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/node/slow_pairs.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/pair_cohorts.h"
#include "coordinator/judge/rules.h"

static const char *action_for_failure(const struct fbw_node *node, const struct fbw_link *link)
{
    if (link->path == FBW_PATH_NVLINK)
        return "Read the Xid messages, reset the GPUs and check the NVLink fabric.";
    if (fbw_same_text(fbw_fact_text(&node->facts, FBW_FACT_IOMMU), "translating"))
        return "A translating IOMMU breaks peer copies: boot with iommu=pt, and turn ACS off.";
    return "Check that the IOMMU passes through and ACS is off; then read the Xid messages and "
           "reset the GPUs.";
}

static bool has_failed(const struct fbw_link *link)
{
    return link->status == FBW_STATUS_FAILED || link->status == FBW_STATUS_TIMEOUT;
}

void fbw_rule_node_peer_failed(struct fbw_node_context *context)
{
    const struct fbw_facts *facts = &context->node->facts;
    const char *reason =
        json_string_value(json_array_get(fbw_fact_json(facts, FBW_FACT_PEER_FAILURES), 0));
    if (!reason)
        return;
    struct fbw_candidate *candidate = fbw_raise(
        context, NULL, "Copies between GPUs failed side by side, and no pair failed alone");
    fbw_say_reason(candidate, fbw_status_names[FBW_STATUS_FAILED], reason);
    candidate->action = "Read the Xid messages for the GPU that caused it, reset the GPUs, and "
                        "repeat the peer tests with --passes.";
}

void fbw_rule_peer_failed(struct fbw_node_context *context, const struct fbw_judged_pair *pair)
{
    for (size_t i = 0; i < pair->direction_count; i++) {
        const struct fbw_link *link = pair->directions[i].link;
        if (!has_failed(link))
            continue;
        struct fbw_candidate *candidate =
            fbw_raise(context, NULL, "Copies from GPU %d to %d %s", link->from, link->to,
                      link->status == FBW_STATUS_FAILED ? "failed" : "timed out");
        fbw_candidate_is_about_fault(context, candidate, pair, has_failed);
        if (pair->cards[0])
            candidate->measured_at = pair->cards[0]->loaded_at;
        fbw_say_reason(candidate, fbw_status_names[link->status], link->reason);
        fbw_cite_text(candidate, "path", fbw_path_names[link->path]);
        fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_IOMMU);
        if (link->path != FBW_PATH_UNKNOWN)
            candidate->action = action_for_failure(context->node, link);
    }
}

/* A GPU that is slow to every peer says nothing about the switch, so the pair must also be slower
 * than each end's own farther pairs. */
static void check_against_farther(const struct fbw_node_context *context,
                                  const struct fbw_judged_pair *pair,
                                  const struct fbw_judged_link *direction,
                                  const struct fbw_result *result, struct fbw_slowness *slowness)
{
    double measured = fbw_reading(context, result);
    if (direction->link->path != FBW_PATH_SWITCH || direction->link->direct != 1 ||
        pair->implausible)
        return;
    const struct fbw_spread *farther = NULL;
    for (size_t view = FBW_FARTHER_VIEWS; view-- > 0;) {
        farther =
            &fbw_result_series(&context->cohorts->groups, pair->farther[view], result)->spread;
        if (farther->count &&
            !fbw_under_by(measured, farther->median, context->thresholds->acs_loss_percent))
            return;
    }
    fbw_falls_short(
        context, slowness, result, measured,
        (struct fbw_target){farther->median, FBW_FARTHER_PAIRS, .count = farther->count});
}

/* 1 if either end's traffic is redirected, 0 if it is known not to be, else NAN. */
static double acs_state(const struct fbw_judged_pair *pair)
{
    double state = NAN;
    for (size_t i = 0; i < 2; i++)
        if (pair->cards[i])
            state = fmax(state, fbw_fact(pair->cards[i]->facts, FBW_FACT_PCIE_ACS_REDIRECT));
    return state;
}

void fbw_rule_acs_redirect(struct fbw_node_context *context, const struct fbw_judged_pair *pair)
{
    double redirected = pair->farther[0] ? acs_state(pair) : 0;
    if (redirected == 0)
        return;
    struct fbw_pair_check found = fbw_check_pair(context, pair, check_against_farther);
    if (!found.slowness.worst)
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "ACS %sdiverts copies from GPU %d to %d away from their switch",
                  isnan(redirected) ? "probably " : "", found.direction->link->from,
                  found.direction->link->to);
    fbw_candidate_is_about(candidate, pair);
    fbw_describe_slowness(candidate, &found.slowness);
    if (redirected == 1)
        json_object_set_new(candidate->evidence, fbw_fact_table[FBW_FACT_PCIE_ACS_REDIRECT].name,
                            json_true());
}

/* The slowest figure of the test among the node's like pairs that leave out one GPU. */
struct slowest_other {
    double rate;
    size_t pair_count;
};

static struct slowest_other slowest_without(const struct fbw_judged_node *judged, int index,
                                            const struct fbw_like_group *like, enum fbw_test test)
{
    struct slowest_other slowest = {NAN, 0};
    FBW_EACH (pair, judged->pairs, judged->pair_count) {
        if (pair->ends[0] == index || pair->ends[1] == index || !pair->is_usable ||
            pair->directions[0].like != like)
            continue;
        slowest.pair_count++;
        FBW_EACH (direction, pair->directions, pair->direction_count)
            slowest.rate = fmin(slowest.rate, fbw_figure(&direction->link->results, test));
    }
    return slowest;
}

/* Where paths are hidden and no like nodes show how the node is built, slow pairs may just be far
 * ones. A pair is then slow only if it lies under all that leave out one of its GPUs. */
static struct fbw_target single_out(const struct fbw_node_context *context,
                                    const struct fbw_judged_pair *pair,
                                    const struct fbw_judged_link *direction,
                                    const struct fbw_result *result, struct fbw_target target)
{
    struct slowest_other others[2];
    for (size_t side = 0; side < 2; side++)
        others[side] =
            slowest_without(context->judged, pair->ends[side], direction->like, result->test);
    /* Among three GPUs, the one pair that is left may be the only near one. */
    double bar = others[0].pair_count > 1 && others[1].pair_count > 1
                     ? fmax(others[0].rate, others[1].rate)
                     : fmin(others[0].rate, others[1].rate);
    double loss_percent = context->cohorts->test_thresholds[result->test];
    double measured = fbw_reading(context, result);
    if (!fbw_under_by(bar, target.expected, loss_percent / 2))
        return isnan(bar) || fbw_under_by(measured, bar, loss_percent / 2) ? target : FBW_NO_TARGET;
    return fbw_under_by(measured, bar, loss_percent)
               ? (struct fbw_target){bar, .basis = FBW_SLOWEST_OTHER_PAIR}
               : FBW_NO_TARGET;
}

static void check_against_peers(const struct fbw_node_context *context,
                                const struct fbw_judged_pair *pair,
                                const struct fbw_judged_link *direction,
                                const struct fbw_result *result, struct fbw_slowness *slowness)
{
    double measured = fbw_reading(context, result);
    struct fbw_target target = pair->implausible
                                   ? FBW_NO_TARGET
                                   : fbw_outlier_for_slot(context->cohorts, direction->like,
                                                          direction->like_slot, result, measured);
    if (!isnan(target.expected) && direction->link->path == FBW_PATH_UNKNOWN &&
        direction->over_pcie && !fbw_slot_is_known(context->cohorts, direction->like_slot, result))
        target = single_out(context, pair, direction, result, target);
    target.disturbed = direction->over_pcie && !fbw_was_alone(context->judged, result);
    fbw_falls_short(context, slowness, result, measured, target);

    struct fbw_ceiling ceiling = fbw_nvlink_ceiling(context, direction->link);
    if (fbw_under_share(measured, ceiling.floor_rate, 100))
        fbw_falls_short(context, slowness, result, measured, ceiling.target);
}

/* A pair that has lost its path is in another cohort, so only its slot shows what it should give.
 */
static void check_against_slot(const struct fbw_node_context *context,
                               const struct fbw_judged_pair *pair,
                               const struct fbw_judged_link *direction,
                               const struct fbw_result *result, struct fbw_slowness *slowness)
{
    const struct fbw_spread *slot =
        &fbw_result_series(&context->cohorts->groups, direction->slot, result)->spread;
    double measured = fbw_reading(context, result);
    if (!pair->implausible &&
        fbw_under_by(measured, slot->median, context->cohorts->test_thresholds[result->test]))
        fbw_falls_short(context, slowness, result, measured,
                        (struct fbw_target){slot->median, FBW_SAME_SLOT, .count = slot->count,
                                            .disturbed = direction->over_pcie &&
                                                         !fbw_was_alone(context->judged, result)});
}

/* What a pair can lack that most like nodes have between the same two slots. */
static const struct fbw_pair_loss losses[] = {
    {FBW_LINK_PATH, "path", "have lost the path that they take on like nodes",
     "Compare nvidia-smi topo -m with a healthy node's; check the bridge, the riser and the BIOS."},
    {FBW_LINK_NVLINKS, "nvlinks", "have fewer NVLinks than on like nodes",
     "Find the links with nvidia-smi nvlink -s and reset the GPUs; if they stay down, reseat the "
     "module or bridge."},
    {FBW_LINK_DIRECT, "peer_access", "have lost the peer access that like nodes have",
     "Compare nvidia-smi topo -p2p r, the IOMMU, the BAR size and the driver's options with a "
     "healthy node's."},
};

static const struct fbw_pair_loss *loss_of(const struct fbw_node_context *context,
                                           const struct fbw_judged_link *direction)
{
    for (size_t i = 0; direction->link->status == FBW_STATUS_OK && i < FBW_COUNT(losses); i++) {
        struct fbw_peer_counts slot =
            fbw_count_links_in_slot(&context->cohorts->groups, direction, losses[i].property);
        if (fbw_are_most(context->thresholds, slot.above, slot.others))
            return &losses[i];
    }
    return NULL;
}

static struct fbw_pair_check check_pair(const struct fbw_node_context *context,
                                        const struct fbw_judged_pair *pair)
{
    FBW_EACH (direction, pair->directions, pair->direction_count) {
        const struct fbw_pair_loss *lost = loss_of(context, direction);
        if (lost) {
            struct fbw_pair_check check = fbw_check_pair(context, pair, check_against_slot);
            check.direction = check.slowness.worst ? check.direction : direction;
            check.lost = lost;
            return check;
        }
    }
    return fbw_check_pair(context, pair, check_against_peers);
}

static void raise_slow_pair(struct fbw_node_context *context, const struct fbw_judged_pair *pair,
                            const struct fbw_pair_check *check)
{
    struct fbw_candidate *candidate =
        fbw_raise_for_pair(context, pair, check, check->lost ? check->lost->words : "are slow");
    candidate->explains = candidate->symptom | FBW_SLOW_ALL_REDUCE;
    if (check->slowness.worst)
        fbw_grade_slowness(candidate, &check->slowness);
    if (check->lost) {
        /* A narrow host link costs a pair its rate, but never its path. */
        candidate->symptom = FBW_PAIR_REWIRED;
        candidate->action = check->lost->action;
        fbw_cite_text(candidate, "lost", check->lost->key);
    } else if (check->direction->over_pcie) {
        candidate->action = "Compare the node's ACS, IOMMU and BIOS settings with a healthy one's; "
                            "then reseat the card.";
    }
}

void fbw_rule_peer_slow(struct fbw_node_context *context)
{
    const struct fbw_judged_node *judged = context->judged;
    struct fbw_pair_check *checks = fbw_alloc(judged->pair_count, sizeof *checks);
    for (size_t i = 0; i < judged->pair_count; i++)
        checks[i] = check_pair(context, &judged->pairs[i]);
    fbw_blame_pairs(context, checks);
    for (size_t i = 0; i < judged->pair_count; i++)
        if (checks[i].slowness.worst || checks[i].lost)
            raise_slow_pair(context, &judged->pairs[i], &checks[i]);
    free(checks);
}
