#include "coordinator/query/narrow.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

/* Points into the fleet, which outlives the report that the cards borrow from. */
struct wanted {
    const struct fbw_node *node;
    int index; /* -1 for a card that has left. */
};

struct selection {
    struct wanted *items;
    size_t count;
};

static bool is_wanted(struct selection selection, const struct fbw_node *node, int index)
{
    FBW_EACH (wanted, selection.items, selection.count)
        if (wanted->node == node && wanted->index == index)
            return true;
    return false;
}

/* Leaves the findings about the nodes and those that name a wanted GPU. */
static void keep_findings(struct fbw_finding *findings, size_t *count, struct selection selection)
{
    size_t before = *count;
    *count = 0;
    FBW_EACH (finding, findings, before) {
        bool kept = finding->node && finding->gpu_count == 0 && finding->ports.count == 0;
        for (size_t i = 0; i < finding->gpu_count; i++)
            kept |= is_wanted(selection, finding->node, finding->gpus[i]);
        if (kept)
            findings[(*count)++] = *finding;
        else
            fbw_finding_clear(finding);
    }
}

/* The links stay, since a GPU's figures for tests of pairs are theirs. */
static void keep_gpus(struct fbw_node_report *judged, struct selection selection)
{
    struct fbw_node *node = judged->member->node;
    size_t before = node->gpu_count;
    node->gpu_count = 0;
    for (size_t i = 0; i < before; i++) {
        if (!is_wanted(selection, node, node->gpus[i].index)) {
            fbw_gpu_clear(&node->gpus[i]);
            fbw_results_clear(&judged->gpus[i].expected);
            continue;
        }
        size_t at = node->gpu_count++;
        node->gpus[at] = node->gpus[i];
        judged->gpus[at] = judged->gpus[i];
        judged->gpus[at].gpu = &node->gpus[at];
    }
}

static void recount(struct fbw_report *report, struct fbw_node_report *judged,
                    struct selection selection)
{
    const struct fbw_node *node = judged->member->node;
    judged->verdict = is_wanted(selection, node, -1) ? FBW_UNKNOWN : FBW_OK;
    FBW_EACH (gpu, judged->gpus, node->gpu_count) {
        judged->verdict = MAX(judged->verdict, gpu->verdict);
        report->gpus_by_verdict[gpu->verdict]++;
    }
    judged->finding_count = 0;
    FBW_EACH (finding, report->findings, report->finding_count) {
        if (finding->node != node)
            continue;
        judged->findings[judged->finding_count++] = finding;
        if (!finding->waiver)
            judged->verdict = MAX(judged->verdict, finding->severity);
    }
    report->gpu_count += node->gpu_count;
    report->verdict = MAX(report->verdict, judged->verdict);
}

void fbw_view_narrow_to_cards(struct fbw_view *view, const struct fbw_policy *policy,
                              const struct fbw_cards *cards)
{
    struct selection selection = {0};
    struct fbw_strings hosts = {0};
    FBW_EACH (card, cards->items, cards->count) {
        const struct fbw_node *node = card->node->member->node;
        *FBW_APPEND(selection.items, selection.count) =
            (struct wanted){node, card->gpu ? card->gpu->gpu->index : -1};
        fbw_strings_add(&hosts, node->host);
    }
    fbw_view_narrow(view, policy, &hosts);

    struct fbw_report *report = &view->report;
    keep_findings(report->findings, &report->finding_count, selection);
    keep_findings(report->network.findings, &report->network.finding_count, selection);
    keep_findings(report->cleared, &report->cleared_count, selection);
    report->network.cleared_count = 0;
    memset(report->gpus_by_verdict, 0, sizeof report->gpus_by_verdict);
    report->gpu_count = 0;
    report->verdict = FBW_OK;
    FBW_EACH (node, report->nodes, report->node_count) {
        keep_gpus(node, selection);
        recount(report, node, selection);
    }
    fbw_strings_clear(&hosts);
    free(selection.items);
}
