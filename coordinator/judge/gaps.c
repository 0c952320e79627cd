#include "coordinator/judge/gaps.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/rates.h"

static const struct fbw_result *memory_result(const struct fbw_trial *trial,
                                              const struct fbw_card *card)
{
    for (size_t i = 0; i < card->gpu->results.count; i++)
        if (trial->census->families[card->gpu->results.items[i].test] == FBW_FAMILY_MEMORY)
            return &card->gpu->results.items[i];
    return NULL;
}

static bool lacks_load(const struct fbw_trial *trial, const struct fbw_card *card)
{
    return trial->node->suite == FBW_PASSIVE && card->gpu->results.count == 0;
}

static bool lacks_peers(const struct fbw_trial *trial, const struct fbw_card *card)
{
    const struct fbw_result *result = memory_result(trial, card);
    return result && (double)fbw_result_series(&trial->census->groups, card->like, result)->count <
                         trial->thresholds->outlier_min_figures;
}

static bool lacks_reference(const struct fbw_trial *trial, const struct fbw_card *card)
{
    const struct fbw_result *result = memory_result(trial, card);
    return result && isnan(fbw_reference(trial, card, result).expected);
}

static bool lacks_past(const struct fbw_trial *trial, const struct fbw_card *card)
{
    const struct fbw_past *past = &trial->machine->member->past;
    double runs = 0;
    for (size_t i = 0; i < past->sighting_count; i++)
        runs += !past->sightings[i].had_finding &&
                fbw_same_text(past->sightings[i].uuid, card->gpu->uuid);
    return card->gpu->results.count > 0 && runs < trial->thresholds->regression_min_runs;
}

static bool lacks_facts(const struct fbw_trial *trial, const struct fbw_card *card)
{
    const bool *known = card->facts->known;
    return memory_result(trial, card) &&
           (isnan(fbw_pin_rate(card->facts)) || !known[FBW_FACT_SM_CLOCK_MHZ] ||
            !known[FBW_FACT_THROTTLE_REASONS] || (!card->c2c && !known[FBW_FACT_PCIE_WIDTH]));
}

static bool lacks_path(const struct fbw_trial *trial, const struct fbw_card *card)
{
    const bool *known = card->facts->known;
    (void)trial;
    return !card->c2c && known[FBW_FACT_PCIE_WIDTH] &&
           !(known[FBW_FACT_PCIE_PATH_WIDTH_MAX] && known[FBW_FACT_PCIE_PATH_GEN_MAX]);
}

static bool lacks_pairs(const struct fbw_trial *trial, const struct fbw_card *card)
{
    const struct fbw_node *node = trial->node;
    for (size_t i = 0; i < node->link_count; i++)
        if (node->links[i].from == card->gpu->index && node->links[i].results.count > 0)
            return false;
    return node->gpu_count > 1 && card->gpu->results.count > 0;
}

static bool lacks_heat(const struct fbw_trial *trial, const struct fbw_card *card)
{
    return memory_result(trial, card) &&
           !fbw_results_find(&card->gpu->results, FBW_SUSTAINED_BANDWIDTH);
}

static const struct {
    bool (*concerns)(const struct fbw_trial *trial, const struct fbw_card *card);
    const char *lack, *meaning;
} gap_table[] = {
    {lacks_load, "No load on", "only idle facts were read"},
    {lacks_peers, "Too few like GPUs for", "no comparison with peers"},
    {lacks_reference, "No reference for", "fleetbw baseline makes one"},
    {lacks_past, "Too few earlier runs of", "a regression would not show"},
    {lacks_facts, "Unknown clocks, link or pin rate on", "their rules were silent"},
    {lacks_path, "The PCIe path is hidden for", "links were compared only with peers'"},
    {lacks_pairs, "No peer copies from", "links between GPUs were not timed"},
    {lacks_heat, "No sustained load on", "heat may show only in the deep suite"},
};
_Static_assert(FBW_COUNT(gap_table) == FBW_GAP_COUNT, "a count for each gap");

void fbw_count_gaps(const struct fbw_trial *trial, struct fbw_gaps *gaps)
{
    for (size_t i = 0; i < trial->node->gpu_count; i++)
        for (size_t gap = 0; gap < FBW_GAP_COUNT; gap++)
            gaps->gpus[gap] += gap_table[gap].concerns(trial, &trial->machine->cards[i]);
}

void fbw_state_gaps(const struct fbw_gaps *gaps, struct fbw_report *report)
{
    if (report->gpu_count == 0)
        fbw_strings_add(&report->limits, "There was no GPU to judge.");
    for (size_t gap = 0; gap < FBW_GAP_COUNT; gap++)
        if (gaps->gpus[gap])
            fbw_strings_take(&report->limits,
                             fbw_format("%s %zu GPU%s: %s.", gap_table[gap].lack, gaps->gpus[gap],
                                        gaps->gpus[gap] == 1 ? "" : "s", gap_table[gap].meaning));
    fbw_strings_add(&report->limits, "The network between nodes is not tested.");
}
