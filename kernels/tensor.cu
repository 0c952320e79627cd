/* The kernels around a matrix product, and the product that each SM computes by itself.
 *
 * A large product is checked as Freivalds did it. Each row has an odd random weight, and a column's
 * weighted sum can be had from the operands without the product, in wrapping integer arithmetic.
 * One wrong element always changes that sum, and several cancel once in 2^31 times. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

#include "kernels/kernel.cuh"

namespace wmma = nvcuda::wmma;

enum { STEP = 16, STEPS = FBW_TILE / STEP }; /* One instruction multiplies matrices of this side. */

template <typename T> struct alignas(4 * sizeof(T)) four {
    T at[4];
};

template <typename T> static __global__ void fill_operands(void *to, struct fbw_product product)
{
    four<T> entries;
#pragma unroll
    for (int i = 0; i < 4; i++)
        entries.at[i] = T((float)fbw_product_entry(product, 4 * thread_number() + i));
    ((four<T> *)to)[thread_number()] = entries;
}

static __device__ __forceinline__ uint32_t weight_of(struct fbw_product product, uint32_t row)
{
    return fbw_word(~product.seed, row) | 1;
}

/* The whole block calls it, once. */
static __device__ uint32_t block_sum(uint32_t part)
{
    __shared__ unsigned long long total;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    add_up(&total, part);
    __syncthreads();
    return (uint32_t)total;
}

static __global__ void weigh_rows(uint32_t *row_sum, struct fbw_product product)
{
    uint32_t sum = 0;
    for (uint32_t i = threadIdx.x; i < product.side; i += blockDim.x)
        sum += weight_of(product, i) * fbw_product_entry(product, i * product.depth + blockIdx.x);
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        row_sum[blockIdx.x] = sum;
}

static __global__ void expect_columns(uint32_t *due, const uint32_t *row_sum,
                                      struct fbw_product product)
{
    uint32_t sum = 0, first = (product.side + blockIdx.x) * product.depth;
    for (uint32_t k = threadIdx.x; k < product.depth; k += blockDim.x)
        sum += row_sum[k] * fbw_product_entry(product, first + k);
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        due[blockIdx.x] = sum;
}

/* It starts with the last column, which the L2 cache is the likeliest to hold. */
template <typename T>
static __global__ void check_columns(const void *from, const uint32_t *due,
                                     struct fbw_product product, struct fbw_counters *counters)
{
    uint32_t column = gridDim.x - 1 - blockIdx.x, quads = product.side / 4, sum = 0;
    bool has_fraction = false;
#pragma unroll 4
    for (uint32_t quad = threadIdx.x; quad < quads; quad += blockDim.x) {
        four<T> found = ((const four<T> *)from)[column * quads + quad];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            int whole = (int)found.at[i];
            has_fraction |= (T)whole != found.at[i];
            sum += weight_of(product, 4 * quad + i) * whole;
        }
    }
    bool is_wrong = block_sum(sum) != due[column] * product.scale;
    if (__syncthreads_or(is_wrong || has_fraction) && threadIdx.x == 0)
        atomicAdd(&counters->wrong_words, 1);
}

typedef __half tile_operands[2][FBW_TILE][FBW_TILE];

/* Adds up the same product `rounds` times, from registers alone. */
static __device__ void multiply_tile(float *to, const tile_operands &operands, int rounds)
{
    wmma::fragment<wmma::matrix_a, STEP, STEP, STEP, __half, wmma::row_major> a[STEPS][STEPS];
    wmma::fragment<wmma::matrix_b, STEP, STEP, STEP, __half, wmma::col_major> b[STEPS][STEPS];
    wmma::fragment<wmma::accumulator, STEP, STEP, STEP, float> sums[STEPS][STEPS];
#pragma unroll
    for (int n = 0; n < STEPS * STEPS; n++) {
        int i = n / STEPS, k = n % STEPS;
        wmma::load_matrix_sync(a[i][k], &operands[0][i * STEP][k * STEP], FBW_TILE);
        wmma::load_matrix_sync(b[i][k], &operands[1][i * STEP][k * STEP], FBW_TILE);
        wmma::fill_fragment(sums[i][k], 0);
    }
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int n = 0; n < STEPS * STEPS * STEPS; n++) {
            int k = n / STEPS / STEPS, i = n / STEPS % STEPS, j = n % STEPS;
            wmma::mma_sync(sums[i][j], a[i][k], b[j][k], sums[i][j]);
        }
    }
#pragma unroll
    for (int n = 0; n < STEPS * STEPS; n++) {
        int i = n / STEPS, j = n % STEPS;
        wmma::store_matrix_sync(to + (i * FBW_TILE + j) * STEP, sums[i][j], FBW_TILE,
                                wmma::mem_row_major);
    }
}

/* The first block on each SM does the work, and writes it to the slot of its ticket. */
static __global__ void __launch_bounds__(FBW_SM_TILES *FBW_WARP)
    sm_products(float *to, struct fbw_product product, int slots, struct fbw_counters *counters)
{
    __shared__ __align__(32) tile_operands operands[FBW_SM_TILES];
    __shared__ int slot;
    uint32_t sm = sm_number(), tile = threadIdx.x / FBW_WARP, k = threadIdx.x % FBW_WARP;
    if (threadIdx.x == 0)
        slot = take_ticket(sm, counters);
    __syncthreads();
    if (slot < 0 || slot >= slots)
        return;
    for (uint32_t n = 0; n < 2 * FBW_TILE; n++) {
        uint32_t row = n / FBW_TILE * product.side + tile * FBW_TILE + n % FBW_TILE;
        operands[tile][n / FBW_TILE][n % FBW_TILE][k] =
            __int2half_rn(fbw_product_entry(product, row * product.depth + k));
    }
    __syncthreads();
    uint64_t start_ns = now_ns();
    multiply_tile(to + slot * FBW_SM_PRODUCT_WORDS + tile * FBW_TILE * FBW_TILE, operands[tile],
                  product.scale);
    __syncthreads();
    if (threadIdx.x == 0) {
        counters->sm_elapsed_ns[sm] = now_ns() - start_ns;
        counters->sm_slot[sm] = slot;
    }
}

/* A thread works out one element, and compares every SM's with it. */
static __global__ void check_sm_products(const float *from, struct fbw_product product,
                                         struct fbw_counters *counters)
{
    uint32_t word = thread_number(), i = word / FBW_TILE;
    float due = fbw_product_element(product, i, i / FBW_TILE * FBW_TILE + word % FBW_TILE);
    for (int sm = 0; sm < FBW_SMS_MAX; sm++)
        if (counters->sm_elapsed_ns[sm] &&
            from[counters->sm_slot[sm] * FBW_SM_PRODUCT_WORDS + word] != due)
            atomicAdd(&counters->sm_wrong_words[sm], 1);
}

void fbw_launch_operands(const struct fbw_work *work, cudaStream_t stream)
{
    static void (*const kernels[FBW_NUMBER_COUNT])(void *, struct fbw_product) = {
        fill_operands<__nv_bfloat16>, fill_operands<__half>, fill_operands<float>,
        fill_operands<__nv_fp8_e4m3>, fill_operands<double>};
    unsigned blocks = 2 * work->product.side * work->product.depth / 4 / FBW_BLOCK;
    kernels[work->product.number]<<<blocks, FBW_BLOCK, 0, stream>>>(work->to, work->product);
}

void fbw_launch_expect_product(const struct fbw_work *work, cudaStream_t stream)
{
    uint32_t *due = (uint32_t *)work->to, *row_sum = due + work->product.side;
    weigh_rows<<<work->product.depth, FBW_BLOCK, 0, stream>>>(row_sum, work->product);
    expect_columns<<<work->product.side, FBW_BLOCK, 0, stream>>>(due, row_sum, work->product);
}

void fbw_launch_check_product(const struct fbw_work *work, cudaStream_t stream)
{
    auto kernel = work->product.number == FBW_FP64 ? check_columns<double> : check_columns<float>;
    kernel<<<work->product.side, FBW_BLOCK, 0, stream>>>(work->from, (const uint32_t *)work->with,
                                                         work->product, work->counters);
}

void fbw_launch_sm_products(const struct fbw_work *work, cudaStream_t stream)
{
    sm_products<<<4 * work->sm_count, FBW_SM_TILES * FBW_WARP, 0, stream>>>(
        (float *)work->to, work->product, work->sm_count, work->counters);
}

void fbw_launch_check_sm_products(const struct fbw_work *work, cudaStream_t stream)
{
    check_sm_products<<<FBW_SM_PRODUCT_WORDS / FBW_BLOCK, FBW_BLOCK, 0, stream>>>(
        (const float *)work->to, work->product, work->counters);
}
