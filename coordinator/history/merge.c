/* The node's own side of a merge: its state and its facts. */
#include "coordinator/history/merge.h"

#include <math.h>

#include "common/memory.h"

/* What a record can tell of. */
enum {
    REACHED = 1 << 0,
    ANSWERED = 1 << 1,
    TRIED = 1 << 2, /* It answered, and was to load its GPUs. */
    MEASURED = 1 << 3,
    CUDA = 1 << 4, /* Whether CUDA starts. */
    OVERLAP = 1 << 5,
};

static unsigned traits_of(const struct fbw_policy *policy, const struct fbw_node *node)
{
    unsigned traits = node->status != FBW_NODE_UNREACHED ? REACHED : 0;
    if (node->status == FBW_NODE_OK || node->status == FBW_NODE_PARTIAL)
        traits |= ANSWERED | (node->suite != FBW_PASSIVE ? TRIED : 0);
    if (fbw_record_measured(policy, node))
        traits |= MEASURED | (traits & TRIED ? CUDA : 0);
    if (fbw_fact(&node->facts, FBW_FACT_CUDA_ERROR) > 0)
        traits |= CUDA;
    for (size_t i = 0; i < node->gpu_count; i++)
        if (fbw_results_find(&node->gpus[i].results, FBW_OVERLAP_EFFICIENCY) &&
            fbw_reading_is_usable(policy, &node->gpus[i]))
            traits |= OVERLAP;
    return traits;
}

/* The newest own record with all these traits, which then counts as used. */
static const struct fbw_node *newest(const struct fbw_layers *layers, unsigned traits,
                                     const struct fbw_node *otherwise)
{
    for (size_t i = 0; i < layers->count; i++) {
        struct fbw_layer *layer = &layers->items[i];
        if (!layer->foreign && (traits_of(layers->policy, layer->node) & traits) == traits) {
            fbw_layer_use(layer, FBW_FOR_VIEW);
            return layer->node;
        }
    }
    return otherwise;
}

/* Facts whose absence means "none". Each comes from the newest record that could have shown it. */
static const struct {
    enum fbw_fact fact;
    unsigned traits;
} witnesses[] = {
    {FBW_FACT_NVML_ERROR, ANSWERED},
    {FBW_FACT_CUDA_ERROR, CUDA},
    {FBW_FACT_ENVIRONMENT, OVERLAP},
};

static void merge_facts(const struct fbw_layers *layers, struct fbw_node *merged)
{
    bool settled[FBW_FACT_COUNT] = {
        [FBW_FACT_GPUS_EXPECTED] = true, [FBW_FACT_GPUS_LEFT_OUT] = true};
    for (size_t i = 0; i < FBW_COUNT(witnesses); i++) {
        const struct fbw_node *witness = newest(layers, witnesses[i].traits, layers->items->node);
        fbw_merge_fact(&merged->facts, &witness->facts, witnesses[i].fact);
        settled[witnesses[i].fact] = true;
    }
    for (struct fbw_layer *layer = layers->items; layer;
         layer = fbw_next_own_layer(layers, layer)) {
        const struct fbw_node *node = layer->node;
        bool used = fbw_merge_results(&merged->results, &node->results,
                                      fbw_layer_date(layers, layer), NULL, NULL);
        for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
            used |= !settled[fact] && fbw_merge_fact(&merged->facts, &node->facts, fact);
        if (used)
            fbw_layer_use(layer, FBW_FOR_VIEW);
    }
}

/* Any answer clears `silent`; a node that was lost under load must come through a load. */
static void merge_state(const struct fbw_layers *layers, struct fbw_node *merged)
{
    const struct fbw_node *state = newest(layers, REACHED, layers->items->node);
    if (state->status == FBW_NODE_OK)
        state = newest(layers, ANSWERED | MEASURED, state);
    merged->status = state->status;
    merged->reason = fbw_strdup(state->reason);
    merged->source = state->source;

    /* Looking at a node without measuring it does not make its figures fresh. */
    const struct fbw_node *measured = newest(layers, MEASURED, state);
    merged->measured_at = measured->measured_at;
    merged->suite = newest(layers, TRIED, measured)->suite;
}

/* A card that went down with its node is not to blame once the node is back. */
static void excuse_lost(const struct fbw_layers *layers, const struct fbw_node *merged,
                        struct fbw_gpu *card)
{
    if (card->status != FBW_STATUS_LOST || merged->status != FBW_NODE_OK)
        return;
    for (struct fbw_layer *layer = layers->items; layer;
         layer = fbw_next_own_layer(layers, layer)) {
        const struct fbw_gpu *gpu = fbw_find_card(layer->node, card);
        if (gpu && gpu->status == FBW_STATUS_LOST && layer->node->status == FBW_NODE_OK)
            return;
    }
    card->status = card->results.count ? FBW_STATUS_OK : FBW_STATUS_SKIPPED;
    fbw_set_text(&card->reason, card->results.count ? NULL : "its run was cut off; run again");
}

struct fbw_node *fbw_merge(const struct fbw_layers *layers)
{
    struct fbw_node *merged = fbw_node_create(layers->items->node->host);
    fbw_layer_use(layers->items, FBW_FOR_VIEW);
    merge_state(layers, merged);
    merge_facts(layers, merged);
    fbw_merge_roster(layers, merged);
    for (size_t i = 0; i < merged->gpu_count; i++) {
        fbw_merge_card(layers, FBW_FOR_VIEW, &merged->gpus[i]);
        excuse_lost(layers, merged, &merged->gpus[i]);
    }
    fbw_merge_links(layers, merged);

    fbw_keep_departed(layers, merged);
    return merged;
}
