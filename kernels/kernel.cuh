/* What the kernels share. */
#ifndef FBW_KERNEL_CUH
#define FBW_KERNEL_CUH

#include <math.h>
#include <stdint.h>
#include <string.h>

extern "C" {
#include "kernels/launch.h"
}

static __device__ __forceinline__ uint32_t thread_number()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* The grid in which each thread has one 16-byte access. */
static inline unsigned covering_blocks(size_t bytes, unsigned threads)
{
    return bytes / sizeof(uint4) / threads;
}

static __device__ __forceinline__ uint64_t sum_of(uint4 words)
{
    return (uint64_t)words.x + words.y + words.z + words.w;
}

static __device__ __forceinline__ uint64_t now_ns()
{
    uint64_t time_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns)::"memory");
    return time_ns;
}

static __device__ __forceinline__ uint32_t sm_number()
{
    uint32_t sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    return sm % FBW_SMS_MAX;
}

/* The first block on each SM gets the next number from 0; the others get -1. */
static __device__ __forceinline__ int take_ticket(uint32_t sm, struct fbw_counters *counters)
{
    return atomicExch(&counters->sm_claimed[sm], 1) ? -1 : (int)atomicAdd(&counters->tickets, 1);
}

static __device__ __forceinline__ struct fbw_sum *warp_sum(struct fbw_counters *counters)
{
    uint32_t block = blockIdx.y * gridDim.x + blockIdx.x;
    uint32_t thread = (block * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    return &counters->sums[thread / FBW_WARP % FBW_SUMS];
}

/* Adds each thread's sum, which is under 2^52, to the total. Whole warps call it. */
static __device__ __forceinline__ void add_up(unsigned long long *total, uint64_t sum)
{
#if __CUDA_ARCH__ >= 800
    uint32_t low = __reduce_add_sync(~0U, (uint32_t)sum & 0x3FFFFFF);
    sum = ((uint64_t)__reduce_add_sync(~0U, (uint32_t)(sum >> 26)) << 26) + low;
#else
    for (int distance = FBW_WARP / 2; distance > 0; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
#endif
    if (threadIdx.x % FBW_WARP == 0)
        atomicAdd(total, sum);
}

#endif
