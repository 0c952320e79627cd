/* A job on the first GPU that checks nothing, to set beside fleetbw or to disturb it.
 *
 * Usage: gpu_job multiply|copy SECONDS. The first is a bare loop of cublasGemmEx on the operands of
 * the sustained load, and the second streams over 2 GiB, or over what little is free. It prints a
 * line when it has begun, and at the end its mean rate in GFLOP/s or GB/s. */
#include <dlfcn.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "kernels/harness.h"
#include "kernels/products.h"

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>

struct gemm {
    cublasHandle_t handle;
    __typeof__(cublasGemmEx) *call;
};

static void launch_gemm(const struct fbw_work *work, cudaStream_t stream)
{
    (void)stream;
    const struct gemm *gemm = work->context;
    const float one = 1, zero = 0;
    int side = (int)work->product.side, depth = (int)work->product.depth;
    const uint16_t *first = work->from, *second = first + (size_t)side * depth;
    if (gemm->call(gemm->handle, CUBLAS_OP_T, CUBLAS_OP_N, side, side, depth, &one, first,
                   CUDA_R_16BF, depth, second, CUDA_R_16BF, depth, &zero, work->to, CUDA_R_32F,
                   side, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT) != CUBLAS_STATUS_SUCCESS)
        abort();
}

static int use_gemm(struct fbw_work *work, cudaStream_t stream, struct fbw_error *err)
{
    static struct gemm gemm;
    char *name = fbw_format("libcublas.so.%d", CUBLAS_VER_MAJOR);
    void *library = dlopen(name, RTLD_LAZY);
    free(name);
#define FIND(function) ((__typeof__(function) *)dlsym(library, #function))
    if (!library || FIND(cublasCreate_v2)(&gemm.handle) != CUBLAS_STATUS_SUCCESS)
        return fbw_fail(err, "cuBLAS did not start");
    FIND(cublasSetStream_v2)(gemm.handle, stream);
    gemm.call = FIND(cublasGemmEx);
    work->launch = launch_gemm;
    work->context = &gemm;
    return 0;
}
#else
static int use_gemm(struct fbw_work *work, cudaStream_t stream, struct fbw_error *err)
{
    (void)work, (void)stream;
    return fbw_fail(err, "it was built without cublas_v2.h");
}
#endif

static void repeat(struct fbw_device *device, const struct fbw_work *work, double amount,
                   double duration_s)
{
    double timed_s = 0, done = 0, end_s = fbw_now_s() + duration_s;
    puts("begun");
    fflush(stdout);
    do {
        struct fbw_timing timing = fbw_time(device, work, FBW_SAMPLES_MAX);
        for (int i = 0; i < timing.count; i++)
            timed_s += timing.seconds[i];
        done += amount * timing.count;
    } while (fbw_now_s() < end_s);
    printf("%g\n", done / timed_s / 1e9);
}

static int multiply(struct fbw_device *device, double duration_s, struct fbw_error *err)
{
    struct fbw_cublas cublas = {0};
    struct fbw_work work;
    int status = fbw_lay_out_product(device, &cublas, FBW_BF16, FBW_FOR_LOAD, &work);
    if (status < 0)
        *err = cublas.limit;
    else if ((status = use_gemm(&work, device->streams[0].handle, err)) == 0)
        repeat(device, &work, fbw_product_operations(work.product), duration_s);
    fbw_cublas_close(&cublas);
    return status;
}

static void copy(struct fbw_device *device, double duration_s)
{
    struct fbw_work work = {fbw_launch_copy, .to = device->buffers[1], .from = device->buffers[0],
                            .bytes = device->buffer_bytes, .tuning = {FBW_BLOCK, 16}};
    repeat(device, &work, 2.0 * (double)work.bytes, duration_s);
}

static int open_first(struct fbw_device *device, size_t buffer_bytes, struct fbw_device_error *err)
{
    struct fbw_strings uuids = {0};
    struct fbw_device_options options = {.buffer_bytes = buffer_bytes};
    int status = fbw_device_list(&uuids, err) == 0 && uuids.count > 0 ? 0 : -1;
    fbw_device_close(device);
    if (status == 0)
        status = fbw_device_open(device, uuids.items[0], options, err);
    fbw_strings_clear(&uuids);
    return status;
}

int main(int argc, char **argv)
{
    bool copies = argc == 3 && fbw_same_text(argv[1], "copy");
    if (!copies && !(argc == 3 && fbw_same_text(argv[1], "multiply"))) {
        fputs("Usage: gpu_job multiply|copy SECONDS\n", stderr);
        return EXIT_FAILURE;
    }
    struct fbw_device device = {0};
    struct fbw_device_error err = {.error.text = "CUDA shows no GPU"};
    double duration_s = strtod(argv[2], NULL);
    int status = open_first(&device, FBW_GIB, &err);
    if (status < 0 && copies)
        status = open_first(&device, 64 * FBW_MIB, &err);
    if (status == 0 && copies)
        copy(&device, duration_s);
    else if (status == 0)
        status = multiply(&device, duration_s, &err.error);
    if (status == 0)
        status = fbw_device_check(&device, argv[1], &err);
    if (status < 0)
        fprintf(stderr, "gpu_job: %s\n", err.error.text);
    fbw_device_close(&device);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
