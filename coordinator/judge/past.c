/* Rules that look back: at earlier runs, and at the first reading of a retest. */
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

/* In the fleet view a result may be older than some sightings, and be one of them. */
static bool is_before(const struct fbw_sighting *sighting, const struct fbw_result *seen,
                      const struct fbw_result *result)
{
    return !result->measured_at || sighting->measured_at < result->measured_at ||
           (sighting->measured_at == result->measured_at && seen->median != result->median);
}

/* The card's earlier figure that is fit to compare with `result`, or NAN. A card that has moved
 * takes its memory along, but not its host link. */
static double earlier_figure(const struct fbw_node_context *context,
                             const struct fbw_sighting *sighting, const struct fbw_result *result)
{
    const struct fbw_result *earlier = fbw_results_find(&sighting->results, result->test);
    if (!earlier || sighting->had_finding || earlier->buffer_mib != result->buffer_mib ||
        earlier->revision != result->revision || !is_before(sighting, earlier, result) ||
        (fbw_tests[result->test].family == FBW_FAMILY_HOST &&
         !fbw_same_text(sighting->host, context->node->host)))
        return NAN;
    return earlier->median;
}

static struct fbw_target own_past(const struct fbw_node_context *context,
                                  const struct fbw_judged_gpu *card,
                                  const struct fbw_result *result)
{
    const struct fbw_past *past = &context->judged->member->past;
    double *figures = fbw_alloc(past->sighting_count, sizeof *figures);
    size_t count = 0;
    for (size_t i = 0; i < past->sighting_count; i++) {
        if (!fbw_same_text(past->sightings[i].uuid, card->gpu->uuid))
            continue;
        figures[count] = earlier_figure(context, &past->sightings[i], result);
        count += !isnan(figures[count]);
    }
    double median = fbw_median(figures, count);
    free(figures);
    return (struct fbw_target){(double)count >= context->thresholds->regression_min_runs ? median
                                                                                         : NAN,
                               FBW_OWN_PAST, count};
}

/* A candidate for each family, since different causes explain them. */
static void raise_if_regressed(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                               enum fbw_family family, enum fbw_symptom symptom,
                               double loss_percent)
{
    struct fbw_slowness slowness = {0};
    for (size_t i = 0; i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        if (fbw_tests[result->test].family != family)
            continue;
        double measured = fbw_reading(context, result);
        struct fbw_target past = own_past(context, card, result);
        if (fbw_under_by(measured, past.expected, loss_percent) &&
            (family == FBW_FAMILY_HOST ||
             !fbw_cap_explains(context, card, measured, past.expected)))
            fbw_falls_short(&slowness, result, measured, past);
    }
    if (!slowness.worst)
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "The GPU is slower than it was");
    candidate->symptom = symptom;
    fbw_describe_slowness(candidate, &slowness);
}

void fbw_rule_regression(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_thresholds *t = context->thresholds;
    if (!card->gpu->uuid || context->judged->member->past.sighting_count == 0)
        return;
    raise_if_regressed(context, card, FBW_FAMILY_MEMORY, FBW_SLOW_MEMORY, t->memory_loss_percent);
    raise_if_regressed(context, card, FBW_FAMILY_COMPUTE, FBW_SLOW_COMPUTE,
                       t->compute_loss_percent);
    raise_if_regressed(context, card, FBW_FAMILY_HOST, FBW_SLOW_HOST_LINK, t->host_loss_percent);
}

static bool any_retested(const struct fbw_results *results)
{
    for (size_t i = 0; i < results->count; i++)
        if (!isnan(results->items[i].first))
            return true;
    return false;
}

static bool was_retested(const struct fbw_node *node)
{
    bool retested = false;
    for (size_t i = 0; i < node->gpu_count && !retested; i++)
        retested = any_retested(&node->gpus[i].results);
    for (size_t i = 0; i < node->link_count && !retested; i++)
        retested = any_retested(&node->links[i].results);
    return retested;
}

static bool still_stands(const struct fbw_node_context *context, const struct fbw_candidate *first)
{
    for (size_t i = 0; i < context->candidate_count; i++) {
        const struct fbw_candidate *candidate = &context->candidates[i];
        if (candidate->code == first->code && candidate->gpus[0] == first->gpus[0] &&
            candidate->gpus[1] == first->gpus[1])
            return true;
    }
    return false;
}

/* Tries the rules on rates again, with the readings that a retest replaced. */
void fbw_rule_recovered(struct fbw_node_context *context)
{
    if (!was_retested(context->node))
        return;
    struct fbw_node_context before = *context;
    before.first_readings = true;
    before.candidates = NULL;
    before.candidate_count = 0;
    for (enum fbw_code code = 0; code < FBW_CODE_COUNT; code++)
        if (fbw_rules[code].on_rates)
            fbw_apply_rule(&before, code);

    FBW_EACH (first, before.candidates, before.candidate_count) {
        if (still_stands(context, first))
            continue;
        struct fbw_candidate *candidate =
            fbw_raise(context, NULL, "A second reading was normal; at first: %s", first->summary);
        candidate->gpu_count = first->gpu_count;
        for (size_t end = 0; end < 2; end++) {
            candidate->gpus[end] = first->gpus[end];
            candidate->spared[end] = first->spared[end];
        }
        candidate->share = first->share;
        fbw_cite_text(candidate, "suspected", fbw_code_names[first->code]);
        json_object_update(candidate->evidence, first->evidence);
    }
    fbw_node_context_clear(&before);
}

void fbw_rule_card_swapped(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_past *past = &context->judged->member->past;
    const struct fbw_gpu *gpu = card->gpu;
    const struct fbw_sighting *last = NULL;
    for (size_t i = past->sighting_count; gpu->pci_bus_id && !last && i-- > 0;)
        if (fbw_same_text(past->sightings[i].pci_bus_id, gpu->pci_bus_id) &&
            fbw_same_text(past->sightings[i].host, context->node->host))
            last = &past->sightings[i];
    if (!last || !last->uuid || !gpu->uuid || fbw_same_text(last->uuid, gpu->uuid))
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "Slot %.60s holds %.60s in place of %.60s", gpu->pci_bus_id,
                  gpu->uuid, last->uuid);
    fbw_cite_text(candidate, "uuid", gpu->uuid);
    fbw_cite_text(candidate, "previous_uuid", last->uuid);
    fbw_json_put(candidate->evidence, "previous_seen_at", fbw_json_time(last->measured_at));
}
