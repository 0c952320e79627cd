/* Rules on how a GPU's PCIe link has trained, and on its errors. */
#include <math.h>

#include "coordinator/judge/margin.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/rules.h"

/* Width and generation are judged alike. */
struct dimension {
    enum fbw_fact loaded, card_max, path_max;
    const char *prefix;
};

static void add_upload_rate(const struct fbw_node_context *context,
                            const struct fbw_judged_gpu *card, struct fbw_candidate *candidate)
{
    const struct fbw_result *upload = fbw_results_find(&card->gpu->results, FBW_HOST_H2D);
    if (!upload || isnan(upload->median))
        return;
    const struct fbw_spread *peers =
        &fbw_result_series(&context->cohorts->groups, card->like, upload)->spread;
    fbw_say(candidate, ": %.1f GB/s to the GPU", upload->median);
    fbw_cite(candidate, fbw_tests[upload->test].name, upload->median);
    if ((double)peers->count >= context->thresholds->outlier_min_figures &&
        fbw_under_by(upload->median, peers->median, context->thresholds->host_loss_percent))
        fbw_say(candidate, ", where its peers reach %.1f", peers->median);
}

static struct fbw_candidate *raise_link(struct fbw_node_context *context,
                                        const struct fbw_judged_gpu *card,
                                        const struct dimension *dimension, double expected,
                                        const char *basis, const char *phrase)
{
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "The PCIe link runs at %s%g where %s %s%g", dimension->prefix,
                  fbw_fact(card->facts, dimension->loaded), phrase, dimension->prefix, expected);
    candidate->share = fbw_fact(card->facts, dimension->loaded) / expected;
    fbw_cite_fact(candidate, card->facts, dimension->loaded);
    fbw_cite(candidate, "expected", expected);
    fbw_cite_text(candidate, "compared_with", basis);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_PCIE_BOTTLENECK);
    fbw_cite_aer_counts(candidate, card->facts);
    add_upload_rate(context, card, candidate);
    return candidate;
}

static void judge_link(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                       const struct dimension *dimension, double asked)
{
    double loaded = fbw_fact(card->facts, dimension->loaded);
    double card_max = fbw_fact(card->facts, dimension->card_max);
    double path_max = fbw_fact(card->facts, dimension->path_max);
    if (!card->c2c && loaded < asked) {
        struct fbw_candidate *candidate =
            raise_link(context, card, dimension, asked, "policy", "the policy asks for");
        if (loaded >= fmin(card_max, path_max)) {
            candidate->kind = FBW_MISCONFIGURED;
            candidate->action =
                "The card or its slot allows no more. Check the BIOS and the riser, "
                "or take it up with the vendor.";
        }
    }
    if (card->c2c || isnan(loaded) || loaded >= card_max || !isnan(asked))
        return;
    struct fbw_peer_counts slot =
        fbw_count_peers_by_fact(context, card->slot, card->facts, dimension->loaded);
    struct fbw_peer_counts like =
        fbw_count_peers_by_fact(context, card->on_like_nodes, card->facts, dimension->loaded);

    if (loaded < card_max && loaded < path_max) {
        raise_link(context, card, dimension, fmin(card_max, path_max), "card_and_path",
                   "the card and its path allow");
    } else if (isnan(path_max) && fbw_are_most(context->thresholds, like.above, like.others) &&
               !fbw_are_most(context->thresholds, slot.same, slot.others)) {
        raise_link(context, card, dimension, like.typical_above, "like_gpus",
                   "most like GPUs run at");
    } else if (loaded >= path_max && fbw_are_most(context->thresholds, slot.above, slot.others)) {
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
    judge_link(context, card, &width, card->asked.pcie_width);
}

void fbw_rule_pcie_gen(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    static const struct dimension gen = {FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_GEN_MAX,
                                         FBW_FACT_PCIE_PATH_GEN_MAX, "generation "};
    judge_link(context, card, &gen, card->asked.pcie_gen);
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
        fbw_raise(context, card, "The PCIe link replayed %s under load, over the %g allowed",
                  fbw_count(replays, "packet").text, allowed);
    candidate->share = allowed / replays;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_PCIE_REPLAYS_UNDER_LOAD);
    fbw_cite(candidate, "allowed", allowed);
    fbw_cite_aer_counts(candidate, card->facts);
    add_upload_rate(context, card, candidate);
}
