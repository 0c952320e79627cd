/* Rules on results that cannot be right: wrong data, and rates that no hardware can carry. */
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/node/slow_pairs.h"
#include "coordinator/judge/rules.h"

static struct fbw_candidate *raise_excess(struct fbw_node_context *context,
                                          const struct fbw_judged_gpu *card,
                                          struct fbw_excess excess)
{
    const struct fbw_result *result = excess.result;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "%s gives %.0f GB/s, more than the %.0f that the %s can carry",
                  fbw_tests[result->test].name, result->median, excess.capacity,
                  excess.over_link ? "link" : "pins");
    candidate->share = excess.capacity / result->median;
    fbw_cite_result(candidate, result);
    fbw_cite(candidate, "measured", result->median);
    fbw_cite(candidate, excess.over_link ? "link_rate" : "pin_rate", excess.capacity);
    if (excess.over_link)
        candidate->action = "Measure again. If it recurs, the driver misreports the link or the "
                            "GPU's timer is wrong: compare with nvidia-smi -q.";
    return candidate;
}

void fbw_rule_implausible_gpu(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (!card->implausible)
        return;
    struct fbw_excess excess = fbw_gpu_excess(context->cohorts->policy, card->gpu);
    raise_excess(context, card, excess)->doubts_gpus = !excess.over_link;
}

void fbw_rule_implausible_pair(struct fbw_node_context *context, const struct fbw_judged_pair *pair)
{
    for (size_t i = 0; pair->implausible && i < pair->direction_count; i++) {
        const struct fbw_link *link = pair->directions[i].link;
        struct fbw_excess excess = fbw_link_excess(context->cohorts->policy, context->node, link);
        if (!excess.result)
            continue;
        struct fbw_candidate *candidate = raise_excess(context, NULL, excess);
        fbw_candidate_is_about(candidate, pair);
        fbw_say(candidate, ", from GPU %d to %d", link->from, link->to);
    }
}

static struct fbw_candidate *raise_if_corrupt(struct fbw_node_context *context,
                                              const struct fbw_judged_gpu *card,
                                              const struct fbw_results *results)
{
    const struct fbw_result *worst = NULL, *placed = NULL; /* The latter knows where. */
    size_t tests = 0;
    for (size_t i = 0; i < results->count; i++) {
        const struct fbw_result *result = &results->items[i];
        if (fbw_tests[result->test].family == FBW_FAMILY_COLLECTIVE)
            continue;
        tests += result->mismatches > 0;
        if (result->mismatches > (worst ? worst->mismatches : 0))
            worst = result;
        if (fbw_detail_of(result).wrong_at &&
            result->mismatches > (placed ? placed->mismatches : 0))
            placed = result;
    }
    double words = worst ? worst->mismatches : results->other_mismatches;
    if (words == 0)
        return NULL;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "%s came back wrong in %s", fbw_count(words, "word").text,
                  worst ? fbw_tests[worst->test].name : "a test that this release does not know");
    char *places = placed ? fbw_result_describe_wrong(placed) : NULL;
    if (places && placed == worst)
        fbw_say(candidate, ", at %s", places);
    if (tests > 1)
        fbw_say(candidate, ", the worst of %zu tests", tests);
    if (places && placed != worst)
        fbw_say(candidate, "; %s was wrong at %s", fbw_tests[placed->test].name, places);
    fbw_cite_text(candidate, "wrong_at", places);
    free(places);
    candidate->share = 1 / words;
    candidate->explains = FBW_WRONG_SUMS;
    if (worst)
        fbw_cite_result(candidate, worst);
    if (results->mismatches_at)
        candidate->measured_at = results->mismatches_at;
    fbw_cite(candidate, "mismatches", words);
    return candidate;
}

void fbw_rule_node_corruption(struct fbw_node_context *context)
{
    struct fbw_candidate *candidate = raise_if_corrupt(context, NULL, &context->node->results);
    if (candidate)
        candidate->action = "Drain the node now and distrust its recent jobs; test its DIMMs and "
                            "read the BMC's log.";
    else
        fbw_raise_if_sums_are_wrong(context);
}

void fbw_rule_card_corruption(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    raise_if_corrupt(context, card, &card->gpu->results);
}

static bool has_wrong_data(const struct fbw_link *link)
{
    return fbw_has_wrong_data(&link->results);
}

void fbw_rule_pair_corruption(struct fbw_node_context *context, const struct fbw_judged_pair *pair)
{
    const struct fbw_facts *facts = &context->node->facts;
    for (size_t i = 0; i < pair->direction_count; i++) {
        const struct fbw_link *link = pair->directions[i].link;
        struct fbw_candidate *candidate = raise_if_corrupt(context, NULL, &link->results);
        if (!candidate)
            continue;
        fbw_candidate_is_about_fault(context, candidate, pair, has_wrong_data);
        fbw_say(candidate, ", from GPU %d to %d", link->from, link->to);
        fbw_cite_text(candidate, "path", fbw_path_names[link->path]);
        fbw_cite_fact(candidate, facts, FBW_FACT_IOMMU);
        if (pair->directions[i].over_pcie && link->direct != 0 &&
            fbw_same_text(fbw_fact_text(facts, FBW_FACT_IOMMU), "translating"))
            candidate->action =
                "Drain the node and distrust its jobs that used several GPUs. A "
                "translating IOMMU corrupts peer copies: boot with iommu=pt, measure "
                "again, and end this with fleetbw resolve.";
    }
}
