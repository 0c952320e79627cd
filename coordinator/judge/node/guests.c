#include "coordinator/judge/node/guests.h"

#include "common/memory.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/outliers.h"

bool fbw_is_usual_for_guest(const struct fbw_node_context *context,
                            const struct fbw_judged_gpu *card, double measured)
{
    return fbw_fact(&context->node->facts, FBW_FACT_VIRTUALIZED) == 1 &&
           measured >=
               fbw_host_link_rate(card->facts) * context->thresholds->guest_floor_percent / 100;
}

/* The GPUs of its own node whose figure is within half the loss of `expected`. */
static size_t count_agreeing_siblings(const struct fbw_node_context *context,
                                      const struct fbw_judged_gpu *card, enum fbw_test test,
                                      double expected)
{
    size_t count = 0;
    FBW_EACH (other, context->judged->cards, context->node->gpu_count)
        count += other->is_usable && other->linked == card->linked &&
                 fabs(fbw_figure(&other->gpu->results, test) / expected - 1) <=
                     context->thresholds->host_loss_percent / 200;
    return count;
}

static bool is_slow_both_ways(const struct fbw_node_context *context,
                              const struct fbw_judged_gpu *card)
{
    FBW_EACH (result, card->gpu->results.items, card->gpu->results.count)
        if (fbw_tests[result->test].family == FBW_FAMILY_HOST &&
            isnan(fbw_outlier(context->cohorts, card->linked, result, result->median).expected))
            return false;
    return true;
}

bool fbw_guests_are_steady(const struct fbw_node_context *context,
                           const struct fbw_judged_gpu *card, const struct fbw_result *result,
                           struct fbw_target target)
{
    const struct fbw_thresholds *t = context->thresholds;
    const struct fbw_like_group *series =
        fbw_result_series(&context->cohorts->groups, card->linked, result);
    double loss = t->host_loss_percent / 100;
    size_t slow = fbw_series_count_under(series, target.expected * (1 - loss));
    size_t agreeing = fbw_series_count_under(series, target.expected * (1 + loss / 2)) -
                      fbw_series_count_under(series, target.expected * (1 - loss / 2));
    size_t siblings = count_agreeing_siblings(context, card, result->test, target.expected);
    /* Many slow figures are a fault only if they agree too, as those with one cause would. */
    bool slow_agree = slow == 0 || series->values[0] >= series->values[slow - 1] * (1 - loss);
    if (!fbw_are_most(t, agreeing, series->count - (slow_agree ? slow : 1)))
        return false;
    /* The GPUs of one guest share a host, so they count as one witness against another guest. */
    if (siblings == 0)
        return (double)agreeing >= fmax(t->host_few_figures - 1,
                                        t->guest_steady_nodes * (double)context->node->gpu_count);
    return (double)agreeing >= t->host_few_figures - 1 || is_slow_both_ways(context, card);
}
