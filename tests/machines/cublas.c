/* cuBLASLt without a GPU. The worker exports these functions itself, as it does NVML's. */
#include <stdlib.h>

#include "common/memory.h"
#include "tests/machines/clock.h"
#include "tests/machines/tensor.h"

#if __has_include(<cublasLt.h>)
#include <cublasLt.h>

/* The library's descriptors are opaque, and hold these in their place. */
struct layout {
    cudaDataType type;
    uint32_t rows, columns;
};

static cublasStatus_t outcome(const char *step)
{
    const struct standin_context *context = standin_current();
    return context ? (cublasStatus_t)standin_step(context->gpu, step).error
                   : CUBLAS_STATUS_NOT_INITIALIZED;
}

static enum fbw_number number_of(cublasLtMatrixLayout_t layout)
{
    static const cudaDataType types[FBW_NUMBER_COUNT] = {CUDA_R_16BF, CUDA_R_16F, CUDA_R_32F,
                                                         CUDA_R_8F_E4M3, CUDA_R_64F};
    enum fbw_number number = 0;
    while (number + 1 < FBW_NUMBER_COUNT && types[number] != ((struct layout *)layout)->type)
        number++;
    return number;
}

static cublasStatus_t release(void *descriptor)
{
    free(descriptor);
    return CUBLAS_STATUS_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are NVIDIA's names. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    cublasStatus_t status = outcome("cublas start");
    standin_spend("start_cublas", 1);
    *handle = status ? NULL : fbw_alloc(1, 1);
    return status;
}

size_t cublasLtGetVersion(void)
{
    return (size_t)standin_number(STANDIN_NODE, "cuda", "cublas");
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle)
{
    return release(handle);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation,
                                        cublasComputeType_t compute, cudaDataType_t scale)
{
    *operation = fbw_alloc(1, sizeof **operation);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes)
{
    return attribute == CUBLASLT_MATMUL_DESC_TRANSA ? CUBLAS_STATUS_SUCCESS
                                                    : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation)
{
    return release(operation);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t stride)
{
    *layout = fbw_copy(&(struct layout){type, rows, columns}, 1, sizeof(struct layout));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout)
{
    return release(layout);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference)
{
    *preference = fbw_alloc(1, sizeof **preference);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t bytes)
{
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference)
{
    return release(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t *choices, int *found)
{
    standin_spend("choose_product", 1);
    *choices = (cublasLtMatmulHeuristicResult_t){0};
    *found = 1;
    return outcome("cublas choose");
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspace_bytes, cudaStream_t stream)
{
    const struct layout *operand = (const struct layout *)a_layout;
    enum fbw_number number = number_of(a_layout);
    struct fbw_product product = {
        .number = number,
        .side = operand->columns,
        .depth = operand->rows,
        .scale = (int)(number == FBW_FP64 ? *(const double *)alpha : *(const float *)alpha)};
    cublasStatus_t status = outcome("cublas launch");
    if (status == CUBLAS_STATUS_SUCCESS)
        standin_multiply(product, d, a, b, stream);
    return status;
}
/* NOLINTEND(misc-unused-parameters) */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#endif
