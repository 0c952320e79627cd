#include "kernels/regions.h"

#include "common/memory.h"

void fbw_take_regions(struct fbw_regions *taken, size_t bytes, size_t reserve_bytes)
{
    size_t free_bytes = 0, total_bytes = 0;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    for (; free_bytes >= bytes + reserve_bytes; free_bytes -= bytes) {
        void *start = NULL;
        cudaError_t code = cudaMalloc(&start, bytes);
        if (code == cudaErrorMemoryAllocation)
            cudaGetLastError(); /* It was taken meanwhile, which is no fault. */
        if (code != cudaSuccess)
            return;
        *FBW_APPEND(taken->items, taken->count) = (struct fbw_region){start, bytes};
    }
}

/* The driver scrubs freed memory with the copy engines, which halves uploads for some tenths of a
 * second. That is why the GiBs are kept. */
struct fbw_regions fbw_list_regions(struct fbw_device *device)
{
    struct fbw_regions all = {0};
    size_t bytes = fbw_smaller(device->buffer_bytes, FBW_GIB);
    for (int i = 0; i < FBW_BUFFERS; i++)
        for (size_t offset = 0; offset < device->buffer_bytes; offset += bytes)
            *FBW_APPEND(all.items, all.count) =
                (struct fbw_region){device->buffers[i] + offset, bytes};
    /* Smaller buffers mean that little is free. */
    if (bytes == FBW_GIB && device->may_take_all)
        fbw_take_regions(&device->spare_gibs, FBW_GIB, FBW_RESERVE_BYTES);
    FBW_EACH (spare, device->spare_gibs.items, device->spare_gibs.count)
        *FBW_APPEND(all.items, all.count) = *spare;
    return all;
}
