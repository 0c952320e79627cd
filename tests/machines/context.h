/* CUDA's view of the machine: the GPUs that it shows, their contexts, and each thread's error. */
#ifndef STANDIN_CONTEXT_H
#define STANDIN_CONTEXT_H

#include "tests/machines/streams.h"

struct standin_context {
    cudaStream_t default_stream; /* NULL until the context exists. */
    int gpu;
    int numa_node; /* Of the thread that made it, and so of its staging buffers. */
    bool reaches[STANDIN_GPUS_MAX];
    size_t allocated_bytes;
    double slice_used_s;
    unsigned launches;
};

/* The calling thread's context, which is created if need be. NULL if that fails or the process is
 * spoiled; the thread's error then says why. */
struct standin_context *standin_current(void);
struct standin_context *standin_context_of(int gpu);

/* The GPU that CUDA shows at that ordinal, or -1. */
int standin_gpu_at(int ordinal);

/* Keeps any error as the thread's last, and returns it. A sticky error takes precedence. */
cudaError_t standin_outcome(int error);

/* Tells NVML what the context now holds. */
void standin_set_allocated(struct standin_context *context, size_t bytes);

#endif
