#include "kernels/cublas.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"

size_t fbw_operand_bytes(enum fbw_number number)
{
    static const size_t bytes[FBW_NUMBER_COUNT] = {
        [FBW_BF16] = 2, [FBW_FP16] = 2, [FBW_TF32] = 4, [FBW_FP8] = 1, [FBW_FP64] = 8};
    return bytes[number];
}

#if __has_include(<cublasLt.h>)
#include <cublasLt.h>

/* cuBLASLt accumulates FP8 slowly and exactly unless it is asked not to. */
static const struct {
    cudaDataType_t operand, sum;
    cublasComputeType_t compute;
} types[FBW_NUMBER_COUNT] = {
    [FBW_BF16] = {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [FBW_FP16] = {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [FBW_TF32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
    [FBW_FP8] = {CUDA_R_8F_E4M3, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [FBW_FP64] = {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
};

struct fbw_cublas_state {
    void *library;
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t operand_layout, product_layout;
    cublasLtMatmulHeuristicResult_t choice;
    void *workspace;
    size_t workspace_bytes;
};

static bool went_well(struct fbw_cublas *cublas, const char *function, cublasStatus_t status)
{
    if (status != CUBLAS_STATUS_SUCCESS) {
        cublas->has_failed = true;
        fbw_error_set(&cublas->limit,
                      "%s failed with cuBLAS status %d; use a cuBLAS that supports this card",
                      function, (int)status);
    }
    return status == CUBLAS_STATUS_SUCCESS;
}

#define FIND(state, function) ((__typeof__(function) *)dlsym((state)->library, #function))

/* True on success. */
#define CALL(cublas, function, ...)                                                                \
    went_well((cublas), #function,                                                                 \
              FIND((cublas)->state, function) ? FIND((cublas)->state, function)(__VA_ARGS__)       \
                                              : CUBLAS_STATUS_NOT_SUPPORTED)

/* Only the major version that we were built with is sure to run on the drivers that we run on. */
static bool start(struct fbw_cublas *cublas)
{
    struct fbw_cublas_state *state = cublas->state;
    char *name = fbw_format("libcublasLt.so.%d", CUBLAS_VER_MAJOR);
    if (!state->library && !(state->library = dlopen(name, RTLD_LAZY | RTLD_NODELETE)))
        fbw_error_set(&cublas->limit,
                      "cuBLAS was not found (%s); install it, or add its folder to LD_LIBRARY_PATH",
                      dlerror());
    free(name);
    if (!state->library || (!state->handle && !CALL(cublas, cublasLtCreate, &state->handle)))
        return false;
    cublas->version = FIND(state, cublasLtGetVersion)();
    return true;
}

static void forget_shape(struct fbw_cublas *cublas)
{
    struct fbw_cublas_state *state = cublas->state;
    if (state->operation)
        CALL(cublas, cublasLtMatmulDescDestroy, state->operation);
    if (state->operand_layout)
        CALL(cublas, cublasLtMatrixLayoutDestroy, state->operand_layout);
    if (state->product_layout)
        CALL(cublas, cublasLtMatrixLayoutDestroy, state->product_layout);
    state->operation = NULL;
    state->operand_layout = state->product_layout = NULL;
}

/* cuBLAS stores by columns, so each operand is `depth` by `side`, and the first is transposed. */
static bool describe_shape(struct fbw_cublas *cublas, struct fbw_product product)
{
    struct fbw_cublas_state *state = cublas->state;
    cudaDataType_t operand = types[product.number].operand, sum = types[product.number].sum;
    int32_t transposed = CUBLAS_OP_T;
    return CALL(cublas, cublasLtMatmulDescCreate, &state->operation, types[product.number].compute,
                sum) &&
           CALL(cublas, cublasLtMatmulDescSetAttribute, state->operation,
                CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed) &&
           CALL(cublas, cublasLtMatrixLayoutCreate, &state->operand_layout, operand, product.depth,
                product.side, product.depth) &&
           CALL(cublas, cublasLtMatrixLayoutCreate, &state->product_layout, sum, product.side,
                product.side, product.side);
}

static bool choose_kernel(struct fbw_cublas *cublas)
{
    struct fbw_cublas_state *state = cublas->state;
    cublasLtMatmulPreference_t preference = NULL;
    uint64_t workspace_bytes = state->workspace_bytes;
    int found = 0;
    bool has_answered =
        CALL(cublas, cublasLtMatmulPreferenceCreate, &preference) &&
        CALL(cublas, cublasLtMatmulPreferenceSetAttribute, preference,
             CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof workspace_bytes) &&
        CALL(cublas, cublasLtMatmulAlgoGetHeuristic, state->handle, state->operation,
             state->operand_layout, state->operand_layout, state->product_layout,
             state->product_layout, preference, 1, &state->choice, &found);
    if (preference)
        CALL(cublas, cublasLtMatmulPreferenceDestroy, preference);
    return has_answered && went_well(cublas, "cublasLtMatmulAlgoGetHeuristic",
                                     found ? state->choice.state : CUBLAS_STATUS_NOT_SUPPORTED);
}

int fbw_cublas_prepare(struct fbw_cublas *cublas, struct fbw_product product, void *workspace,
                       size_t workspace_bytes)
{
    if (!cublas->state)
        cublas->state = fbw_alloc(1, sizeof *cublas->state);
    cublas->state->workspace = workspace;
    cublas->state->workspace_bytes = workspace_bytes;
    forget_shape(cublas);
    cublas->has_failed =
        !start(cublas) || !describe_shape(cublas, product) || !choose_kernel(cublas);
    return cublas->has_failed ? -1 : 0;
}

void fbw_launch_product(const struct fbw_work *work, cudaStream_t stream)
{
    struct fbw_cublas *cublas = work->context;
    const struct fbw_cublas_state *state = cublas->state;
    struct fbw_product product = work->product;
    const float floats[] = {(float)product.scale, 0};
    const double doubles[] = {product.scale, 0};
    bool is_double = product.number == FBW_FP64;
    const char *first = work->from;
    const char *second = first + fbw_operand_bytes(product.number) * product.side * product.depth;
    CALL(cublas, cublasLtMatmul, state->handle, state->operation,
         is_double ? (const void *)&doubles[0] : &floats[0], first, state->operand_layout, second,
         state->operand_layout, is_double ? (const void *)&doubles[1] : &floats[1], work->to,
         state->product_layout, work->to, state->product_layout, &state->choice.algo,
         state->workspace, state->workspace_bytes, stream);
}

void fbw_cublas_close(struct fbw_cublas *cublas)
{
    if (!cublas->state)
        return;
    forget_shape(cublas);
    if (cublas->state->handle)
        CALL(cublas, cublasLtDestroy, cublas->state->handle);
    if (cublas->state->library)
        dlclose(cublas->state->library);
    free(cublas->state);
    cublas->state = NULL;
}

#else

int fbw_cublas_prepare(struct fbw_cublas *cublas, struct fbw_product product, void *workspace,
                       size_t workspace_bytes)
{
    (void)product, (void)workspace, (void)workspace_bytes;
    cublas->has_failed = true;
    return fbw_fail(&cublas->limit, "fleetbw was built without cublasLt.h; install cuBLAS's "
                                    "development package, and build it again");
}

void fbw_launch_product(const struct fbw_work *work, cudaStream_t stream)
{
    (void)work, (void)stream;
}

void fbw_cublas_close(struct fbw_cublas *cublas)
{
    (void)cublas;
}

#endif
