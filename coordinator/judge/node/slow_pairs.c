#include "coordinator/judge/node/slow_pairs.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/blame.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/outliers.h"

struct fbw_pair_check fbw_check_pair(const struct fbw_node_context *context,
                                     const struct fbw_judged_pair *pair, fbw_link_check *check)
{
    struct fbw_pair_check found = {.direction = pair->directions};
    FBW_EACH (direction, pair->directions, pair->direction_count) {
        FBW_EACH (result, direction->link->results.items, direction->link->results.count) {
            if (fbw_tests[result->test].family != FBW_FAMILY_PEER || isnan(result->median))
                continue;
            found.is_measured = pair->is_usable;
            check(context, pair, direction, result, &found.slowness);
            if (found.slowness.worst == result)
                found.direction = direction;
        }
    }
    return found;
}

static bool is_slow(const struct fbw_pair_check *check)
{
    return check->slowness.worst || check->lost;
}

/* Noise can lift one pair of a slow GPU just over the bar, which must not clear the GPU. */
static bool is_half_slow(struct fbw_cohorts *cohorts, const struct fbw_judged_link *direction)
{
    FBW_EACH (result, direction->link->results.items, direction->link->results.count) {
        if (fbw_under_by(result->median,
                         fbw_usual_for_slot(cohorts, direction->like, direction->like_slot, result),
                         cohorts->test_thresholds[result->test] / 2))
            return true;
    }
    return false;
}

static bool is_slow_in_cohort(const struct fbw_judged_node *judged,
                              const struct fbw_pair_check *checks, int index,
                              const struct fbw_like_group *cohort)
{
    for (size_t i = 0; i < judged->pair_count; i++)
        if (checks[i].slowness.worst && !checks[i].lost && checks[i].direction->like == cohort &&
            (judged->pairs[i].ends[0] == index || judged->pairs[i].ends[1] == index))
            return true;
    return false;
}

/* GPUs that the record lacks share the number after the last. */
static size_t end_number(const struct fbw_judged_node *judged, const struct fbw_judged_gpu *card)
{
    return card ? (size_t)(card - judged->cards) : judged->node->gpu_count;
}

static struct fbw_pairing pairing_of(const struct fbw_node_context *context,
                                     const struct fbw_pair_check *checks, size_t at)
{
    const struct fbw_judged_node *judged = context->judged;
    const struct fbw_judged_pair *pair = &judged->pairs[at];
    struct fbw_pairing pairing = {.pace = FBW_PACE_UNCLEAR};
    if (is_slow(&checks[at]) && pair->is_usable)
        pairing.pace = FBW_PACE_SLOW;
    else if (checks[at].is_measured && !is_half_slow(context->cohorts, pair->directions) &&
             !is_half_slow(context->cohorts, &pair->directions[pair->direction_count - 1]))
        pairing.pace = FBW_PACE_FAST;
    for (size_t side = 0; side < 2; side++) {
        pairing.ends[side] = end_number(judged, pair->cards[side]);
        pairing.other_path[side] =
            !is_slow_in_cohort(judged, checks, pair->ends[side], checks[at].direction->like);
    }
    return pairing;
}

/* There is a pairing for each of the node's pairs. The flags, by end_number, are the caller's. */
static bool *blame_ends(const struct fbw_node_context *context, const struct fbw_pairing *pairings)
{
    const struct fbw_judged_node *judged = context->judged;
    bool *blamed = fbw_blame(pairings, judged->pair_count, judged->node->gpu_count + 1,
                             context->thresholds->blame_min_partners);
    blamed[judged->node->gpu_count] = false;
    return blamed;
}

static void spare(const bool *blamed, const struct fbw_pairing *pairing, bool spared[2])
{
    for (size_t side = 0; side < 2; side++)
        spared[side] = !blamed[pairing->ends[side]] && blamed[pairing->ends[!side]];
}

void fbw_blame_pairs(const struct fbw_node_context *context, struct fbw_pair_check *checks)
{
    const struct fbw_judged_node *judged = context->judged;
    size_t slow = 0;
    FBW_EACH (check, checks, judged->pair_count)
        slow += is_slow(check);
    if (slow == 0)
        return;

    struct fbw_pairing *pairings = fbw_alloc(judged->pair_count, sizeof *pairings);
    for (size_t i = 0; i < judged->pair_count; i++)
        pairings[i] = pairing_of(context, checks, i);
    bool *blamed = blame_ends(context, pairings);
    for (size_t i = 0; i < judged->pair_count; i++)
        spare(blamed, &pairings[i], checks[i].spared);
    free(blamed);
    free(pairings);
}

/* Such a fault may come and go, so a good pair clears neither of its ends. */
static struct fbw_pairing pairing_by_fault(const struct fbw_judged_node *judged,
                                           const struct fbw_judged_pair *pair,
                                           bool (*has_fault)(const struct fbw_link *link))
{
    struct fbw_pairing pairing = {
        {end_number(judged, pair->cards[0]), end_number(judged, pair->cards[1])},
        .other_path = {true, true}};
    FBW_EACH (direction, pair->directions, pair->direction_count) {
        if (has_fault(direction->link))
            pairing.pace = FBW_PACE_SLOW;
        else if (direction->link->results.count > 0 && pairing.pace == FBW_PACE_UNCLEAR)
            pairing.pace = FBW_PACE_FAST;
    }
    return pairing;
}

void fbw_candidate_is_about_fault(const struct fbw_node_context *context,
                                  struct fbw_candidate *candidate,
                                  const struct fbw_judged_pair *pair,
                                  bool (*has_fault)(const struct fbw_link *link))
{
    const struct fbw_judged_node *judged = context->judged;
    struct fbw_pairing *pairings = fbw_alloc(judged->pair_count, sizeof *pairings);
    for (size_t i = 0; i < judged->pair_count; i++)
        pairings[i] = pairing_by_fault(judged, &judged->pairs[i], has_fault);
    bool *blamed = blame_ends(context, pairings);
    fbw_candidate_is_about(candidate, pair);
    spare(blamed, &pairings[pair - judged->pairs], candidate->spared);
    free(blamed);
    free(pairings);
}

struct fbw_candidate *fbw_raise_for_pair(struct fbw_node_context *context,
                                         const struct fbw_judged_pair *pair,
                                         const struct fbw_pair_check *check, const char *words)
{
    const struct fbw_link *link = check->direction->link;
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "Copies from GPU %d to %d %s", link->from, link->to, words);
    fbw_candidate_is_about(candidate, pair);
    candidate->symptom = check->direction->over_pcie ? FBW_SLOW_PCIE_PAIR : FBW_SLOW_NVLINK_PAIR;
    for (size_t side = 0; side < 2; side++) {
        candidate->spared[side] = check->spared[side];
        if (check->spared[side])
            fbw_say(candidate, ", as with all of GPU %d's partners", pair->ends[!side]);
    }
    fbw_cite_text(candidate, "path", fbw_path_names[link->path]);
    fbw_cite(candidate, "nvlinks", link->nvlinks);
    return candidate;
}
