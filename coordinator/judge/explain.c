#include "coordinator/judge/explain.h"

#include <math.h>

#include "coordinator/judge/causes.h"
#include "coordinator/judge/rules.h"

/* A cause about the node reaches everything, one about a GPU also its pairs and what all
 * of the node's GPUs do at once, and one about a port also the all-reduces that cross it. */
static bool reaches(const struct fbw_candidate *cause, const struct fbw_candidate *candidate)
{
    if (cause->port)
        return candidate->crosses_nodes || fbw_same_text(cause->port, candidate->port);
    if (candidate->symptom & FBW_ANY_ALL_REDUCE ||
        (candidate->symptom == FBW_PAIR_FAILS && candidate->gpu_count == 0))
        return true;
    for (size_t i = 0; i < cause->gpu_count; i++)
        if (!fbw_candidate_involves(candidate, cause->gpus[i]))
            return false;
    return true;
}

/* In the fleet view a figure may be of another run than the cause. It is then explained only as far
 * as the card was held back at the time, which the fold has rounded to a percent. */
static bool held_back(const struct fbw_policy *policy, const struct fbw_gpu *gpu,
                      const struct fbw_candidate *slow)
{
    struct fbw_conditions then = slow->conditions;
    if (then.held_percent && !then.restraints && fbw_restraints(policy, &gpu->facts))
        return false;
    double held_share = fmax(fbw_held_share(&gpu->facts), (then.held_percent - 0.5) / 100);
    return fbw_restraint_explains(policy, held_share, slow->share);
}

static bool explains(const struct fbw_node_context *context, const struct fbw_candidate *cause,
                     const struct fbw_candidate *candidate)
{
    if (cause == candidate || candidate->stood_alone || !(cause->explains & candidate->symptom) ||
        !reaches(cause, candidate) ||
        (cause->severity == FBW_NOTE && candidate->severity != FBW_NOTE))
        return false;
    /* A few errors do not account for a port at half its rate. */
    if (candidate->port)
        return cause->severity >= candidate->severity;
    /* An all-reduce waits for its slowest GPU, by no rule that we could bound. */
    if (candidate->symptom & FBW_ANY_ALL_REDUCE)
        return true;
    /* A mild loss that heat accounts for must not go on to hide a grave one elsewhere. */
    const struct fbw_policy *policy = context->cohorts->policy;
    const struct fbw_candidate *root = cause->cause ? cause->cause : cause;
    if (fbw_rules[root->code].bounded && fbw_rules[candidate->code].on_rates)
        return held_back(policy, fbw_node_gpu(context->node, root->gpus[0]), candidate);
    /* A card that is slow in bursts is as slow under a long load, and no slower. */
    if (candidate->symptom == FBW_SLOW_SUSTAINED && !(cause->symptom & FBW_SLOW_SUSTAINED) &&
        fbw_rules[cause->code].on_rates)
        return fbw_restraint_explains(policy, cause->share, candidate->share);
    return true;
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
