#include "coordinator/fold/mended.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/fold/observation.h"
#include "coordinator/judge/causes.h"

static const double healthy_share = 0.98;

struct judged_card {
    const struct fbw_policy *policy;
    const struct fbw_gpu_report *judged;
    const struct fbw_subject_past *past;
    unsigned restraints; /* Those that still hold it back. */
};

/* NAN if nothing says. A cohort of one or two is little more than the card itself. */
static double healthy_figure(const struct judged_card *card, enum fbw_test test)
{
    const struct fbw_cohort *cohort = card->judged->cohort;
    const struct fbw_level *level = fbw_level_of(card->past, test);
    double figure = fbw_figure(&card->judged->expected, test);
    if (cohort && cohort->figures[test].count > 2)
        figure = fmax(figure, cohort->figures[test].upper_quartile);
    return level ? fmax(figure, fmaxf(level->earliest, level->recent)) : figure;
}

static bool was_explained(const struct fbw_result *result, const void *context)
{
    const struct judged_card *card = context;
    if (!(result->conditions.restraints & ~card->restraints) || fbw_test_is_of_slot(result->test) ||
        fbw_tests[result->test].family == FBW_FAMILY_MAP)
        return false;
    double share = result->median / healthy_figure(card, result->test);
    if (isnan(share) || fbw_tests[result->test].family == FBW_UNJUDGED)
        return true;
    return share < healthy_share &&
           fbw_restraint_explains(card->policy, result->conditions.held_percent / 100.0, share);
}

static bool was_ever_held_back(const struct fbw_gpu *gpu)
{
    FBW_EACH (result, gpu->results.items, gpu->results.count)
        if (result->conditions.restraints)
            return true;
    return false;
}

static bool is_memory_rate_explained(const struct judged_card *card, const struct fbw_gpu *gpu)
{
    FBW_EACH (result, gpu->results.items, gpu->results.count)
        if (fbw_tests[result->test].family == FBW_FAMILY_MEMORY && !isnan(result->median) &&
            was_explained(result, card))
            return true;
    return false;
}

static bool drop_from_card(struct fbw_member *member, struct fbw_gpu *gpu,
                           const struct fbw_gpu_report *judged, const struct fbw_policy *policy)
{
    struct fbw_subject subject = fbw_subject_of_gpu(member->node->host, gpu);
    const struct judged_card card = {policy, judged, fbw_past_of(&member->past, &subject),
                                     fbw_restraints(policy, &gpu->facts)};
    fbw_subject_clear(&subject);
    if (is_memory_rate_explained(&card, gpu))
        *FBW_APPEND(member->doubts, member->doubt_count) =
            (struct fbw_doubt){gpu->index, FBW_DOUBT_OF_MENDED_CAUSE, member->visited_at};
    return fbw_drop_figures(&gpu->results, was_explained, &card) > 0;
}

bool fbw_drop_mended_rates(struct fbw_fleet *fleet, const struct fbw_report *report,
                           const struct fbw_policy *policy)
{
    bool dropped = false;
    FBW_EACH (judged, report->nodes, report->node_count) {
        struct fbw_member *member = &fleet->members[judged->member - fleet->members];
        for (size_t i = 0; i < member->node->gpu_count; i++)
            if (was_ever_held_back(&member->node->gpus[i]))
                dropped |= drop_from_card(member, &member->node->gpus[i], &judged->gpus[i], policy);
    }
    return dropped;
}
