#include "coordinator/history/reading.h"

const struct fbw_gpu *fbw_find_card(const struct fbw_node *node, const struct fbw_gpu *card)
{
    const struct fbw_gpu *found = fbw_node_gpu_by_uuid(node, card->uuid);
    for (size_t i = 0; !found && i < node->gpu_count; i++) {
        const struct fbw_gpu *gpu = &node->gpus[i];
        bool same_place = gpu->pci_bus_id && card->pci_bus_id
                              ? fbw_same_text(gpu->pci_bus_id, card->pci_bus_id)
                              : gpu->index == card->index;
        if (same_place && !(gpu->uuid && card->uuid))
            found = gpu;
    }
    return found;
}

bool fbw_reading_is_usable(const struct fbw_policy *policy, const struct fbw_gpu *gpu)
{
    return gpu->results.count > 0 && !fbw_policy_gpu_was_busy(policy, &gpu->facts) &&
           !fbw_policy_gpu_is_implausible(policy, gpu);
}

static bool failed_to_start(const struct fbw_node *node)
{
    return fbw_fact(&node->facts, FBW_FACT_CUDA_ERROR) > 0 ||
           fbw_fact(&node->facts, FBW_FACT_NVML_ERROR) > 0;
}

bool fbw_card_failed(const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    if (failed_to_start(node))
        return false;
    if (gpu->status == FBW_STATUS_LOST)
        return node->status == FBW_NODE_OK;
    return gpu->status == FBW_STATUS_FAILED || gpu->status == FBW_STATUS_TIMEOUT;
}

bool fbw_record_measured(const struct fbw_policy *policy, const struct fbw_node *node)
{
    for (size_t i = 0; i < node->gpu_count; i++)
        if (fbw_reading_is_usable(policy, &node->gpus[i]) || fbw_card_failed(node, &node->gpus[i]))
            return true;
    return node->status == FBW_NODE_SILENT || node->status == FBW_NODE_PARTIAL ||
           failed_to_start(node);
}
