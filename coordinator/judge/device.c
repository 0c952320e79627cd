/* Rules on what the tests inside a card show, and on wrong data anywhere. */
#include <math.h>

#include "coordinator/judge/margin.h"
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

void fbw_rule_implausible_result(struct fbw_node_context *context,
                                 const struct fbw_judged_gpu *card)
{
    const struct fbw_result *best =
        card->implausible ? best_of(context, card, FBW_FAMILY_MEMORY) : NULL;
    if (!best)
        return;
    double pin_rate = fbw_pin_rate(card->facts);
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "%s gives %.0f GB/s, more than the %.0f that the pins can carry",
                  fbw_tests[best->test].name, best->median, pin_rate);
    candidate->share = pin_rate / best->median;
    fbw_cite_result(candidate, best);
    fbw_cite(candidate, "measured", best->median);
    fbw_cite(candidate, "pin_rate", pin_rate);
}

static struct fbw_candidate *raise_if_corrupt(struct fbw_node_context *context,
                                              const struct fbw_judged_gpu *card,
                                              const struct fbw_results *results)
{
    const struct fbw_result *worst = NULL;
    size_t tests = 0;
    for (size_t i = 0; i < results->count; i++) {
        const struct fbw_result *result = &results->items[i];
        tests += result->mismatches > 0;
        if (result->mismatches > (worst ? worst->mismatches : 0))
            worst = result;
    }
    double words = worst ? worst->mismatches : results->other_mismatches;
    if (words == 0)
        return NULL;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "%.0f word%s came back wrong in %s", words, words == 1 ? "" : "s",
                  worst ? fbw_tests[worst->test].name : "a test that this release does not know");
    if (tests > 1)
        fbw_say(candidate, ", the worst of %zu tests", tests);
    candidate->share = 1 / words;
    if (worst)
        fbw_cite_result(candidate, worst);
    fbw_cite(candidate, "mismatches", words);
    return candidate;
}

void fbw_rule_node_corruption(struct fbw_node_context *context)
{
    raise_if_corrupt(context, NULL, &context->node->results);
}

void fbw_rule_card_corruption(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    raise_if_corrupt(context, card, &card->gpu->results);
}

void fbw_rule_pair_corruption(struct fbw_node_context *context, const struct fbw_judged_pair *pair)
{
    for (size_t i = 0; i < pair->way_count; i++) {
        const struct fbw_link *link = pair->ways[i].link;
        struct fbw_candidate *candidate = raise_if_corrupt(context, NULL, &link->results);
        if (candidate) {
            fbw_candidate_is_about(candidate, pair);
            fbw_say(candidate, ", from GPU %d to %d", link->from, link->to);
        }
    }
}

/* Compares each result of a family with like GPUs and with its reference. */
static struct fbw_slowness compare_family(const struct fbw_node_context *context,
                                          const struct fbw_judged_gpu *card, enum fbw_family family,
                                          double loss_percent)
{
    struct fbw_slowness slowness = {0};
    for (size_t i = 0; i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        if (fbw_tests[result->test].family != family)
            continue;
        double measured = fbw_reading(context, result);
        if (!card->implausible)
            fbw_falls_short(&slowness, result, measured,
                            fbw_outlier(context, card->like, result, measured, loss_percent));
        struct fbw_target reference = fbw_reference(context, card, result);
        if (fbw_under_by(measured, reference.expected,
                         fmax(loss_percent, context->thresholds->reference_loss_percent)) &&
            !fbw_cap_explains(context, card, measured, reference.expected))
            fbw_falls_short(&slowness, result, measured, reference);
    }
    return slowness;
}

void fbw_rule_memory_slow(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness =
        compare_family(context, card, FBW_FAMILY_MEMORY, context->thresholds->memory_loss_percent);
    const struct fbw_result *best = best_of(context, card, FBW_FAMILY_MEMORY);
    double measured = fbw_reading(context, best);
    struct fbw_ceiling ceiling = fbw_memory_ceiling(context, card);
    if (fbw_under_share(measured, ceiling.floor_rate, 100) &&
        !fbw_cap_explains(context, card, measured, ceiling.target.expected))
        fbw_falls_short(&slowness, best, measured, ceiling.target);
    if (slowness.worst)
        fbw_grade_slowness(context, fbw_raise(context, card, "The memory is slow"), &slowness);
}

static double slowest_part(const struct fbw_result *map)
{
    double slowest = map->min;
    for (size_t i = 0; isnan(map->min) && i < map->value_count; i++)
        slowest = fmin(slowest, map->values[i]);
    return slowest;
}

static void compare_maps(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                         struct fbw_slowness *slowness)
{
    for (size_t i = 0; i < card->gpu->results.count; i++) {
        const struct fbw_result *map = &card->gpu->results.items[i];
        if (fbw_tests[map->test].family == FBW_FAMILY_MAP &&
            fbw_under_by(slowest_part(map), map->median, context->thresholds->map_loss_percent))
            fbw_falls_short(slowness, map, slowest_part(map),
                            (struct fbw_target){map->median, FBW_OWN_MAP, 0});
    }
}

void fbw_rule_pattern_slow(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness = compare_family(context, card, FBW_FAMILY_PATTERN,
                                                  context->thresholds->pattern_loss_percent);
    /* Among dozens of patterns, one stray figure is no evidence. */
    if ((double)slowness.test_count < context->thresholds->pattern_min_tests)
        slowness = (struct fbw_slowness){0};
    compare_maps(context, card, &slowness);
    if (!slowness.worst)
        return;
    bool in_map = slowness.target.basis == FBW_OWN_MAP;
    struct fbw_candidate *candidate = fbw_raise(
        context, card, "%s slow", in_map ? "One part of the card is" : "Access patterns are");
    fbw_grade_slowness(context, candidate, &slowness);
}

void fbw_rule_compute_slow(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness = compare_family(context, card, FBW_FAMILY_COMPUTE,
                                                  context->thresholds->compute_loss_percent);
    if (slowness.worst)
        fbw_grade_slowness(context, fbw_raise(context, card, "Arithmetic is slow"), &slowness);
}
