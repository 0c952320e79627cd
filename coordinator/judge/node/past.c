/* Rules that compare the node, its GPUs and their pairs with their own earlier runs. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/node/guests.h"
#include "coordinator/judge/node/slow_pairs.h"
#include "coordinator/judge/rules.h"

/* Each family gets a candidate of its own, since different causes explain them. */
static const struct {
    enum fbw_family family;
    enum fbw_symptom symptom;
} gpu_families[] = {
    {FBW_FAMILY_MEMORY, FBW_SLOW_MEMORY},   {FBW_FAMILY_PATTERN, FBW_SLOW_PATTERNS},
    {FBW_FAMILY_COMPUTE, FBW_SLOW_COMPUTE}, {FBW_FAMILY_SUSTAINED, FBW_SLOW_SUSTAINED},
    {FBW_FAMILY_HOST, FBW_SLOW_HOST_LINK},
};

static void raise_if_regressed(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                               const struct fbw_subject_past *past, enum fbw_family family,
                               enum fbw_symptom symptom)
{
    struct fbw_slowness slowness = {0};
    FBW_EACH (result, card->gpu->results.items, card->gpu->results.count) {
        if (fbw_tests[result->test].family != family)
            continue;
        double measured = fbw_reading(context, result);
        struct fbw_target target = fbw_against_past(context->cohorts, past, result->test, measured);
        if (family == FBW_FAMILY_HOST ? !fbw_is_usual_for_guest(context, card, measured)
                                      : !fbw_cap_explains(context, card, measured, target.expected))
            fbw_falls_short(context, &slowness, result, measured, target);
    }
    if (!slowness.worst || (family == FBW_FAMILY_PATTERN &&
                            (double)slowness.test_count < context->thresholds->pattern_min_tests))
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "The GPU is slower than it was");
    candidate->symptom = symptom;
    fbw_describe_slowness(candidate, &slowness);
}

void fbw_rule_gpu_regression(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_subject_past *past =
        fbw_find_past(context, fbw_subject_of_gpu(context->node->host, card->gpu));
    for (size_t i = 0; past && i < FBW_COUNT(gpu_families); i++)
        raise_if_regressed(context, card, past, gpu_families[i].family, gpu_families[i].symptom);
}

static void check_against_past(const struct fbw_node_context *context,
                               const struct fbw_judged_pair *pair,
                               const struct fbw_judged_link *direction,
                               const struct fbw_result *result, struct fbw_slowness *slowness)
{
    double measured = fbw_reading(context, result);
    /* A copy that is staged through a guest's host varies as its host copies do. */
    if (direction->link->direct == 0 && fbw_fact(&context->node->facts, FBW_FACT_VIRTUALIZED) == 1)
        return;
    fbw_falls_short(context, slowness, result, measured,
                    fbw_against_past(context->cohorts, pair->past, result->test, measured));
}

static void raise_regressed_pairs(struct fbw_node_context *context)
{
    const struct fbw_judged_node *judged = context->judged;
    struct fbw_pair_check *checks = fbw_alloc(judged->pair_count, sizeof *checks);
    for (size_t i = 0; i < judged->pair_count; i++)
        checks[i] = fbw_check_pair(context, &judged->pairs[i], check_against_past);
    fbw_blame_pairs(context, checks);
    for (size_t i = 0; i < judged->pair_count; i++)
        if (checks[i].slowness.worst)
            fbw_describe_slowness(fbw_raise_for_pair(context, &judged->pairs[i], &checks[i],
                                                     "are slower than they were"),
                                  &checks[i].slowness);
    free(checks);
}

static void raise_regressed_host_memory(struct fbw_node_context *context)
{
    const struct fbw_node *node = context->node;
    const struct fbw_subject_past *past = fbw_find_past(context, fbw_subject_of_node(node->host));
    struct fbw_slowness slowness = {0};
    FBW_EACH (result, node->results.items, node->results.count) {
        double measured = fbw_reading(context, result);
        if (fbw_tests[result->test].family == FBW_FAMILY_HOST_MEMORY &&
            fbw_was_alone(context->judged, result))
            fbw_falls_short(context, &slowness, result, measured,
                            fbw_against_past(context->cohorts, past, result->test, measured));
    }
    if (!slowness.worst)
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "The host's memory is slower than it was");
    candidate->symptom = FBW_SLOW_HOST_MEMORY;
    fbw_describe_slowness(candidate, &slowness);
}

void fbw_rule_node_regression(struct fbw_node_context *context)
{
    if (context->judged->member->past.subject_count == 0)
        return;
    raise_regressed_pairs(context);
    fbw_raise_if_all_reduce_regressed(context);
    if (fbw_fact(&context->node->facts, FBW_FACT_VIRTUALIZED) != 1)
        raise_regressed_host_memory(context);
}

void fbw_rule_card_swapped(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_gpu *gpu = card->gpu;
    const struct fbw_slot *last = fbw_past_slot(context, card);
    if (context->judged->member->clash || !last || !last->uuid || !gpu->uuid ||
        fbw_same_text(last->uuid, gpu->uuid))
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "Slot %.60s holds %.60s in place of %.60s", gpu->pci_bus_id,
                  gpu->uuid, last->uuid);
    fbw_cite_text(candidate, "uuid", gpu->uuid);
    fbw_cite_text(candidate, "previous_uuid", last->uuid);
    fbw_cite_text(candidate, "previous_serial", last->serial);
    fbw_json_put(candidate->evidence, "previous_seen_at", fbw_json_time(last->seen_at));
}
