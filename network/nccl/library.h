/* NCCL and the CUDA driver, loaded when we run, so that an installation works without either. */
#ifndef FBW_NCCL_LIBRARY_H
#define FBW_NCCL_LIBRARY_H

#include <cuda.h>
#include <nccl.h>

#include "common/error.h"
#include "common/result.h"

/* cuda.h maps each name to its present version, here as in the calls. */
/* clang-format off */
#define FBW_CUDA_CALLS(CALL) \
    CALL(cuInit) CALL(cuGetErrorName) CALL(cuDeviceGet) CALL(cuDeviceGetByPCIBusId) \
    CALL(cuDeviceGetAttribute) CALL(cuDevicePrimaryCtxRetain) CALL(cuCtxSetCurrent) \
    CALL(cuStreamCreate) CALL(cuStreamSynchronize) CALL(cuMemAlloc) CALL(cuMemsetD8) \
    CALL(cuMemcpyHtoD) CALL(cuMemcpyDtoH) CALL(cuCtxSynchronize)
#define FBW_NCCL_CALLS(CALL) \
    CALL(ncclGetVersion) CALL(ncclGetErrorString) CALL(ncclGetUniqueId) CALL(ncclCommInitRank) \
    CALL(ncclCommDestroy) CALL(ncclAllReduce) CALL(ncclSend) CALL(ncclRecv)
/* clang-format on */

struct fbw_nccl {
#define MEMBER(name) __typeof__(name) *(name);
    FBW_CUDA_CALLS(MEMBER)
    FBW_NCCL_CALLS(MEMBER)
#undef MEMBER
    const char *(*last_error)(ncclComm_t); /* ncclGetLastError; NULL before NCCL 2.13. */
    /* Of the first call that went wrong. Our own limits are `skipped`. */
    enum fbw_status status;
    struct fbw_error reason;
};

/* Each returns 0, or -1 after setting the status and the reason. */
int fbw_nccl_load(struct fbw_nccl *nccl);
int fbw_nccl_check(struct fbw_nccl *nccl, const char *step, ncclResult_t result);
int fbw_nccl_check_cuda(struct fbw_nccl *nccl, const char *step, CUresult result);

#endif
