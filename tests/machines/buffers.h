/* The CUDA runtime's allocations. Only small ones, such as the counters that kernels report in, are
 * real memory. A large one is a range of addresses, whose contents are kept by contents.h. */
#ifndef STANDIN_BUFFERS_H
#define STANDIN_BUFFERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STANDIN_HOST = -1 };

struct standin_buffer {
    uintptr_t start;
    size_t bytes; /* 0 for pageable memory, which CUDA does not know. */
    int gpu;      /* Or STANDIN_HOST. */
    size_t gpu_offset;
    bool is_real;
};

struct standin_buffer standin_buffer_at(const void *address);

#endif
