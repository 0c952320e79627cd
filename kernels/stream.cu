/* Device memory at its best. Each grid covers its buffer: blocks start in
 * order, so the whole GPU works on one narrow window of memory, which a looping kernel's blocks
 * drift out of. */
#include "kernels/kernel.cuh"

template <int LOADS>
static __global__ void read_words(const uint4 *from, uint32_t mask, struct fbw_counters *counters)
{
    from += (blockIdx.x * blockDim.x * LOADS & mask) + threadIdx.x;
    uint64_t sum = 0;
#pragma unroll
    for (int load = 0; load < LOADS; load++)
        sum += sum_of(__ldcg(from + load * blockDim.x));
    add_up(&warp_sum(counters)->read, sum);
}

static __global__ void write_words(uint4 *to, uint32_t seed)
{
    uint32_t first = 4 * thread_number();
    to[thread_number()] = make_uint4(fbw_word(seed, first), fbw_word(seed, first + 1),
                                     fbw_word(seed, first + 2), fbw_word(seed, first + 3));
}

static __global__ void copy(uint4 *__restrict__ to, const uint4 *__restrict__ from)
{
    to[thread_number()] = from[thread_number()];
}

template <int FLOATS> struct alignas(FLOATS * sizeof(float)) floats {
    float at[FLOATS];
};

template <int FLOATS>
static __global__ void triad(void *__restrict__ to, const void *__restrict__ from,
                             const void *__restrict__ with)
{
    floats<FLOATS> b = ((const floats<FLOATS> *)from)[thread_number()];
    floats<FLOATS> c = ((const floats<FLOATS> *)with)[thread_number()];
#pragma unroll
    for (int i = 0; i < FLOATS; i++)
        b.at[i] = fbw_triad(b.at[i], c.at[i]);
    ((floats<FLOATS> *)to)[thread_number()] = b;
}

static __global__ void resident_copy(uint4 *to, const uint4 *from, uint32_t count)
{
#pragma unroll 1
    for (uint32_t i = thread_number(); i < count; i += gridDim.x * blockDim.x)
        to[i] = from[i];
}

static unsigned tuned_blocks(const struct fbw_work *work)
{
    return work->bytes / work->tuning.thread_bytes / work->tuning.threads;
}

void fbw_launch_read(const struct fbw_work *work, cudaStream_t stream)
{
    int loads = work->tuning.thread_bytes / sizeof(uint4);
    auto kernel = loads == 1 ? read_words<1> : loads == 2 ? read_words<2> : read_words<4>;
    kernel<<<tuned_blocks(work) * work->repeats, work->tuning.threads, 0, stream>>>(
        (const uint4 *)work->from, work->bytes / sizeof(uint4) - 1, work->counters);
}

void fbw_launch_write(const struct fbw_work *work, cudaStream_t stream)
{
    write_words<<<tuned_blocks(work), work->tuning.threads, 0, stream>>>((uint4 *)work->to,
                                                                         work->image.seed);
}

void fbw_launch_copy(const struct fbw_work *work, cudaStream_t stream)
{
    copy<<<tuned_blocks(work), work->tuning.threads, 0, stream>>>((uint4 *)work->to,
                                                                  (const uint4 *)work->from);
}

void fbw_launch_triad(const struct fbw_work *work, cudaStream_t stream)
{
    auto kernel = work->tuning.thread_bytes == sizeof(float2) ? triad<2> : triad<4>;
    kernel<<<tuned_blocks(work), work->tuning.threads, 0, stream>>>(work->to, work->from,
                                                                    work->with);
}

void fbw_launch_resident_copy(const struct fbw_work *work, cudaStream_t stream)
{
    int blocks = work->warps > 32 ? 2 : 1; /* On each SM; a block holds 32 warps at most. */
    resident_copy<<<work->sm_count * blocks, work->warps / blocks * FBW_WARP, 0, stream>>>(
        (uint4 *)work->to, (const uint4 *)work->from, work->bytes / sizeof(uint4));
}
