#include "coordinator/fold/mended.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/fold/observation.h"
#include "coordinator/judge/causes.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/settings.h"

static const double healthy_share = 0.98;
static const double ecc_share = 0.875; /* Where ECC is kept in the memory, it takes an eighth. */

struct judged_card {
    const struct fbw_policy *policy;
    const struct fbw_gpu_report *judged;
    const struct fbw_subject_past *past;
    struct fbw_conditions now;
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

static bool has_other_ecc(const struct fbw_conditions *then, const struct fbw_conditions *now)
{
    return then->ecc && now->ecc && then->ecc != now->ecc;
}

static bool was_memory_mended(const struct judged_card *card, const struct fbw_result *result)
{
    enum fbw_family family = fbw_tests[result->test].family;
    int then = result->conditions.memory_percent, now = card->now.memory_percent;
    return (family == FBW_FAMILY_PATTERN || family == FBW_FAMILY_SUSTAINED) && then && then < now &&
           fbw_under_by(
               then, now,
               fbw_policy_threshold(fbw_policy_or_defaults(card->policy), FBW_MEMORY_READ));
}

/* The share of the rate that the mended causes left; NAN if none was mended. */
static double share_left(const struct judged_card *card, const struct fbw_result *result)
{
    const struct fbw_conditions *then = &result->conditions;
    double share = NAN;
    if (fbw_test_is_of_slot(result->test) || fbw_tests[result->test].family == FBW_FAMILY_MAP)
        return NAN;
    if (then->restraints & ~card->now.restraints)
        share = then->held_percent / 100.0;
    if (was_memory_mended(card, result))
        share = fmin(share, (double)then->memory_percent / card->now.memory_percent);
    return has_other_ecc(then, &card->now) ? fmin(share, ecc_share) : share;
}

static bool was_explained(const struct fbw_result *result, const void *context)
{
    const struct judged_card *card = context;
    double left = share_left(card, result);
    if (isnan(left))
        return false;
    double share = result->median / healthy_figure(card, result->test);
    if (isnan(share) || fbw_tests[result->test].family == FBW_UNJUDGED)
        return true;
    /* Even a healthy figure belongs to the cohort of the other mode. */
    return (share < healthy_share || has_other_ecc(&result->conditions, &card->now)) &&
           fbw_restraint_explains(card->policy, left, share);
}

static bool has_mended_cause(const struct judged_card *card, const struct fbw_gpu *gpu)
{
    FBW_EACH (result, gpu->results.items, gpu->results.count)
        if (!isnan(share_left(card, result)))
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
    struct judged_card card = {policy, judged,
                               .now = fbw_conditions_of_gpu(policy, member->node, gpu)};
    if (!has_mended_cause(&card, gpu))
        return false;
    struct fbw_subject subject = fbw_subject_of_gpu(member->node->host, gpu);
    card.past = fbw_past_of(&member->past, &subject);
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
            dropped |= drop_from_card(member, &member->node->gpus[i], &judged->gpus[i], policy);
    }
    return dropped;
}
