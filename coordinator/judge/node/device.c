/* Rules on what the tests inside a card show. */
#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

/* The result of a family with the highest reading, or NULL. */
static const struct fbw_result *best_of(const struct fbw_node_context *context,
                                        const struct fbw_judged_gpu *card, enum fbw_family family)
{
    const struct fbw_result *best = NULL;
    double highest = -1;
    for (size_t i = 0; i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        if (fbw_tests[result->test].family == family && fbw_reading(context, result) > highest) {
            best = result;
            highest = fbw_reading(context, result);
        }
    }
    return best;
}

/* The loss from which a figure is slow against its reference. Arithmetic has a wider margin than
 * among peers, because the reference card had other cooling and another library. */
static double reference_loss_percent(const struct fbw_node_context *context, enum fbw_test test)
{
    const struct fbw_thresholds *t = context->thresholds;
    return fmax(fmax(context->cohorts->test_thresholds[test], t->reference_loss_percent),
                fbw_tests[test].family == FBW_FAMILY_COMPUTE ? t->compute_loss_percent : 0);
}

/* Compares each result of a family with like GPUs and with its reference. */
static struct fbw_slowness compare_family(const struct fbw_node_context *context,
                                          const struct fbw_judged_gpu *card, enum fbw_family family)
{
    struct fbw_slowness slowness = {0};
    FBW_EACH (result, card->gpu->results.items, card->gpu->results.count) {
        if (fbw_tests[result->test].family != family)
            continue;
        double measured = fbw_reading(context, result);
        fbw_falls_short(context, &slowness, result, measured,
                        fbw_outlier(context->cohorts, card->like, result, measured));
        struct fbw_target reference = fbw_reference(context, card, result);
        if (fbw_under_by(measured, reference.expected,
                         reference_loss_percent(context, result->test)) &&
            !fbw_cap_explains(context, card, measured, reference.expected))
            fbw_falls_short(context, &slowness, result, measured, reference);
    }
    return slowness;
}

void fbw_rule_memory_slow(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness = compare_family(context, card, FBW_FAMILY_MEMORY);
    const struct fbw_result *best = best_of(context, card, FBW_FAMILY_MEMORY);
    double measured = fbw_reading(context, best);
    struct fbw_ceiling ceiling = fbw_memory_ceiling(context, card);
    if (fbw_under_share(measured, ceiling.floor_rate, 100) &&
        !fbw_cap_explains(context, card, measured, ceiling.target.expected))
        fbw_falls_short(context, &slowness, best, measured, ceiling.target);
    if (slowness.worst)
        fbw_grade_slowness(fbw_raise(context, card, "The memory is slow"), &slowness);
}

static double slowest_part(const struct fbw_result *map)
{
    struct fbw_result_detail parts = fbw_detail_of(map);
    return isnan(parts.min) && parts.value_count ? parts.values[fbw_slowest_part(&parts)]
                                                 : parts.min;
}

static void compare_maps(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                         struct fbw_slowness *slowness)
{
    for (size_t i = 0; i < card->gpu->results.count; i++) {
        const struct fbw_result *map = &card->gpu->results.items[i];
        if (fbw_tests[map->test].family == FBW_FAMILY_MAP &&
            fbw_under_by(slowest_part(map), map->median, context->thresholds->map_loss_percent))
            fbw_falls_short(context, slowness, map, slowest_part(map),
                            (struct fbw_target){map->median, .basis = FBW_OWN_MAP});
    }
}

/* A map's values are in the order of its parts, so the place of the least is that part's number. */
static struct fbw_candidate *raise_slow_part(struct fbw_node_context *context,
                                             const struct fbw_judged_gpu *card,
                                             const struct fbw_result *map)
{
    struct fbw_result_detail parts = fbw_detail_of(map);
    if (parts.value_count == 0)
        return fbw_raise(context, card, "One part of the card is slow");
    size_t slowest = fbw_slowest_part(&parts);
    bool is_region = map->test == FBW_MAP_MEMORY;
    struct fbw_candidate *candidate = fbw_raise(
        context, card, "One part of the card, %s %zu, is slow", is_region ? "GiB" : "SM", slowest);
    fbw_cite(candidate, is_region ? "region" : "sm", (double)slowest);
    return candidate;
}

void fbw_rule_pattern_slow(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness = compare_family(context, card, FBW_FAMILY_PATTERN);
    /* Among dozens of patterns, one stray figure is no evidence. */
    if ((double)slowness.test_count < context->thresholds->pattern_min_tests)
        slowness = (struct fbw_slowness){0};
    compare_maps(context, card, &slowness);
    if (!slowness.worst)
        return;
    struct fbw_candidate *candidate = slowness.target.basis == FBW_OWN_MAP
                                          ? raise_slow_part(context, card, slowness.worst)
                                          : fbw_raise(context, card, "Access patterns are slow");
    fbw_grade_slowness(candidate, &slowness);
}

void fbw_rule_compute_slow(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness = compare_family(context, card, FBW_FAMILY_COMPUTE);
    if (slowness.worst)
        fbw_grade_slowness(fbw_raise(context, card, "Arithmetic is slow"), &slowness);
}

void fbw_rule_sustained_slow(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness = compare_family(context, card, FBW_FAMILY_SUSTAINED);
    if (!slowness.worst)
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "The GPU is slow under a long load");
    fbw_grade_slowness(candidate, &slowness);
    fbw_cite_figure(candidate, &card->gpu->results, FBW_SUSTAINED_SM_CLOCK);
    fbw_cite_figure(candidate, &card->gpu->results, FBW_SUSTAINED_TEMPERATURE);
}
