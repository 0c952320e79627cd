#include "coordinator/judge/explain.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/rules.h"

/* A cause about the node reaches everything, one about a GPU also its pairs. */
static bool reaches(const struct fbw_candidate *cause, const struct fbw_candidate *candidate)
{
    for (size_t i = 0; i < cause->gpu_count; i++)
        if (!fbw_candidate_involves(candidate, cause->gpus[i]))
            return false;
    return true;
}

static double lowest_ratio(const struct fbw_facts *facts)
{
    static const enum fbw_fact ratios[][2] = {
        {FBW_FACT_SM_CLOCK_MHZ, FBW_FACT_SM_CLOCK_MAX_MHZ},
        {FBW_FACT_MEMORY_CLOCK_MHZ, FBW_FACT_MEMORY_CLOCK_MAX_MHZ},
        {FBW_FACT_POWER_LIMIT_W, FBW_FACT_POWER_LIMIT_DEFAULT_W},
    };
    double lowest = 1;
    for (size_t i = 0; i < FBW_COUNT(ratios); i++)
        lowest = fmin(lowest, fbw_fact(facts, ratios[i][0]) / fbw_fact(facts, ratios[i][1]));
    return lowest;
}

static bool explains(const struct fbw_node_context *context, const struct fbw_candidate *cause,
                     const struct fbw_candidate *candidate)
{
    if (cause == candidate || !(cause->explains & candidate->symptom) || !reaches(cause, candidate))
        return false;
    /* A mild loss that heat accounts for must not go on to hide a grave one elsewhere. */
    const struct fbw_candidate *root = cause->cause ? cause->cause : cause;
    if (!fbw_rules[root->code].bounded || !fbw_rules[candidate->code].on_rates)
        return true;
    const struct fbw_gpu *gpu = fbw_node_gpu(context->node, root->gpus[0]);
    return !fbw_under_share(candidate->share, lowest_ratio(&gpu->facts),
                            context->thresholds->explained_floor_percent);
}

/* Candidates stand in the order of the codes, so a symptom's fate is settled before it is tried as
 * a cause of others, and the first cause found is the most basic. */
void fbw_explain(struct fbw_node_context *context)
{
    if (!context->candidates)
        return;
    struct fbw_candidate *end = context->candidates + context->candidate_count;
    for (struct fbw_candidate *candidate = context->candidates; candidate < end; candidate++)
        for (const struct fbw_candidate *cause = context->candidates;
             !candidate->cause && cause < end; cause++)
            if (explains(context, cause, candidate))
                candidate->cause = cause->cause ? cause->cause : cause;
    for (struct fbw_candidate *candidate = context->candidates; candidate < end; candidate++)
        while (candidate->cause && candidate->cause->cause)
            candidate->cause = candidate->cause->cause;
}
