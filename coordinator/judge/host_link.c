/* Rules on the link between a GPU and its host. */
#include <math.h>
#include <string.h>

#include "coordinator/judge/causes.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

/* Width and generation are judged alike. */
struct dimension {
    enum fbw_fact loaded, card_max, path_max;
    const char *prefix;
};

static const struct fbw_result *result_of(const struct fbw_card *card, enum fbw_test test)
{
    return fbw_results_find(&card->gpu->results, test);
}

static void add_upload_rate(const struct fbw_trial *trial, const struct fbw_card *card,
                            struct fbw_claim *claim)
{
    const struct fbw_result *upload = result_of(card, FBW_HOST_H2D);
    if (!upload || isnan(upload->median))
        return;
    const struct fbw_spread *peers =
        &fbw_result_series(&trial->census->groups, card->like, upload)->spread;
    fbw_claim_append(claim, ": %.1f GB/s to the device", upload->median);
    fbw_cite(claim, fbw_tests[upload->test].name, upload->median);
    if ((double)peers->count >= trial->thresholds->outlier_min_figures &&
        fbw_under_by(upload->median, peers->median, trial->thresholds->host_loss_percent))
        fbw_claim_append(claim, ", peers %.1f", peers->median);
}

static struct fbw_claim *claim_link(struct fbw_trial *trial, const struct fbw_card *card,
                                    const struct dimension *dimension, double expected,
                                    const char *basis, const char *phrase)
{
    struct fbw_claim *claim =
        fbw_claim(trial, card, "PCIe link runs at %s%g where %s %s%g", dimension->prefix,
                  fbw_fact(card->facts, dimension->loaded), phrase, dimension->prefix, expected);
    claim->share = fbw_fact(card->facts, dimension->loaded) / expected;
    fbw_cite_fact(claim, card->facts, dimension->loaded);
    fbw_cite(claim, "expected", expected);
    fbw_cite_text(claim, "compared_with", basis);
    fbw_cite_fact(claim, card->facts, FBW_FACT_PCIE_BOTTLENECK);
    add_upload_rate(trial, card, claim);
    return claim;
}

static void judge_link(struct fbw_trial *trial, const struct fbw_card *card,
                       const struct dimension *dimension)
{
    double loaded = fbw_fact(card->facts, dimension->loaded);
    double card_max = fbw_fact(card->facts, dimension->card_max);
    double path_max = fbw_fact(card->facts, dimension->path_max);
    if (card->c2c || isnan(loaded) || loaded >= card_max)
        return;
    struct fbw_tally slot = fbw_tally_fact(trial, card->slot, card->facts, dimension->loaded);
    struct fbw_tally like = fbw_tally_fact(trial, card->housed, card->facts, dimension->loaded);

    if (loaded < card_max && loaded < path_max) {
        claim_link(trial, card, dimension, fmin(card_max, path_max), "card_and_path",
                   "the card and its path allow");
    } else if (isnan(path_max) && fbw_are_most(trial, like.above, like.others) &&
               !fbw_are_most(trial, slot.same, slot.others)) {
        claim_link(trial, card, dimension, like.typical_above, "like_gpus",
                   "most like GPUs run at");
    } else if (loaded >= path_max && fbw_are_most(trial, slot.above, slot.others)) {
        struct fbw_claim *claim = claim_link(trial, card, dimension, slot.typical_above,
                                             "same_slot", "this slot on most like nodes allows");
        claim->kind = FBW_MISCONFIGURED;
        claim->severity = FBW_WARNING;
        claim->action = "Compare the slot's link speed and bifurcation in the BIOS, and its riser, "
                        "with a healthy node's.";
    }
}

void fbw_rule_pcie_width(struct fbw_trial *trial, const struct fbw_card *card)
{
    static const struct dimension width = {FBW_FACT_PCIE_WIDTH, FBW_FACT_PCIE_WIDTH_MAX,
                                           FBW_FACT_PCIE_PATH_WIDTH_MAX, "x"};
    judge_link(trial, card, &width);
}

void fbw_rule_pcie_gen(struct fbw_trial *trial, const struct fbw_card *card)
{
    static const struct dimension gen = {FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_GEN_MAX,
                                         FBW_FACT_PCIE_PATH_GEN_MAX, "generation "};
    judge_link(trial, card, &gen);
}

void fbw_rule_link_limited(struct fbw_trial *trial, const struct fbw_card *card)
{
    double gen = fbw_fact(card->facts, FBW_FACT_PCIE_GEN);
    double width = fbw_fact(card->facts, FBW_FACT_PCIE_WIDTH);
    double gen_max = fbw_fact(card->facts, FBW_FACT_PCIE_GEN_MAX);
    double width_max = fbw_fact(card->facts, FBW_FACT_PCIE_WIDTH_MAX);
    if (card->c2c || !(gen < gen_max || width < width_max) ||
        fbw_find_claim(trial, FBW_CODE_PCIE_WIDTH, card->gpu->index) ||
        fbw_find_claim(trial, FBW_CODE_PCIE_GEN, card->gpu->index))
        return;

    struct fbw_claim *claim = fbw_claim(trial, card, "The slot or host limits the PCIe link to");
    if (gen < gen_max)
        fbw_claim_append(claim, " generation %g of %g%s", gen, gen_max,
                         width < width_max ? " and" : "");
    if (width < width_max)
        fbw_claim_append(claim, " x%g of x%g", width, width_max);
    add_upload_rate(trial, card, claim);
    claim->share = fbw_pcie_rate(gen, width) / fbw_pcie_rate(gen_max, width_max);
    if (fbw_under_share(claim->share, 1, trial->thresholds->link_limited_floor_percent))
        claim->severity = FBW_WARNING;
    fbw_cite_fact(claim, card->facts, FBW_FACT_PCIE_GEN);
    fbw_cite_fact(claim, card->facts, FBW_FACT_PCIE_GEN_MAX);
    fbw_cite_fact(claim, card->facts, FBW_FACT_PCIE_WIDTH);
    fbw_cite_fact(claim, card->facts, FBW_FACT_PCIE_WIDTH_MAX);
}

void fbw_rule_pcie_replays(struct fbw_trial *trial, const struct fbw_card *card)
{
    double replays = fbw_fact(card->facts, FBW_FACT_PCIE_REPLAYS_UNDER_LOAD);
    double allowed = trial->thresholds->pcie_replays_allowed;
    if (card->c2c || !(replays > allowed))
        return;
    struct fbw_claim *claim =
        fbw_claim(trial, card, "PCIe link replayed %.0f packets under load, over the %g allowed",
                  replays, allowed);
    claim->share = allowed / replays;
    fbw_cite_fact(claim, card->facts, FBW_FACT_PCIE_REPLAYS_UNDER_LOAD);
    fbw_cite(claim, "allowed", allowed);
    add_upload_rate(trial, card, claim);
}

/* Some slots are slower than their neighbours on every node of a platform. */
static bool is_usual_for_slot(const struct fbw_trial *trial, const struct fbw_card *card,
                              const struct fbw_result *result, double measured)
{
    if (!card->linked_slot)
        return false;
    const struct fbw_spread *slot =
        &fbw_result_series(&trial->census->groups, card->linked_slot, result)->spread;
    return (double)slot->count >= trial->thresholds->slot_min_nodes &&
           !fbw_under_by(measured, slot->median, trial->thresholds->host_loss_percent);
}

static struct fbw_slowness host_slowness(const struct fbw_trial *trial, const struct fbw_card *card)
{
    struct fbw_slowness slowness = {0};
    struct fbw_ceiling ceiling = fbw_link_ceiling(trial, card);
    for (size_t i = 0; i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        if (trial->census->families[result->test] != FBW_FAMILY_HOST)
            continue;
        double measured = fbw_reading(trial, result);
        if (!card->implausible && !is_usual_for_slot(trial, card, result, measured))
            fbw_falls_short(&slowness, result, measured,
                            fbw_outlier(trial, card->linked, result, measured,
                                        trial->thresholds->host_loss_percent));
        if (fbw_under_share(measured, ceiling.floor_rate, 100))
            fbw_falls_short(&slowness, result, measured, ceiling.yardstick);
    }
    return slowness;
}

static bool claim_if_far_memory_wins(struct fbw_trial *trial, const struct fbw_card *card)
{
    const struct fbw_result *near = result_of(card, FBW_HOST_H2D);
    const struct fbw_result *far = result_of(card, FBW_HOST_H2D_REMOTE);
    if (!near || !far)
        return false;
    double near_rate = fbw_reading(trial, near);
    double far_rate = far->median;
    if (!fbw_far_memory_wins(trial->census->policy, near_rate, far_rate))
        return false;
    struct fbw_claim *claim = fbw_claim(
        trial, card, "Uploads run at %.1f GB/s from the GPU's own NUMA node, and %.1f from another",
        near_rate, far_rate);
    claim->share = near_rate / far_rate;
    claim->retest.has[FBW_HOST_H2D] = isnan(near->first);
    fbw_cite_result(claim, far);
    fbw_cite(claim, fbw_tests[near->test].name, near_rate);
    fbw_cite(claim, fbw_tests[far->test].name, far_rate);
    fbw_cite_fact(claim, card->facts, FBW_FACT_NUMA_NODE);
    return true;
}

void fbw_rule_numa_misplaced(struct fbw_trial *trial, const struct fbw_card *card)
{
    if (claim_if_far_memory_wins(trial, card) || fbw_fact(card->facts, FBW_FACT_NUMA_LOCAL) != 0)
        return;
    struct fbw_slowness slowness = host_slowness(trial, card);
    if (!slowness.worst)
        return;
    struct fbw_claim *claim = fbw_claim(trial, card, "Host buffers lay on the wrong NUMA node");
    fbw_describe_slowness(claim, &slowness);
    fbw_cite_fact(claim, card->facts, FBW_FACT_NUMA_LOCAL);
    fbw_cite_fact(claim, card->facts, FBW_FACT_NUMA_NODE);
}

void fbw_rule_host_link_slow(struct fbw_trial *trial, const struct fbw_card *card)
{
    struct fbw_slowness slowness = host_slowness(trial, card);
    if (slowness.worst)
        fbw_grade_slowness(trial, fbw_claim(trial, card, "The host link is slow"), &slowness);
}

static void blame_environment(struct fbw_claim *claim, const struct fbw_facts *facts)
{
    if (!facts->known[FBW_FACT_ENVIRONMENT])
        return;
    const json_t *environment = facts->values[FBW_FACT_ENVIRONMENT].json;
    const char *blocking = json_string_value(json_object_get(environment, "CUDA_LAUNCH_BLOCKING"));
    if (json_object_size(environment))
        fbw_cite_fact(claim, facts, FBW_FACT_ENVIRONMENT);
    if (blocking && *blocking && strcmp(blocking, "0") != 0) {
        fbw_claim_append(claim, "; CUDA_LAUNCH_BLOCKING=%.20s is set", blocking);
        claim->action = "Unset CUDA_LAUNCH_BLOCKING: look in modules, profiles and task prologs.";
    }
}

void fbw_rule_overlap_lost(struct fbw_trial *trial, const struct fbw_card *card)
{
    const struct fbw_result *result = result_of(card, FBW_OVERLAP_EFFICIENCY);
    double percent = fbw_reading(trial, result);
    double floor_percent = trial->thresholds->overlap_floor_percent;
    if (!result || !(percent < floor_percent))
        return;
    struct fbw_claim *claim = fbw_claim(
        trial, card, "Copies and kernels overlap with %.1f%% efficiency, under the floor of %g%%",
        percent, floor_percent);
    claim->share = percent / floor_percent;
    claim->retest.has[result->test] = isnan(result->first);
    fbw_cite_result(claim, result);
    fbw_cite(claim, "measured", percent);
    fbw_cite(claim, "expected", floor_percent);
    blame_environment(claim, &trial->node->facts);
}
