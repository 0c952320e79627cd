/* Rules on a GPU's own NVLinks: how many are up, and their errors. */
#include "common/memory.h"
#include "coordinator/judge/causes.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/rules.h"

/* Where a card takes several bridges, each carries this many links. */
enum { LINKS_A_BRIDGE = 4 };

/* How many links a GPU should have, and who says so. */
struct link_count {
    double count; /* NAN if nobody does. */
    const char *basis, *phrase;
};

/* MIG turns a GPU's links off, and so can cost its peers theirs. */
static bool has_mig(const struct fbw_node *node)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (fbw_fact(&gpu->facts, FBW_FACT_MIG_ENABLED) == 1)
            return true;
    return false;
}

/* A guest may be given part of a board, and confidential computing can turn all links off. */
static bool is_whole_board(const struct fbw_judged_node *judged)
{
    const struct fbw_node *node = judged->node;
    size_t modules = 0;
    FBW_EACH (card, judged->cards, node->gpu_count)
        modules += card->datasheet->wiring == FBW_WIRED_ALWAYS;
    return fbw_fact(&node->facts, FBW_FACT_VIRTUALIZED) == 0 && modules >= 2 &&
           fbw_fact(&node->facts, FBW_FACT_CONFIDENTIAL_COMPUTING) != 1 && !has_mig(node);
}

static bool has_sibling_with_more(const struct fbw_judged_node *judged,
                                  const struct fbw_judged_gpu *card)
{
    FBW_EACH (other, judged->cards, judged->node->gpu_count)
        if (other->datasheet == card->datasheet && other->nvlinks > card->nvlinks)
            return true;
    return false;
}

static struct fbw_peer_counts count_peers(const struct fbw_node_context *context,
                                          const struct fbw_like_group *group,
                                          const struct fbw_judged_gpu *card)
{
    if (!group)
        return (struct fbw_peer_counts){.typical_above = NAN};
    return fbw_count_peers(
        fbw_fact_series(&context->cohorts->groups, group, FBW_FACT_NVLINKS_ACTIVE), card->nvlinks);
}

static struct link_count count_of_peers(const struct fbw_node_context *context,
                                        const struct fbw_judged_gpu *card)
{
    const struct fbw_thresholds *t = context->thresholds;
    struct fbw_peer_counts slot = count_peers(context, card->slot, card);
    struct fbw_peer_counts like = count_peers(context, card->on_like_nodes, card);
    /* Half is enough: a link that is down costs both of its ends one. */
    if (card->datasheet->wiring != FBW_WIRED_BY_BRIDGE &&
        !fbw_are_most(t, slot.same, slot.others) && (double)like.above >= t->most_min_others &&
        100.0 * (double)like.above >= t->nvlink_others_percent * (double)like.others)
        return (struct link_count){like.typical_above, "like_gpus", "like GPUs have"};
    if (fbw_are_most(t, slot.above, slot.others))
        return (struct link_count){slot.typical_above, "same_slot",
                                   "this slot has on most like nodes"};
    return (struct link_count){.count = NAN};
}

/* The driver may give no count for any GPU of a node whose links are all gone. Pairs that were
 * copied over PCIe then show that the count is 0, and not just unknown. */
static double count_up(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    bool has_pcie_pair = false;
    FBW_EACH (link, context->node->links, isnan(card->nvlinks) ? context->node->link_count : 0) {
        if (link->from != card->gpu->index)
            continue;
        if (link->path <= FBW_PATH_NVLINK)
            return NAN;
        has_pcie_pair = true;
    }
    return has_pcie_pair && fbw_gpus_withheld(context->node) == 0 ? 0 : card->nvlinks;
}

static struct link_count count_expected(const struct fbw_node_context *context,
                                        const struct fbw_judged_gpu *card)
{
    const struct fbw_datasheet *datasheet = card->datasheet;
    bool is_stated = !isnan(card->asked.nvlinks);
    if (card->nvlinks < card->asked.nvlinks)
        return (struct link_count){card->asked.nvlinks, "policy", "the policy asks for"};
    if (!is_stated && datasheet->wiring == FBW_WIRED_ALWAYS &&
        count_up(context, card) < datasheet->nvlinks && is_whole_board(context->judged))
        return (struct link_count){datasheet->nvlinks, "data_sheet", "this model has"};
    if (has_mig(context->node) && !has_sibling_with_more(context->judged, card))
        return (struct link_count){.count = NAN};
    if (datasheet->wiring != FBW_WIRED_BY_BRIDGE)
        return count_of_peers(context, card);
    if (is_stated || has_mig(context->node))
        return (struct link_count){.count = NAN};
    const struct fbw_slot *slot = fbw_past_slot(context, card);
    if (slot && count_up(context, card) < slot->nvlinks_most)
        return (struct link_count){slot->nvlinks_most, "own_past", "this slot once had"};
    return count_of_peers(context, card);
}

void fbw_rule_nvlink_down(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct link_count expected = count_expected(context, card);
    double up = count_up(context, card);
    if (!(up < expected.count))
        return;
    struct fbw_candidate *candidate = fbw_raise(
        context, card, "%g of the %g NVLinks that %s are up", up, expected.count, expected.phrase);
    candidate->share = up / expected.count;
    fbw_cite(candidate, fbw_fact_table[FBW_FACT_NVLINKS_ACTIVE].name, up);
    fbw_cite(candidate, "expected", expected.count);
    fbw_cite_text(candidate, "compared_with", expected.basis);
    if (card->datasheet->wiring == FBW_WIRED_BY_BRIDGE && fmod(up, LINKS_A_BRIDGE) == 0 &&
        fbw_same_text(expected.basis, "same_slot")) {
        candidate->severity = FBW_WARNING;
        candidate->action = "Fit or reseat the card's NVLink bridge; if it should have none, state "
                            "nvlinks in the policy.";
    }
}

void fbw_rule_nvlink_errors(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    double under_load = fbw_fact(card->facts, FBW_FACT_NVLINK_ERRORS_UNDER_LOAD);
    double recoveries = fbw_fact(card->facts, FBW_FACT_NVLINK_RECOVERIES);
    if (!fbw_has_nvlink_errors(context->cohorts->policy, card->facts))
        return;
    struct fbw_candidate *candidate;
    if (under_load > context->thresholds->nvlink_errors_allowed) {
        candidate = fbw_raise(context, card, "The NVLinks had %.0f %s under our load", under_load,
                              under_load == 1 ? "replay or recovery" : "replays and recoveries");
        candidate->measured_at = card->loaded_at;
    } else {
        candidate =
            fbw_raise(context, card, "The NVLinks had to retrain %s since the driver loaded",
                      fbw_count(recoveries, "time").text);
    }
    candidate->share = 1 / fmax(under_load, recoveries);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NVLINK_ERRORS_UNDER_LOAD);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NVLINK_RECOVERIES);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NVLINK_REPLAYS);
}
