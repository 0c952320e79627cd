#include "coordinator/judge/outliers.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"

/* Each gap costs a median, so a policy with no loss at all must not make every step a gap. */
static const double least_gap_percent = 0.1;

bool fbw_are_most(const struct fbw_thresholds *thresholds, size_t count, size_t others)
{
    return (double)count >= thresholds->most_min_others &&
           100.0 * (double)count >= thresholds->most_percent * (double)others;
}

bool fbw_most_ports(const struct fbw_thresholds *thresholds, size_t count, size_t others)
{
    return (others == 1 && count == 1) || fbw_are_most(thresholds, count, others);
}

/* The highest figure that lies under a spread by the loss and by enough robust deviations. */
static double bar_under(const struct fbw_thresholds *t, const struct fbw_spread *spread,
                        double loss_percent)
{
    return fmin(spread->median * (1 - loss_percent / 100),
                spread->median - t->outlier_deviations * spread->deviation);
}

/* Tries a split into the `slower` lowest figures and the rest. The split that flags most is kept.
 */
static void try_gap(const struct fbw_thresholds *t, struct fbw_like_group *series, size_t slower,
                    double loss_percent)
{
    double count = (double)series->count, faster = count - (double)slower;
    double under = series->values[slower - 1], over = series->values[slower];
    bool is_small = count < t->gap_small_cohort;
    double gap_factor = (is_small ? t->gap_small_percent : t->gap_percent) / 100;
    if (!fbw_under_by(under, over, fmax(loss_percent * gap_factor, least_gap_percent)) ||
        (double)slower < fmax(t->gap_slower_min, count * t->gap_slower_percent / 100) ||
        faster < count * t->gap_faster_percent / 100)
        return;
    bool is_wide = fbw_under_by(under, over, loss_percent * t->gap_wide_factor);
    double range = series->values[series->count - 1] - over;
    if (faster < (is_wide ? t->gap_wide_faster_min : t->gap_faster_min) ||
        (is_small && over - under < t->gap_range_factor * range))
        return;

    struct fbw_spread spread = fbw_spread_of(series->values + slower, series->count - slower);
    double bar = fmin(under, bar_under(t, &spread, loss_percent));
    if (bar > series->gap.bar)
        series->gap = (struct fbw_gap){false, bar, over, spread.median, spread.count};
}

static const struct fbw_gap *gap_of(const struct fbw_thresholds *t, struct fbw_like_group *series,
                                    double loss_percent)
{
    if ((double)series->count < t->outlier_min_figures)
        return &series->gap;
    for (size_t slower = 1; !series->gap.was_sought && slower < series->count; slower++)
        try_gap(t, series, slower, loss_percent);
    series->gap.was_sought = true;
    return &series->gap;
}

static bool is_within(double measured, double bar)
{
    return measured <= bar * (1 + FBW_ROUNDING);
}

static struct fbw_target against_spread(const struct fbw_thresholds *t,
                                        const struct fbw_spread *peers, bool is_host_copy,
                                        double measured, double loss_percent)
{
    if ((double)peers->count < t->outlier_min_figures)
        return FBW_NO_TARGET;
    /* Healthy host copies spread widely: a few of them say little about their deviation, and their
     * upper quartile lies far above the slowest. */
    if (is_host_copy && (double)peers->count < t->host_few_figures)
        loss_percent *= t->host_few_factor;
    double median_bar = bar_under(t, peers, loss_percent);
    double quartile_bar = is_host_copy ? median_bar
                                       : peers->upper_quartile *
                                             (1 - t->outlier_quartile_factor * loss_percent / 100);

    /* The bar that a falling figure crosses first sets the expectation, also once it is under both.
     * Otherwise a figure could earn a milder verdict by getting worse. */
    struct fbw_target target = {peers->median, FBW_PEER_MEDIAN, .count = peers->count};
    if (quartile_bar > median_bar)
        target =
            (struct fbw_target){peers->upper_quartile, FBW_PEER_QUARTILE, .count = peers->count};
    bool is_under = is_within(measured, fmax(median_bar, quartile_bar));
    return is_under && measured < target.expected ? target : FBW_NO_TARGET;
}

struct fbw_target fbw_outlier(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                              const struct fbw_result *result, double measured)
{
    struct fbw_like_group *series = fbw_result_series(&cohorts->groups, group, result);
    const struct fbw_gap *gap =
        gap_of(&cohorts->policy->thresholds, series, cohorts->test_thresholds[result->test]);
    struct fbw_target target = against_spread(&cohorts->policy->thresholds, &series->spread,
                                              fbw_tests[result->test].family == FBW_FAMILY_HOST,
                                              measured, cohorts->test_thresholds[result->test]);
    if (gap->faster_count && is_within(measured, gap->bar) && !(target.expected >= gap->upper_edge))
        return (struct fbw_target){gap->faster_median, FBW_FASTER_GROUP,
                                   .count = gap->faster_count};
    return target;
}

bool fbw_slot_is_known(struct fbw_cohorts *cohorts, const struct fbw_like_group *slot,
                       const struct fbw_result *result)
{
    return slot && (double)fbw_result_series(&cohorts->groups, slot, result)->count >=
                       cohorts->policy->thresholds.slot_min_nodes;
}

/* Whether most of the series' figures, apart from `own`, are under `limit`. */
static bool are_most_under(const struct fbw_thresholds *t, const struct fbw_like_group *series,
                           double own, double limit)
{
    size_t under = fbw_series_count_under(series, limit);
    return fbw_are_most(t, under - (under > 0 && own < limit), series->count - 1);
}

struct fbw_target fbw_outlier_for_slot(struct fbw_cohorts *cohorts,
                                       const struct fbw_like_group *group,
                                       const struct fbw_like_group *slot,
                                       const struct fbw_result *result, double measured)
{
    const struct fbw_thresholds *t = &cohorts->policy->thresholds;
    struct fbw_target target = fbw_outlier(cohorts, group, result, measured);
    if (!fbw_slot_is_known(cohorts, slot, result))
        return target;

    const struct fbw_like_group *series = fbw_result_series(&cohorts->groups, slot, result);
    double loss = cohorts->test_thresholds[result->test] / 100;
    if (isnan(target.expected)) {
        /* A slot that is faster on most nodes is a cohort of its own. */
        bool is_faster =
            fbw_peer_median(cohorts, group, result) < series->spread.median * (1 - loss / 2);
        return is_faster ? fbw_outlier(cohorts, slot, result, measured) : target;
    }
    if (are_most_under(t, series, result->median, measured / (1 - loss) * (1 - FBW_ROUNDING)))
        return FBW_NO_TARGET;
    /* So is one that is slower on most. */
    if (are_most_under(t, series, result->median, target.expected * (1 - loss / 2)))
        return fbw_outlier(cohorts, slot, result, measured);
    return target;
}

double fbw_peer_median(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                       const struct fbw_result *result)
{
    const struct fbw_spread *peers = &fbw_result_series(&cohorts->groups, group, result)->spread;
    return (double)peers->count >= cohorts->policy->thresholds.outlier_min_figures ? peers->median
                                                                                   : NAN;
}

double fbw_usual_for_slot(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                          const struct fbw_like_group *slot, const struct fbw_result *result)
{
    return fbw_peer_median(cohorts, fbw_slot_is_known(cohorts, slot, result) ? slot : group,
                           result);
}
