/* One kernel for every row of patterns.def. All that shapes its instructions is a template
 * argument, so each row compiles to the plain kernel that one would write for it. */
#include "kernels/kernel.cuh"

/* Aligned to its size, so that it moves in one access. CUDA's own wide types are deprecated. */
template <int BYTES> struct alignas(BYTES) element {
    uint32_t words[BYTES / 4];
};
template <> struct element<1> {
    uint8_t words[1];
};
template <> struct element<2> {
    uint16_t words[1];
};

static __device__ __forceinline__ struct fbw_position place_of(uint32_t access, bool flat)
{
    return {blockIdx.x, blockIdx.y, threadIdx.x, flat ? 0 : threadIdx.y, access};
}

/* One spare element a row puts a tile's column into 32 different banks. */
static __device__ __forceinline__ uint32_t padded(uint32_t slot)
{
    return slot + slot / FBW_WARP;
}

template <fbw_walk FROM, fbw_walk TO, int BYTES, int ACCESSES, int PARTS, bool STAGED>
static __global__ void __launch_bounds__(FBW_BLOCK)
    pattern(void *__restrict__ output, const void *__restrict__ input, struct fbw_grid grid,
            uint32_t seed, struct fbw_counters *counters)
{
    const struct fbw_shape shape = {ACCESSES, PARTS};
    const bool flat = FROM != FBW_WALK_ROWS && FROM != FBW_WALK_COLUMNS;
    const element<BYTES> *from = (const element<BYTES> *)input;
    element<BYTES> *to = (element<BYTES> *)output, held[ACCESSES];
#pragma unroll
    for (int i = 0; i < ACCESSES; i++) {
        if constexpr (FROM == FBW_WALK_NONE)
            held[i] = {fbw_word(seed, fbw_walk_index(TO, shape, grid, place_of(i, flat)))};
        else
            held[i] = from[fbw_walk_index(FROM, shape, grid, place_of(i, flat))];
    }
    if constexpr (STAGED) {
        __shared__ element<BYTES> tile[(FBW_BLOCK + FBW_BLOCK_ROWS) * ACCESSES];
#pragma unroll
        for (int i = 0; i < ACCESSES; i++)
            tile[padded(fbw_slot(place_of(i, flat)))] = held[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ACCESSES; i++)
            held[i] = tile[padded(fbw_staged_slot(TO, shape, place_of(i, flat)))];
    }
    uint64_t sum = 0;
#pragma unroll
    for (int i = 0; i < ACCESSES; i++) {
        if (TO != FBW_WALK_NONE)
            to[fbw_walk_index(TO, shape, grid, place_of(i, flat))] = held[i];
        for (uint32_t word : held[i].words)
            sum += word;
    }
    if (TO == FBW_WALK_NONE)
        add_up(&warp_sum(counters)->read, sum);
}

typedef void pattern_kernel(void *, const void *, struct fbw_grid, uint32_t, struct fbw_counters *);

static pattern_kernel *kernel_of(enum fbw_test test)
{
    switch (test) {
#define PATTERN(id, from, to, width, accesses, parts, staged, ...)                                 \
    case FBW_PATTERN_##id:                                                                         \
        return pattern<FBW_WALK_##from, FBW_WALK_##to, width, accesses, parts, staged>;
#include "kernels/patterns.def"
#undef PATTERN
    default:
        return NULL;
    }
}

void fbw_launch_pattern(const struct fbw_work *work, cudaStream_t stream)
{
    struct fbw_grid grid = fbw_pattern_grid(work->pattern, work->bytes);
    dim3 blocks(grid.blocks_x, grid.blocks_y), threads(grid.threads_x, FBW_BLOCK / grid.threads_x);
    kernel_of(work->pattern->test)<<<blocks, threads, 0, stream>>>(
        work->to, work->from, grid, work->image.seed, work->counters);
}
