/* One rank's timed and verified NCCL operations. Each adds its figures to `answer`, or returns -1
 * with the cause in `nccl`. */
#ifndef FBW_NCCL_MEASURE_H
#define FBW_NCCL_MEASURE_H

#include "common/json.h"
#include "network/nccl/library.h"

struct fbw_nccl_rank {
    struct fbw_nccl nccl;
    int rank, ranks;
    ncclComm_t communicator;
    CUstream stream;
    size_t count; /* Floats in each of the two buffers. */
    CUdeviceptr source, target, scratch;
};

/* Makes the stream and the buffers in the present context, and fills the source. */
int fbw_nccl_prepare(struct fbw_nccl_rank *rank);

/* Out of place, and with the bus bandwidth as nccl-tests defines it. */
int fbw_nccl_all_reduce(struct fbw_nccl_rank *rank, json_t *answer);

/* From rank 0 to rank 1, and then back. */
int fbw_nccl_transfer(struct fbw_nccl_rank *rank, json_t *answer);

#endif
