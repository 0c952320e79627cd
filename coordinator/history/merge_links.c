/* The pairs of a merged record. Indices differ from run to run, so a pair is its two cards. */
#include <math.h>

#include "common/memory.h"
#include "coordinator/history/merge.h"
#include "coordinator/judge/causes.h"

/* One end of a pair: as a layer read it, and in the merged record. */
struct end {
    const struct fbw_gpu *then, *now;
};

static struct end find_end(const struct fbw_node *layer, int index, const struct fbw_node *merged)
{
    struct end end = {.then = fbw_node_gpu(layer, index)};
    end.now = end.then ? fbw_find_card(merged, end.then) : NULL;
    if (end.now && end.then->pci_bus_id &&
        !fbw_same_text(end.then->pci_bus_id, end.now->pci_bus_id))
        end.now = NULL;
    return end;
}

static bool has_risen(struct end end, enum fbw_fact fact)
{
    return fbw_fact(&end.then->facts, fact) < fbw_fact(&end.now->facts, fact);
}

/* Whether what explained the pair's low rate has since been mended. */
static bool is_mended(const struct fbw_policy *policy, struct end end, enum fbw_path path)
{
    if (has_risen(end, FBW_FACT_NVLINKS_ACTIVE) ||
        (fbw_lifted_restraints(policy, &end.then->facts, &end.now->facts) & FBW_BRAKED))
        return true;
    return path != FBW_PATH_NVLINK &&
           (has_risen(end, FBW_FACT_PCIE_WIDTH) || has_risen(end, FBW_FACT_PCIE_GEN));
}

static bool always(const void *context, enum fbw_test test)
{
    (void)context;
    (void)test;
    return true;
}

static bool has_failed(const struct fbw_link *link)
{
    return link->status == FBW_STATUS_FAILED || link->status == FBW_STATUS_TIMEOUT;
}

static bool has_mismatches(const struct fbw_link *link)
{
    for (size_t i = 0; i < link->results.count; i++)
        if (link->results.items[i].mismatches > 0)
            return true;
    return false;
}

static bool take_link(struct fbw_link *into, const struct fbw_link *older, time_t when, bool mended)
{
    bool undecided = !has_failed(into) && into->results.count == 0;
    /* A failure stands until the pair has come through more tests than it had finished. */
    bool decides = has_failed(older)
                       ? !has_failed(into) && into->results.count <= older->results.count
                       : undecided && older->results.count > 0;
    if (decides) {
        struct fbw_link description = *older;
        description.results = (struct fbw_results){0};
        fbw_link_merge(into, &description);
    }
    return fbw_merge_results(&into->results, &older->results, when, mended ? always : NULL, NULL) ||
           decides;
}

static bool merge_link(const struct fbw_policy *policy, const struct fbw_node *layer,
                       const struct fbw_link *link, time_t date, struct fbw_node *merged)
{
    struct end from = find_end(layer, link->from, merged), to = find_end(layer, link->to, merged);
    if (!from.now || !to.now)
        return false;
    bool disturbed = fbw_policy_gpu_was_busy(policy, &from.then->facts) ||
                     fbw_policy_gpu_was_busy(policy, &to.then->facts);
    if (disturbed && !has_failed(link) && !has_mismatches(link))
        return false;

    struct fbw_link *into = fbw_node_link(merged, from.now->index, to.now->index);
    bool first = !into;
    if (first) {
        struct fbw_link description = *link;
        description.results = (struct fbw_results){0};
        into = fbw_node_add_link(merged, from.now->index, to.now->index);
        fbw_link_merge(into, &description);
    }
    bool mended =
        disturbed || is_mended(policy, from, link->path) || is_mended(policy, to, link->path);
    return take_link(into, link, date, mended) || first;
}

void fbw_merge_links(const struct fbw_layers *layers, struct fbw_node *merged)
{
    FBW_EACH (layer, layers->items, layers->count)
        for (size_t i = 0; !layer->foreign && i < layer->node->link_count; i++)
            if (merge_link(layers->policy, layer->node, &layer->node->links[i],
                           fbw_layer_date(layers, layer), merged))
                fbw_layer_use(layer, FBW_FOR_VIEW);
    for (size_t i = 0; i < merged->link_count; i++)
        fbw_remove_void_results(&merged->links[i].results);
}
