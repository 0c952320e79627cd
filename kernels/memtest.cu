/* One pass of the memory test over one region. */
#include "kernels/kernel.cuh"

static __device__ __forceinline__ uint4 test_words(struct fbw_image image, uint32_t quad)
{
    return make_uint4(fbw_memtest_word(image, 4 * quad), fbw_memtest_word(image, 4 * quad + 1),
                      fbw_memtest_word(image, 4 * quad + 2), fbw_memtest_word(image, 4 * quad + 3));
}

static __device__ __forceinline__ void note_wrong(struct fbw_image image, uint32_t index,
                                                  uint32_t bits, struct fbw_counters *counters)
{
    unsigned long long before = bits ? atomicAdd(&counters->wrong_words, 1) : ~0ULL;
    if (before < FBW_WRONG_WORDS_KEPT)
        counters->first_wrong[before] = {fbw_memtest_address(image, index), bits};
}

/* Blocks start in order, so the pass moves through the region as a narrow front. */
static __global__ void march(uint4 *to, const uint4 *from, struct fbw_image image,
                             struct fbw_image next, bool descends, struct fbw_counters *counters)
{
    uint32_t block = descends ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    uint32_t quad = block * blockDim.x + threadIdx.x;
    uint4 due = test_words(image, quad), found = from ? from[quad] : due;
    to[quad] = test_words(next, quad);
    if (found.x == due.x && found.y == due.y && found.z == due.z && found.w == due.w)
        return;
    note_wrong(image, 4 * quad, found.x ^ due.x, counters);
    note_wrong(image, 4 * quad + 1, found.y ^ due.y, counters);
    note_wrong(image, 4 * quad + 2, found.z ^ due.z, counters);
    note_wrong(image, 4 * quad + 3, found.w ^ due.w, counters);
}

void fbw_launch_march(const struct fbw_work *work, cudaStream_t stream)
{
    march<<<covering_blocks(work->bytes, FBW_BLOCK), FBW_BLOCK, 0, stream>>>(
        (uint4 *)work->to, (const uint4 *)work->from, work->image, work->next_image, work->descends,
        work->counters);
}
