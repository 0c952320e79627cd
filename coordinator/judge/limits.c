#include "coordinator/judge/limits.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/rates.h"

static const struct fbw_result *memory_result(const struct fbw_judged_gpu *card)
{
    for (size_t i = 0; i < card->gpu->results.count; i++)
        if (fbw_tests[card->gpu->results.items[i].test].family == FBW_FAMILY_MEMORY)
            return &card->gpu->results.items[i];
    return NULL;
}

static bool lacks_load(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    return context->node->suite == FBW_PASSIVE && card->gpu->results.count == 0;
}

static bool lacks_peers(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_result *result = memory_result(card);
    return result &&
           (double)fbw_result_series(&context->cohorts->groups, card->like, result)->count <
               context->thresholds->outlier_min_figures;
}

static bool lacks_reference(const struct fbw_node_context *context,
                            const struct fbw_judged_gpu *card)
{
    const struct fbw_result *result = memory_result(card);
    return result && isnan(fbw_reference(context, card, result).expected);
}

static bool lacks_past(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_past *past = &context->judged->member->past;
    double runs = 0;
    for (size_t i = 0; i < past->sighting_count; i++)
        runs += !past->sightings[i].had_finding &&
                fbw_same_text(past->sightings[i].uuid, card->gpu->uuid);
    return card->gpu->results.count > 0 && runs < context->thresholds->regression_min_runs;
}

static bool lacks_facts(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const bool *known = card->facts->known;
    (void)context;
    return memory_result(card) &&
           (isnan(fbw_pin_rate(card->facts)) || !known[FBW_FACT_SM_CLOCK_MHZ] ||
            !known[FBW_FACT_THROTTLE_REASONS] || (!card->c2c && !known[FBW_FACT_PCIE_WIDTH]));
}

static bool lacks_path(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const bool *known = card->facts->known;
    (void)context;
    return !card->c2c && known[FBW_FACT_PCIE_WIDTH] &&
           !(known[FBW_FACT_PCIE_PATH_WIDTH_MAX] && known[FBW_FACT_PCIE_PATH_GEN_MAX]);
}

static bool lacks_pairs(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_node *node = context->node;
    for (size_t i = 0; i < node->link_count; i++)
        if (node->links[i].from == card->gpu->index && node->links[i].results.count > 0)
            return false;
    return node->gpu_count > 1 && card->gpu->results.count > 0;
}

static bool lacks_heat(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    (void)context;
    return memory_result(card) && !fbw_results_find(&card->gpu->results, FBW_SUSTAINED_BANDWIDTH);
}

static const struct {
    bool (*concerns)(const struct fbw_node_context *context, const struct fbw_judged_gpu *card);
    const char *lack, *meaning;
} limit_table[] = {
    {lacks_load, "No load on", "only idle facts were read"},
    {lacks_peers, "Too few like GPUs for", "no comparison with peers"},
    {lacks_reference, "No reference for", "fleetbw baseline makes one"},
    {lacks_past, "Too few earlier runs of", "a regression would not show"},
    {lacks_facts, "Unknown clocks, link or pin rate on", "their rules were silent"},
    {lacks_path, "The PCIe path is hidden for", "links were compared only with peers'"},
    {lacks_pairs, "No peer copies from", "links between GPUs were not timed"},
    {lacks_heat, "No sustained load on", "heat may show only in the deep suite"},
};
_Static_assert(FBW_COUNT(limit_table) == FBW_LIMIT_COUNT, "a count for each limit");

void fbw_limits_count(const struct fbw_node_context *context, struct fbw_limits *limits)
{
    for (size_t i = 0; i < context->node->gpu_count; i++)
        for (size_t limit = 0; limit < FBW_LIMIT_COUNT; limit++)
            limits->gpus[limit] += limit_table[limit].concerns(context, &context->judged->cards[i]);
}

void fbw_limits_state(const struct fbw_limits *limits, struct fbw_report *report)
{
    if (report->gpu_count == 0)
        fbw_strings_add(&report->limits, "There was no GPU to judge.");
    for (size_t limit = 0; limit < FBW_LIMIT_COUNT; limit++)
        if (limits->gpus[limit])
            fbw_strings_take(&report->limits,
                             fbw_format("%s %zu GPU%s: %s.", limit_table[limit].lack,
                                        limits->gpus[limit], limits->gpus[limit] == 1 ? "" : "s",
                                        limit_table[limit].meaning));
    fbw_strings_add(&report->limits, "The network between nodes is not tested.");
}
