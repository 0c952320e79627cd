/* Which of a node's GPUs a run is about. No I/O.
 *
 * A run answers for the GPUs that it was given. Those that a mask, a cgroup or the plan keeps from
 * it are left out of the record and of `gpus_expected`, and counted in `gpus_left_out`. They are
 * listed as skipped only if the run was given none, or fewer than its job holds. */
#ifndef FBW_AGENT_SELECTION_H
#define FBW_AGENT_SELECTION_H

#include "agent/protocol.h"

struct fbw_selection {
    const char *mask;                    /* CUDA_VISIBLE_DEVICES, or NULL. */
    const struct fbw_strings *cuda_sees; /* If CUDA was asked: the UUIDs that the mask leaves. */
    const struct fbw_strings *wanted;    /* The plan's UUIDs and device files. */
    int job_holds;                       /* By Slurm or --gpus-expected; 0 or less if unknown. */
    struct fbw_gpu_counts counts;
    struct fbw_strings slots; /* The bus IDs of the GPUs that the driver should list. */
};

/* Whether only CUDA can read the mask: it numbers cards of several models by their speed.
 * `device_order` is CUDA_DEVICE_ORDER, or NULL. */
bool fbw_mask_needs_cuda(const char *mask, const char *device_order, const struct fbw_node *node);

/* Takes a record of the GPUs that NVML lets us reach, in its order. */
void fbw_select_gpus(struct fbw_node *node, const struct fbw_selection *selection);

#endif
