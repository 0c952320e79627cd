#include "kernels/card.h"

#include <stdlib.h>

#include "common/memory.h"

static const struct {
    cudaError_t code;
    const char *remedy;
} our_limits[] = {
    {cudaErrorMemoryAllocation, "stop what else runs on the GPU"},
    {cudaErrorDevicesUnavailable, "another process holds the GPU in exclusive mode; stop it"},
    {cudaErrorInsufficientDriver, "update the driver, or build with an older CUDA Toolkit"},
    {cudaErrorCallRequiresNewerDriver, "update the driver, or build with an older CUDA Toolkit"},
    {cudaErrorNoKernelImageForDevice, "build with this card among --with-cuda-archs"},
    {cudaErrorUnsupportedPtxVersion, "build with this card among --with-cuda-archs"},
    {cudaErrorJitCompilerNotFound, "build with this card among --with-cuda-archs"},
    {cudaErrorJitCompilationDisabled, "build with this card among --with-cuda-archs"},
};

int fbw_cuda_fail(cudaError_t code, const char *doing, struct fbw_bench_error *err)
{
    const char *text = cudaGetErrorString(code), *remedy = NULL;
    for (size_t i = 0; i < FBW_COUNT(our_limits); i++)
        if (our_limits[i].code == code)
            remedy = our_limits[i].remedy;
    /* The runtime gives a missing driver the code of an old one. */
    int driver = 0;
    if (code == cudaErrorInsufficientDriver && (cudaDriverGetVersion(&driver), driver == 0)) {
        text = "no NVIDIA driver is installed (libcuda.so.1)";
        remedy = NULL;
    }
    err->cuda_code = (int)code;
    err->is_our_limit = remedy != NULL;
    return fbw_fail(&err->error, "%s: %s (CUDA error %d)%s%s", doing, text, err->cuda_code,
                    remedy ? "; " : "", remedy ? remedy : "");
}

int fbw_our_limit(struct fbw_bench_error *err)
{
    err->cuda_code = 0;
    err->is_our_limit = true;
    return -1;
}

int fbw_card_check(struct fbw_card *card, const char *doing, struct fbw_bench_error *err)
{
    cudaDeviceSynchronize();
    cudaError_t code = cudaGetLastError();
    if (code == cudaSuccess)
        code = card->thread_error;
    card->thread_error = cudaSuccess;
    return code == cudaSuccess ? 0 : fbw_cuda_fail(code, doing, err);
}

static char *format_uuid(const cudaUUID_t *uuid)
{
    struct fbw_string_stream text;
    FILE *out = fbw_string_begin(&text);
    fputs("GPU", out);
    for (int i = 0; i < 16; i++)
        fprintf(out, i % 2 == 0 && i != 2 && i <= 10 ? "-%02x" : "%02x", (uint8_t)uuid->bytes[i]);
    return fbw_string_end(&text);
}

int fbw_bench_list(struct fbw_strings *uuids, struct fbw_bench_error *err)
{
    int count = 0;
    cudaError_t code = cudaGetDeviceCount(&count);
    for (int ordinal = 0; ordinal < count && code == cudaSuccess; ordinal++) {
        struct cudaDeviceProp properties;
        code = cudaGetDeviceProperties(&properties, ordinal);
        if (code == cudaSuccess)
            fbw_strings_take(uuids, format_uuid(&properties.uuid));
    }
    if (code == cudaSuccess || code == cudaErrorNoDevice)
        return 0;
    return fbw_cuda_fail(code, "starting CUDA", err);
}

static int find_ordinal(const char *uuid, int *ordinal, struct fbw_bench_error *err)
{
    struct fbw_strings uuids = {0};
    int status = fbw_bench_list(&uuids, err);
    size_t at = 0;
    while (at < uuids.count && !fbw_same_text(uuids.items[at], uuid))
        at++;
    if (status == 0 && at == uuids.count) {
        *err = (struct fbw_bench_error){0};
        status = fbw_fail(&err->error, "CUDA does not show %s", uuid);
    }
    fbw_strings_clear(&uuids);
    *ordinal = (int)at;
    return status;
}

static int attribute(const struct fbw_card *card, enum cudaDeviceAttr which)
{
    int value = 0;
    cudaDeviceGetAttribute(&value, which, card->ordinal);
    return value;
}

static int create_context(struct fbw_card *card, struct fbw_bench_error *err)
{
    cudaError_t code = cudaSetDevice(card->ordinal);
    if (code != cudaSuccess)
        return fbw_cuda_fail(code, "creating a context", err);
    card->sm_count = attribute(card, cudaDevAttrMultiProcessorCount);
    card->warps_max = attribute(card, cudaDevAttrMaxThreadsPerMultiProcessor) / FBW_WARP;
    card->bus_bits = attribute(card, cudaDevAttrGlobalMemoryBusWidth);
    card->l2_bytes = attribute(card, cudaDevAttrL2CacheSize);
    card->shares_host_memory = attribute(card, cudaDevAttrIntegrated);
    for (struct fbw_lane *lane = card->lanes; lane < card->lanes + FBW_LANES; lane++) {
        cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking);
        for (size_t i = 0; i < FBW_COUNT(lane->marks); i++)
            cudaEventCreate(&lane->marks[i]);
    }
    cudaMalloc((void **)&card->tally, sizeof *card->tally);
    cudaHostAlloc((void **)&card->tally_read, sizeof *card->tally, cudaHostAllocDefault);
    cudaHostAlloc((void **)&card->gate, sizeof *card->gate, cudaHostAllocMapped);
    if (fbw_card_check(card, "creating a context", err) < 0)
        return -1;
    *card->gate = 0;
    fbw_launch_gate(card->gate, 0, card->lanes[0].stream);
    return fbw_card_check(card, "launching a kernel", err);
}

static int allocate_buffers(struct fbw_card *card, size_t wanted_bytes, struct fbw_bench_error *err)
{
    size_t free_bytes = 0, total_bytes = 0;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    if (fbw_card_check(card, "asking for the free memory", err) < 0)
        return -1;
    if (fbw_size_buffers(wanted_bytes, free_bytes, card->l2_bytes, &card->buffer_bytes,
                         &err->error) < 0)
        return fbw_our_limit(err);
    for (int i = 0; i < FBW_BUFFERS; i++)
        cudaMalloc((void **)&card->buffers[i], card->buffer_bytes);
    return fbw_card_check(card, "allocating buffers", err);
}

int fbw_card_open(struct fbw_card *card, const char *uuid, struct fbw_card_options options,
                  struct fbw_bench_error *err)
{
    card->spoils = options.spoils;
    if (find_ordinal(uuid, &card->ordinal, err) < 0 || create_context(card, err) < 0)
        return -1;
    card->seed = fbw_word((uint32_t)time(NULL), (uint32_t)(uintptr_t)card);
    return allocate_buffers(card, options.buffer_bytes, err);
}

void fbw_card_close(struct fbw_card *card)
{
    if (!card->lanes[0].stream)
        return;
    cudaSetDevice(card->ordinal);
    for (int i = 0; i < FBW_BUFFERS; i++)
        cudaFree(card->buffers[i]);
    for (size_t i = 0; i < card->spare_count; i++)
        cudaFree(card->spare_gibs[i]);
    free(card->spare_gibs);
    cudaFree(card->tally);
    cudaFreeHost(card->tally_read);
    cudaFreeHost(card->gate);
    for (struct fbw_lane *lane = card->lanes; lane < card->lanes + FBW_LANES; lane++) {
        for (size_t i = 0; i < FBW_COUNT(lane->marks) && lane->marks[i]; i++)
            cudaEventDestroy(lane->marks[i]);
        if (lane->stream)
            cudaStreamDestroy(lane->stream);
    }
    *card = (struct fbw_card){0};
}
