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

static const struct fbw_result *result_of(const struct fbw_judged_gpu *card, enum fbw_test test)
{
    return fbw_results_find(&card->gpu->results, test);
}

static void add_upload_rate(const struct fbw_node_context *context,
                            const struct fbw_judged_gpu *card, struct fbw_candidate *candidate)
{
    const struct fbw_result *upload = result_of(card, FBW_HOST_H2D);
    if (!upload || isnan(upload->median))
        return;
    const struct fbw_spread *peers =
        &fbw_result_series(&context->cohorts->groups, card->like, upload)->spread;
    fbw_say(candidate, ": %.1f GB/s to the device", upload->median);
    fbw_cite(candidate, fbw_tests[upload->test].name, upload->median);
    if ((double)peers->count >= context->thresholds->outlier_min_figures &&
        fbw_under_by(upload->median, peers->median, context->thresholds->host_loss_percent))
        fbw_say(candidate, ", peers %.1f", peers->median);
}

static struct fbw_candidate *raise_link(struct fbw_node_context *context,
                                        const struct fbw_judged_gpu *card,
                                        const struct dimension *dimension, double expected,
                                        const char *basis, const char *phrase)
{
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "PCIe link runs at %s%g where %s %s%g", dimension->prefix,
                  fbw_fact(card->facts, dimension->loaded), phrase, dimension->prefix, expected);
    candidate->share = fbw_fact(card->facts, dimension->loaded) / expected;
    fbw_cite_fact(candidate, card->facts, dimension->loaded);
    fbw_cite(candidate, "expected", expected);
    fbw_cite_text(candidate, "compared_with", basis);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_PCIE_BOTTLENECK);
    add_upload_rate(context, card, candidate);
    return candidate;
}

static void judge_link(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                       const struct dimension *dimension)
{
    double loaded = fbw_fact(card->facts, dimension->loaded);
    double card_max = fbw_fact(card->facts, dimension->card_max);
    double path_max = fbw_fact(card->facts, dimension->path_max);
    if (card->c2c || isnan(loaded) || loaded >= card_max)
        return;
    struct fbw_peer_counts slot =
        fbw_count_peers_by_fact(context, card->slot, card->facts, dimension->loaded);
    struct fbw_peer_counts like =
        fbw_count_peers_by_fact(context, card->on_like_nodes, card->facts, dimension->loaded);

    if (loaded < card_max && loaded < path_max) {
        raise_link(context, card, dimension, fmin(card_max, path_max), "card_and_path",
                   "the card and its path allow");
    } else if (isnan(path_max) && fbw_are_most(context, like.above, like.others) &&
               !fbw_are_most(context, slot.same, slot.others)) {
        raise_link(context, card, dimension, like.typical_above, "like_gpus",
                   "most like GPUs run at");
    } else if (loaded >= path_max && fbw_are_most(context, slot.above, slot.others)) {
        struct fbw_candidate *candidate =
            raise_link(context, card, dimension, slot.typical_above, "same_slot",
                       "this slot on most like nodes allows");
        candidate->kind = FBW_MISCONFIGURED;
        candidate->severity = FBW_WARNING;
        candidate->action =
            "Compare the slot's link speed and bifurcation in the BIOS, and its riser, "
            "with a healthy node's.";
    }
}

void fbw_rule_pcie_width(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    static const struct dimension width = {FBW_FACT_PCIE_WIDTH, FBW_FACT_PCIE_WIDTH_MAX,
                                           FBW_FACT_PCIE_PATH_WIDTH_MAX, "x"};
    judge_link(context, card, &width);
}

void fbw_rule_pcie_gen(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    static const struct dimension gen = {FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_GEN_MAX,
                                         FBW_FACT_PCIE_PATH_GEN_MAX, "generation "};
    judge_link(context, card, &gen);
}

void fbw_rule_link_limited(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    double gen = fbw_fact(card->facts, FBW_FACT_PCIE_GEN);
    double width = fbw_fact(card->facts, FBW_FACT_PCIE_WIDTH);
    double gen_max = fbw_fact(card->facts, FBW_FACT_PCIE_GEN_MAX);
    double width_max = fbw_fact(card->facts, FBW_FACT_PCIE_WIDTH_MAX);
    if (card->c2c || !(gen < gen_max || width < width_max) ||
        fbw_find_candidate(context, FBW_CODE_PCIE_WIDTH, card->gpu->index) ||
        fbw_find_candidate(context, FBW_CODE_PCIE_GEN, card->gpu->index))
        return;

    struct fbw_candidate *candidate =
        fbw_raise(context, card, "The slot or host limits the PCIe link to");
    if (gen < gen_max)
        fbw_say(candidate, " generation %g of %g%s", gen, gen_max, width < width_max ? " and" : "");
    if (width < width_max)
        fbw_say(candidate, " x%g of x%g", width, width_max);
    add_upload_rate(context, card, candidate);
    candidate->share = fbw_pcie_rate(gen, width) / fbw_pcie_rate(gen_max, width_max);
    if (fbw_under_share(candidate->share, 1, context->thresholds->link_limited_floor_percent))
        candidate->severity = FBW_WARNING;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_PCIE_GEN);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_PCIE_GEN_MAX);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_PCIE_WIDTH);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_PCIE_WIDTH_MAX);
}

void fbw_rule_pcie_replays(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    double replays = fbw_fact(card->facts, FBW_FACT_PCIE_REPLAYS_UNDER_LOAD);
    double allowed = context->thresholds->pcie_replays_allowed;
    if (card->c2c || !(replays > allowed))
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "PCIe link replayed %.0f packets under load, over the %g allowed",
                  replays, allowed);
    candidate->share = allowed / replays;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_PCIE_REPLAYS_UNDER_LOAD);
    fbw_cite(candidate, "allowed", allowed);
    add_upload_rate(context, card, candidate);
}

/* Some slots are slower than their neighbours on every node of a platform. */
static bool is_usual_for_slot(const struct fbw_node_context *context,
                              const struct fbw_judged_gpu *card, const struct fbw_result *result,
                              double measured)
{
    if (!card->linked_slot)
        return false;
    const struct fbw_spread *slot =
        &fbw_result_series(&context->cohorts->groups, card->linked_slot, result)->spread;
    return (double)slot->count >= context->thresholds->slot_min_nodes &&
           !fbw_under_by(measured, slot->median, context->thresholds->host_loss_percent);
}

static struct fbw_slowness host_slowness(const struct fbw_node_context *context,
                                         const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness = {0};
    struct fbw_ceiling ceiling = fbw_link_ceiling(context, card);
    for (size_t i = 0; i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        if (fbw_tests[result->test].family != FBW_FAMILY_HOST)
            continue;
        double measured = fbw_reading(context, result);
        if (!card->implausible && !is_usual_for_slot(context, card, result, measured))
            fbw_falls_short(&slowness, result, measured,
                            fbw_outlier(context, card->linked, result, measured,
                                        context->thresholds->host_loss_percent));
        if (fbw_under_share(measured, ceiling.floor_rate, 100))
            fbw_falls_short(&slowness, result, measured, ceiling.target);
    }
    return slowness;
}

static bool raise_if_far_memory_wins(struct fbw_node_context *context,
                                     const struct fbw_judged_gpu *card)
{
    const struct fbw_result *near = result_of(card, FBW_HOST_H2D);
    const struct fbw_result *far = result_of(card, FBW_HOST_H2D_REMOTE);
    if (!near || !far)
        return false;
    double near_rate = fbw_reading(context, near);
    double far_rate = far->median;
    if (!fbw_far_memory_wins(context->cohorts->policy, near_rate, far_rate))
        return false;
    struct fbw_candidate *candidate =
        fbw_raise(context, card,
                  "Uploads run at %.1f GB/s from the GPU's own NUMA node, and %.1f from another",
                  near_rate, far_rate);
    candidate->share = near_rate / far_rate;
    candidate->retest.has[FBW_HOST_H2D] = isnan(near->first);
    fbw_cite_result(candidate, far);
    fbw_cite(candidate, fbw_tests[near->test].name, near_rate);
    fbw_cite(candidate, fbw_tests[far->test].name, far_rate);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NUMA_NODE);
    return true;
}

void fbw_rule_numa_misplaced(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (raise_if_far_memory_wins(context, card) || fbw_fact(card->facts, FBW_FACT_NUMA_LOCAL) != 0)
        return;
    struct fbw_slowness slowness = host_slowness(context, card);
    if (!slowness.worst)
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "Host buffers lay on the wrong NUMA node");
    fbw_describe_slowness(candidate, &slowness);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NUMA_LOCAL);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NUMA_NODE);
}

void fbw_rule_host_link_slow(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness = host_slowness(context, card);
    if (slowness.worst)
        fbw_grade_slowness(context, fbw_raise(context, card, "The host link is slow"), &slowness);
}

static void blame_environment(struct fbw_candidate *candidate, const struct fbw_facts *facts)
{
    if (!facts->known[FBW_FACT_ENVIRONMENT])
        return;
    const json_t *environment = facts->values[FBW_FACT_ENVIRONMENT].json;
    const char *blocking = json_string_value(json_object_get(environment, "CUDA_LAUNCH_BLOCKING"));
    if (json_object_size(environment))
        fbw_cite_fact(candidate, facts, FBW_FACT_ENVIRONMENT);
    if (blocking && *blocking && strcmp(blocking, "0") != 0) {
        fbw_say(candidate, "; CUDA_LAUNCH_BLOCKING=%.20s is set", blocking);
        candidate->action =
            "Unset CUDA_LAUNCH_BLOCKING: look in modules, profiles and task prologs.";
    }
}

void fbw_rule_overlap_lost(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_result *result = result_of(card, FBW_OVERLAP_EFFICIENCY);
    double percent = fbw_reading(context, result);
    double floor_percent = context->thresholds->overlap_floor_percent;
    if (!result || !(percent < floor_percent))
        return;
    struct fbw_candidate *candidate = fbw_raise(
        context, card, "Copies and kernels overlap with %.1f%% efficiency, under the floor of %g%%",
        percent, floor_percent);
    candidate->share = percent / floor_percent;
    candidate->retest.has[result->test] = isnan(result->first);
    fbw_cite_result(candidate, result);
    fbw_cite(candidate, "measured", percent);
    fbw_cite(candidate, "expected", floor_percent);
    blame_environment(candidate, &context->node->facts);
}
