/* Whose fault a CUDA error is. Some codes stand for a broken GPU and for a setting alike, and only
 * NVML can tell which. */
#ifndef FBW_WORKER_CUDA_ERROR_H
#define FBW_WORKER_CUDA_ERROR_H

#include "agent/protocol.h"
#include "kernels/tester.h"

/* Fails the reply: as skipped and with a remedy, unless the GPU or its driver is at fault. `index`
 * is that of the GPU that the error is about, or -1. */
void fbw_cuda_error_report(const struct fbw_device_error *err, int index, struct fbw_reply *reply);

#endif
