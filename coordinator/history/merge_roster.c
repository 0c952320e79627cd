/* Which cards a merged record has: those that are gone, and not those that were merely hidden. */
#include <math.h>

#include "common/memory.h"
#include "coordinator/history/merge.h"

enum { DEPARTED_MAX = 16 }; /* Cards that have left a host, whose records are kept. */

/* It stands for a card that the job was not let see. */
static bool is_nameless(const struct fbw_gpu *gpu)
{
    return gpu->status == FBW_STATUS_SKIPPED && !gpu->uuid && !gpu->pci_bus_id;
}

static bool hides_cards(const struct fbw_node *node)
{
    for (size_t i = 0; i < node->gpu_count; i++)
        if (is_nameless(&node->gpus[i]))
            return true;
    return fbw_fact(&node->facts, FBW_FACT_GPUS_LEFT_OUT) > 0;
}

static bool holds_slot(const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    return fbw_find_card(
               node, &(struct fbw_gpu){.index = gpu->index, .pci_bus_id = gpu->pci_bus_id}) != NULL;
}

/* Whether a record would have listed any card of an older one that was still there. A job's cgroup
 * hides cards from the driver, but not from the bus. */
static bool saw_all_of(const struct fbw_node *node, const struct fbw_node *older)
{
    double listed = (double)node->gpu_count;
    double expected = fbw_fact(&node->facts, FBW_FACT_GPUS_EXPECTED);
    if (node->status != FBW_NODE_OK || hides_cards(node) ||
        fbw_fact(&node->facts, FBW_FACT_NVML_ERROR) > 0 ||
        (listed == 0 && fbw_fact(&node->facts, FBW_FACT_CUDA_ERROR) > 0))
        return false;
    if (isnan(expected) || fbw_fact(&node->facts, FBW_FACT_GPUS_ON_BUS) <= listed)
        return true;
    return expected >= (double)older->gpu_count &&
           !(expected < fbw_fact(&older->facts, FBW_FACT_GPUS_EXPECTED));
}

static bool is_superseded(const struct fbw_layers *layers, const struct fbw_layer *older)
{
    for (struct fbw_layer *layer = layers->items; layer != older;
         layer = fbw_next_own_layer(layers, layer)) {
        if (saw_all_of(layer->node, older->node)) {
            fbw_layer_use(layer, FBW_FOR_VIEW);
            return true;
        }
    }
    return false;
}

static void add_names(struct fbw_node *node, const struct fbw_gpu *gpu)
{
    struct fbw_gpu *card = fbw_node_add_gpu(node, gpu->index);
    card->uuid = fbw_strdup(gpu->uuid);
    card->pci_bus_id = fbw_strdup(gpu->pci_bus_id);
}

/* Adds the cards that newer records could not see. The wider record has the true indices. */
static void widen(struct fbw_node *merged, const struct fbw_node *node)
{
    for (size_t i = 0; i < node->gpu_count; i++) {
        const struct fbw_gpu *gpu = &node->gpus[i];
        if (is_nameless(gpu))
            continue;
        const struct fbw_gpu slot = {.index = gpu->index, .pci_bus_id = gpu->pci_bus_id};
        const struct fbw_gpu *there = gpu->pci_bus_id ? fbw_find_card(merged, &slot) : NULL;
        if (!there)
            there = fbw_find_card(merged, gpu);
        if (there)
            merged->gpus[there - merged->gpus].index = gpu->index;
        else if (merged->gpu_count < FBW_GPUS_MAX)
            add_names(merged, gpu);
    }
    double expected = fbw_fact(&node->facts, FBW_FACT_GPUS_EXPECTED);
    if (!(expected < fbw_fact(&merged->facts, FBW_FACT_GPUS_EXPECTED)))
        fbw_set_fact(&merged->facts, FBW_FACT_GPUS_EXPECTED, expected);
}

static bool would_widen(const struct fbw_node *merged, const struct fbw_node *node)
{
    for (size_t i = 0; i < node->gpu_count; i++) {
        const struct fbw_gpu *gpu = &node->gpus[i];
        if (!is_nameless(gpu) && !fbw_find_card(merged, gpu) &&
            !(gpu->pci_bus_id && holds_slot(merged, gpu)))
            return true;
    }
    return fbw_fact(&node->facts, FBW_FACT_GPUS_EXPECTED) >
           fbw_fact(&merged->facts, FBW_FACT_GPUS_EXPECTED);
}

static int compare_indices(const void *a, const void *b)
{
    int left = ((const struct fbw_gpu *)a)->index, right = ((const struct fbw_gpu *)b)->index;
    return (left > right) - (left < right);
}

static void number_cards(struct fbw_node *merged)
{
    for (size_t i = 0; i < merged->gpu_count; i++) {
        struct fbw_gpu *gpu = &merged->gpus[i];
        int spare = 0;
        while (fbw_node_gpu(merged, spare))
            spare++;
        if (fbw_node_gpu(merged, gpu->index) != gpu)
            gpu->index = spare;
    }
    fbw_sort(merged->gpus, merged->gpu_count, sizeof *merged->gpus, compare_indices);
}

/* A card missing from the few that a job was given is missing all the same. */
static void keep_shortfall(struct fbw_node *merged, const struct fbw_node *first)
{
    double missing = fbw_fact(&first->facts, FBW_FACT_GPUS_EXPECTED) - (double)first->gpu_count;
    double listed = (double)merged->gpu_count;
    if (first->status == FBW_NODE_OK && first->gpu_count > 0 && missing > 0 &&
        !(fbw_fact(&merged->facts, FBW_FACT_GPUS_EXPECTED) > listed))
        fbw_set_fact(&merged->facts, FBW_FACT_GPUS_EXPECTED, listed + missing);
}

void fbw_merge_roster(const struct fbw_layers *layers, struct fbw_node *merged)
{
    const struct fbw_node *first = layers->items->node;
    bool whole = false;
    for (size_t i = 0; i < first->gpu_count; i++)
        if (!is_nameless(&first->gpus[i]))
            add_names(merged, &first->gpus[i]);
    fbw_merge_fact(&merged->facts, &first->facts, FBW_FACT_GPUS_EXPECTED);
    for (struct fbw_layer *layer = layers->items; (layer = fbw_next_own_layer(layers, layer));) {
        if (would_widen(merged, layer->node) && !is_superseded(layers, layer)) {
            widen(merged, layer->node);
            whole |= !hides_cards(layer->node);
            fbw_layer_use(layer, FBW_FOR_VIEW);
        }
    }
    for (size_t i = 0; i < first->gpu_count && merged->gpu_count < first->gpu_count; i++)
        if (is_nameless(&first->gpus[i]) && !fbw_node_gpu(merged, first->gpus[i].index))
            add_names(merged, &first->gpus[i]);
    number_cards(merged);
    keep_shortfall(merged, first);
    double left_out = fbw_fact(&first->facts, FBW_FACT_GPUS_LEFT_OUT) + (double)first->gpu_count -
                      (double)merged->gpu_count;
    if (left_out > 0 && !whole)
        fbw_set_fact(&merged->facts, FBW_FACT_GPUS_LEFT_OUT, left_out);
}

void fbw_keep_departed(const struct fbw_layers *layers, const struct fbw_node *merged)
{
    struct fbw_node *departed = fbw_node_create(NULL);
    for (struct fbw_layer *layer = layers->items; layer;
         layer = fbw_next_own_layer(layers, layer)) {
        for (size_t i = 0; i < layer->node->gpu_count && departed->gpu_count < DEPARTED_MAX; i++) {
            const struct fbw_gpu *gpu = &layer->node->gpus[i];
            if (!gpu->uuid || fbw_node_gpu_by_uuid(merged, gpu->uuid) ||
                fbw_node_gpu_by_uuid(departed, gpu->uuid))
                continue;
            add_names(departed, gpu);
            fbw_merge_card(layers, FBW_FOR_DEPARTED, &departed->gpus[departed->gpu_count - 1]);
        }
    }
    fbw_node_destroy(departed);
}
