/* Device memory at its best. Each grid covers its buffer with 16-byte accesses: blocks start in
 * order, so the whole GPU works on one narrow window of memory, which a looping kernel's blocks
 * drift out of. */
#include "kernels/device.cuh"

enum { READ_THREADS = 256, READ_LOADS = 4, WRITE_THREADS = 256, COPY_THREADS = 256 };
enum { TRIAD_THREADS = 256 };

static __global__ void read_words(const uint4 *from, uint32_t mask, struct fbw_tally *tally)
{
    from += (blockIdx.x * READ_THREADS * READ_LOADS & mask) + threadIdx.x;
    uint64_t sum = 0;
#pragma unroll
    for (int load = 0; load < READ_LOADS; load++)
        sum += sum_of(__ldcg(from + load * READ_THREADS));
    add_to_tally(tally->read, sum);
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

static __global__ void triad(float4 *__restrict__ to, const float4 *__restrict__ from,
                             const float4 *__restrict__ with)
{
    float4 b = from[thread_number()], c = with[thread_number()];
    to[thread_number()] = make_float4(fbw_triad(b.x, c.x), fbw_triad(b.y, c.y), fbw_triad(b.z, c.z),
                                      fbw_triad(b.w, c.w));
}

static __global__ void resident_copy(uint4 *to, const uint4 *from, uint32_t count)
{
#pragma unroll 1
    for (uint32_t i = thread_number(); i < count; i += gridDim.x * blockDim.x)
        to[i] = from[i];
}

void fbw_launch_read(const struct fbw_work *work, cudaStream_t stream)
{
    unsigned blocks = covering_blocks(work->bytes, READ_THREADS * READ_LOADS) * work->repeats;
    read_words<<<blocks, READ_THREADS, 0, stream>>>((const uint4 *)work->from,
                                                    work->bytes / sizeof(uint4) - 1, work->tally);
}

void fbw_launch_write(const struct fbw_work *work, cudaStream_t stream)
{
    write_words<<<covering_blocks(work->bytes, WRITE_THREADS), WRITE_THREADS, 0, stream>>>(
        (uint4 *)work->to, work->image.seed);
}

void fbw_launch_copy(const struct fbw_work *work, cudaStream_t stream)
{
    copy<<<covering_blocks(work->bytes, COPY_THREADS), COPY_THREADS, 0, stream>>>(
        (uint4 *)work->to, (const uint4 *)work->from);
}

void fbw_launch_triad(const struct fbw_work *work, cudaStream_t stream)
{
    triad<<<covering_blocks(work->bytes, TRIAD_THREADS), TRIAD_THREADS, 0, stream>>>(
        (float4 *)work->to, (const float4 *)work->from, (const float4 *)work->with);
}

void fbw_launch_resident_copy(const struct fbw_work *work, cudaStream_t stream)
{
    int blocks = work->warps > 32 ? 2 : 1; /* On each SM; a block holds 32 warps at most. */
    resident_copy<<<work->sm_count * blocks, work->warps / blocks * FBW_WARP, 0, stream>>>(
        (uint4 *)work->to, (const uint4 *)work->from, work->bytes / sizeof(uint4));
}
