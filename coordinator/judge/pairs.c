/* Rules on the links between the GPUs of a node. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

void fbw_rule_peer_failed(struct fbw_node_context *context, const struct fbw_judged_pair *pair)
{
    for (size_t i = 0; i < pair->way_count; i++) {
        const struct fbw_link *link = pair->ways[i].link;
        if (link->status != FBW_STATUS_FAILED && link->status != FBW_STATUS_TIMEOUT)
            continue;
        struct fbw_candidate *candidate =
            fbw_raise(context, NULL, "Copies from GPU %d to %d %s", link->from, link->to,
                      link->status == FBW_STATUS_FAILED ? "failed" : "timed out");
        fbw_candidate_is_about(candidate, pair);
        if (pair->cards[0])
            candidate->measured_at = pair->cards[0]->loaded_at;
        fbw_say_reason(candidate, fbw_status_names[link->status], link->reason);
        fbw_cite_text(candidate, "path", fbw_path_names[link->path]);
        fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_IOMMU);
    }
}

void fbw_rule_nvlink_down(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (fbw_fact(card->facts, FBW_FACT_MIG_ENABLED) == 1)
        return;
    double active = fbw_fact(card->facts, FBW_FACT_NVLINKS_ACTIVE);
    struct fbw_peer_counts like =
        fbw_count_peers_by_fact(context, card->on_like_nodes, card->facts, FBW_FACT_NVLINKS_ACTIVE);
    /* Half is enough: a link that is down costs both of its ends one. */
    bool under_peers = (double)like.above >= context->thresholds->most_min_others &&
                       100.0 * (double)like.above >=
                           context->thresholds->nvlink_others_percent * (double)like.others;
    bool under_policy = active < card->nvlinks_asked;
    if (!under_peers && !under_policy)
        return;
    double expected = under_policy ? card->nvlinks_asked : like.typical_above;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "%g of the %g NVLinks that %s are up", active, expected,
                  under_policy ? "the policy asks for" : "like GPUs have");
    candidate->share = active / expected;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NVLINKS_ACTIVE);
    fbw_cite(candidate, "expected", expected);
    fbw_cite_text(candidate, "compared_with", under_policy ? "policy" : "like_gpus");
}

/* The shortfalls of both directions of a pair. */
struct pair_slowness {
    struct fbw_slowness slowness;
    const struct fbw_judged_link *way; /* The worse one; any, if neither is slow. */
    bool counts;                       /* It has a figure that joined its cohort. */
};

typedef void way_check(const struct fbw_node_context *context, const struct fbw_judged_pair *pair,
                       const struct fbw_judged_link *way, const struct fbw_result *result,
                       double measured, struct fbw_slowness *slowness);

static struct pair_slowness check_pair(const struct fbw_node_context *context,
                                       const struct fbw_judged_pair *pair, way_check *check)
{
    struct pair_slowness found = {.way = pair->ways};
    FBW_EACH (way, pair->ways, pair->way_count) {
        for (size_t i = 0; i < way->link->results.count; i++) {
            const struct fbw_result *result = &way->link->results.items[i];
            if (fbw_tests[result->test].family != FBW_FAMILY_PEER || isnan(result->median))
                continue;
            found.counts = pair->joins;
            check(context, pair, way, result, fbw_reading(context, result), &found.slowness);
            if (found.slowness.worst == result)
                found.way = way;
        }
    }
    return found;
}

/* A GPU that is slow to every peer says nothing about the switch, so the pair must also be slower
 * than each end's own farther pairs. */
static void check_against_farther(const struct fbw_node_context *context,
                                  const struct fbw_judged_pair *pair,
                                  const struct fbw_judged_link *way,
                                  const struct fbw_result *result, double measured,
                                  struct fbw_slowness *slowness)
{
    if (way->link->path != FBW_PATH_SWITCH || way->link->direct != 1 || pair->implausible)
        return;
    const struct fbw_spread *farther = NULL;
    for (size_t view = FBW_FARTHER_VIEWS; view-- > 0;) {
        farther =
            &fbw_result_series(&context->cohorts->groups, pair->farther[view], result)->spread;
        if (farther->count &&
            !fbw_under_by(measured, farther->median, context->thresholds->acs_loss_percent))
            return;
    }
    fbw_falls_short(slowness, result, measured,
                    (struct fbw_target){farther->median, FBW_FARTHER_PAIRS, farther->count});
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
    struct pair_slowness found = check_pair(context, pair, check_against_farther);
    if (!found.slowness.worst)
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "ACS %sdiverts copies from GPU %d to %d away from their switch",
                  isnan(redirected) ? "probably " : "", found.way->link->from, found.way->link->to);
    fbw_candidate_is_about(candidate, pair);
    fbw_describe_slowness(candidate, &found.slowness);
    if (redirected == 1)
        json_object_set_new(candidate->evidence, fbw_fact_table[FBW_FACT_PCIE_ACS_REDIRECT].name,
                            json_true());
}

static void check_against_peers(const struct fbw_node_context *context,
                                const struct fbw_judged_pair *pair,
                                const struct fbw_judged_link *way, const struct fbw_result *result,
                                double measured, struct fbw_slowness *slowness)
{
    struct fbw_ceiling ceiling = fbw_nvlink_ceiling(context, way->link);
    if (!pair->implausible)
        fbw_falls_short(slowness, result, measured,
                        fbw_outlier(context, way->like, result, measured,
                                    context->thresholds->peer_loss_percent));
    if (fbw_under_share(measured, ceiling.floor_rate, 100))
        fbw_falls_short(slowness, result, measured, ceiling.target);
}

/* Whether the GPU has two or more pairs in the cohort, and all are slow. */
static bool is_slow_to_all(const struct fbw_judged_node *judged, const struct pair_slowness *found,
                           int index, const struct fbw_like_group *cohort)
{
    size_t slow = 0;
    for (size_t i = 0; i < judged->pair_count; i++) {
        const int *ends = judged->pairs[i].ends;
        if ((ends[0] != index && ends[1] != index) || !found[i].counts ||
            found[i].way->like != cohort)
            continue;
        if (!found[i].slowness.worst)
            return false;
        slow++;
    }
    return slow >= 2;
}

static void raise_slow_pair(struct fbw_node_context *context, const struct pair_slowness *found,
                            size_t at)
{
    const struct fbw_judged_pair *pair = &context->judged->pairs[at];
    const struct fbw_judged_link *way = found[at].way;
    bool culprit[2];
    for (size_t end = 0; end < 2; end++)
        culprit[end] = is_slow_to_all(context->judged, found, pair->ends[end], way->like);

    struct fbw_candidate *candidate = fbw_raise(context, NULL, "Copies from GPU %d to %d are slow",
                                                way->link->from, way->link->to);
    fbw_candidate_is_about(candidate, pair);
    candidate->symptom = way->over_pcie ? FBW_SLOW_PCIE_PAIR : FBW_SLOW_NVLINK_PAIR;
    if (culprit[0] != culprit[1]) {
        candidate->spared[culprit[0]] = true;
        fbw_say(candidate, ", like all of GPU %d's", pair->ends[culprit[1]]);
    }
    fbw_grade_slowness(context, candidate, &found[at].slowness);
    fbw_cite_text(candidate, "path", fbw_path_names[way->link->path]);
    fbw_cite(candidate, "nvlinks", way->link->nvlinks);
}

void fbw_rule_peer_slow(struct fbw_node_context *context)
{
    const struct fbw_judged_node *judged = context->judged;
    struct pair_slowness *found = fbw_alloc(judged->pair_count, sizeof *found);
    for (size_t i = 0; i < judged->pair_count; i++)
        found[i] = check_pair(context, &judged->pairs[i], check_against_peers);
    for (size_t i = 0; i < judged->pair_count; i++)
        if (found[i].slowness.worst)
            raise_slow_pair(context, found, i);
    free(found);
}
