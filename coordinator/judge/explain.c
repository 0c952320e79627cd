#include "coordinator/judge/explain.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/rules.h"

/* A cause about the node reaches everything, one about a GPU also its pairs. */
static bool reaches(const struct fbw_claim *cause, const struct fbw_claim *claim)
{
    for (size_t i = 0; i < cause->gpu_count; i++)
        if (!fbw_claim_involves(claim, cause->gpus[i]))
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

static bool explains(const struct fbw_trial *trial, const struct fbw_claim *cause,
                     const struct fbw_claim *claim)
{
    if (cause == claim || !(cause->explains & claim->symptom) || !reaches(cause, claim))
        return false;
    /* A mild loss that heat accounts for must not go on to hide a grave one elsewhere. */
    const struct fbw_claim *root = cause->cause ? cause->cause : cause;
    if (!fbw_rules[root->code].bounded || !fbw_rules[claim->code].on_rates)
        return true;
    const struct fbw_gpu *gpu = fbw_node_gpu(trial->node, root->gpus[0]);
    return !fbw_under_share(claim->share, lowest_ratio(&gpu->facts),
                            trial->thresholds->explained_floor_percent);
}

/* Claims stand in the order of the codes, so a symptom's fate is settled before it is tried as a
 * cause of others, and the first cause found is the most basic. */
void fbw_explain(struct fbw_trial *trial)
{
    if (!trial->claims)
        return;
    struct fbw_claim *end = trial->claims + trial->claim_count;
    for (struct fbw_claim *claim = trial->claims; claim < end; claim++)
        for (const struct fbw_claim *cause = trial->claims; !claim->cause && cause < end; cause++)
            if (explains(trial, cause, claim))
                claim->cause = cause->cause ? cause->cause : cause;
    for (struct fbw_claim *claim = trial->claims; claim < end; claim++)
        while (claim->cause && claim->cause->cause)
            claim->cause = claim->cause->cause;
}
