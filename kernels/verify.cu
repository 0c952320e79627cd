/* The kernels around a measurement: they lay out its input, gate it and check its output. */
#include "kernels/kernel.cuh"

static const uint64_t GATE_LIMIT_NS = 2000000;

static __device__ __forceinline__ uint4 image_words(struct fbw_image image, uint32_t quad)
{
    return make_uint4(fbw_image_word(image, 4 * quad), fbw_image_word(image, 4 * quad + 1),
                      fbw_image_word(image, 4 * quad + 2), fbw_image_word(image, 4 * quad + 3));
}

static __global__ void fill(uint4 *to, struct fbw_image image)
{
    to[thread_number()] = image_words(image, thread_number());
}

/* It goes backwards, so that a faulty SM does not check the very words that it computed. */
static __global__ void check(const uint4 *from, struct fbw_image image,
                             struct fbw_counters *counters)
{
    uint32_t quad = (gridDim.x - 1 - blockIdx.x) * blockDim.x + threadIdx.x;
    uint4 found = from[quad], due = image_words(image, quad);
    int wrong = (found.x != due.x) + (found.y != due.y) + (found.z != due.z) + (found.w != due.w);
    if (wrong)
        atomicAdd(&counters->wrong_words, wrong);
}

static __global__ void expect(struct fbw_word_set words, uint32_t seed,
                              struct fbw_counters *counters)
{
    uint64_t sum = 0;
    for (uint32_t k = thread_number(); k < words.count; k += gridDim.x * blockDim.x)
        sum += fbw_word(seed, fbw_word_set_index(words, k));
    add_up(&warp_sum(counters)->expected, sum);
}

static __global__ void flip_bit(uint32_t *word)
{
    *word ^= 0x100;
}

/* Under CUDA_LAUNCH_BLOCKING or a profiler the host cannot open the gate before this returns. */
static __global__ void hold(const volatile uint32_t *gate, uint32_t ticket)
{
    uint64_t start_ns = now_ns();
    while (*gate != ticket && now_ns() - start_ns < GATE_LIMIT_NS)
        ;
}

void fbw_launch_fill(const struct fbw_work *work, cudaStream_t stream)
{
    fill<<<covering_blocks(work->bytes, FBW_BLOCK), FBW_BLOCK, 0, stream>>>((uint4 *)work->to,
                                                                            work->image);
}

void fbw_launch_check(const struct fbw_work *work, cudaStream_t stream)
{
    check<<<covering_blocks(work->bytes, FBW_BLOCK), FBW_BLOCK, 0, stream>>>(
        (const uint4 *)work->from, work->image, work->counters);
}

void fbw_launch_expect(const struct fbw_work *work, cudaStream_t stream)
{
    expect<<<work->words.count / (64 * FBW_BLOCK) + 1, FBW_BLOCK, 0, stream>>>(
        work->words, work->image.seed, work->counters);
}

void fbw_launch_flip_bit(void *word, cudaStream_t stream)
{
    flip_bit<<<1, 1, 0, stream>>>((uint32_t *)word);
}

void fbw_launch_gate(const volatile uint32_t *gate, uint32_t ticket, cudaStream_t stream)
{
    hold<<<1, 1, 0, stream>>>(gate, ticket);
}
