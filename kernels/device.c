#include "kernels/device.h"

#include <stdlib.h>

#include "common/memory.h"

static const struct {
    cudaError_t code;
    const char *remedy;
} our_limits[] = {
    {cudaErrorMemoryAllocation, "stop what else runs on the GPU"},
    {cudaErrorOperatingSystem, "check the job's limits, and which system calls its sandbox allows"},
    {cudaErrorStubLibrary, "take the toolkit's stubs folder out of LD_LIBRARY_PATH"},
    {cudaErrorCompatNotSupportedOnDevice, "take the cuda-compat folder out of LD_LIBRARY_PATH"},
    {cudaErrorMpsConnectionFailed, "start the MPS daemon, or unset CUDA_MPS_PIPE_DIRECTORY"},
    {cudaErrorMpsRpcFailure, "restart the MPS daemon, or unset CUDA_MPS_PIPE_DIRECTORY"},
    {cudaErrorMpsServerNotReady, "restart the MPS daemon, or unset CUDA_MPS_PIPE_DIRECTORY"},
    {cudaErrorMpsMaxClientsReached, "stop other clients of the MPS server"},
    {cudaErrorMpsMaxConnectionsReached, "stop other clients of the MPS server"},
    {cudaErrorInsufficientDriver, "update the driver, or build with an older CUDA Toolkit"},
    {cudaErrorCallRequiresNewerDriver, "update the driver, or build with an older CUDA Toolkit"},
    {cudaErrorNoKernelImageForDevice, "build with this card among --with-cuda-archs"},
    {cudaErrorUnsupportedPtxVersion, "build with this card among --with-cuda-archs"},
    {cudaErrorJitCompilerNotFound, "build with this card among --with-cuda-archs"},
    {cudaErrorJitCompilationDisabled, "build with this card among --with-cuda-archs"},
};

int fbw_device_fail(cudaError_t code, const char *doing, struct fbw_device_error *err)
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

int fbw_device_our_limit(struct fbw_device_error *err)
{
    err->cuda_code = 0;
    err->is_our_limit = true;
    return -1;
}

int fbw_device_check(struct fbw_device *device, const char *doing, struct fbw_device_error *err)
{
    cudaDeviceSynchronize();
    cudaError_t code = cudaGetLastError();
    if (code == cudaSuccess)
        code = device->thread_error;
    device->thread_error = cudaSuccess;
    return code == cudaSuccess ? 0 : fbw_device_fail(code, doing, err);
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

int fbw_device_list(struct fbw_strings *uuids, struct fbw_device_error *err)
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
    return fbw_device_fail(code, "starting CUDA", err);
}

static int find_ordinal(const char *uuid, int *ordinal, struct fbw_device_error *err)
{
    struct fbw_strings uuids = {0};
    int status = fbw_device_list(&uuids, err);
    size_t at = 0;
    while (at < uuids.count && !fbw_same_text(uuids.items[at], uuid))
        at++;
    if (status == 0 && at == uuids.count) {
        *err = (struct fbw_device_error){0};
        status = fbw_fail(&err->error, "CUDA does not show %s", uuid);
    }
    fbw_strings_clear(&uuids);
    *ordinal = (int)at;
    return status;
}

static int attribute(const struct fbw_device *device, enum cudaDeviceAttr which)
{
    int value = 0;
    cudaDeviceGetAttribute(&value, which, device->ordinal);
    return value;
}

static int create_context(struct fbw_device *device, struct fbw_device_error *err)
{
    cudaError_t code = cudaSetDevice(device->ordinal);
    if (code != cudaSuccess)
        return fbw_device_fail(code, "creating a context", err);
    device->sm_count = attribute(device, cudaDevAttrMultiProcessorCount);
    device->warps_max = attribute(device, cudaDevAttrMaxThreadsPerMultiProcessor) / FBW_WARP;
    device->bus_bits = attribute(device, cudaDevAttrGlobalMemoryBusWidth);
    device->l2_bytes = attribute(device, cudaDevAttrL2CacheSize);
    device->capability = 10 * attribute(device, cudaDevAttrComputeCapabilityMajor) +
                         attribute(device, cudaDevAttrComputeCapabilityMinor);
    for (struct fbw_stream *stream = device->streams; stream < device->streams + FBW_STREAMS;
         stream++) {
        cudaStreamCreateWithFlags(&stream->handle, cudaStreamNonBlocking);
        for (size_t i = 0; i < FBW_COUNT(stream->events); i++)
            cudaEventCreate(&stream->events[i]);
        cudaEventCreateWithFlags(&stream->handover, cudaEventDisableTiming);
    }
    cudaMalloc((void **)&device->counters, sizeof *device->counters);
    cudaHostAlloc((void **)&device->counters_read, sizeof *device->counters, cudaHostAllocDefault);
    cudaHostAlloc((void **)&device->gate, sizeof *device->gate, cudaHostAllocMapped);
    if (fbw_device_check(device, "creating a context", err) < 0)
        return -1;
    *device->gate = 0;
    fbw_launch_gate(device->gate, 0, device->streams[0].handle);
    return fbw_device_check(device, "launching a kernel", err);
}

static int allocate_buffers(struct fbw_device *device, size_t wanted_bytes,
                            struct fbw_device_error *err)
{
    size_t free_bytes = 0, total_bytes = 0;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    if (fbw_device_check(device, "asking for the free memory", err) < 0)
        return -1;
    if (fbw_size_buffers(wanted_bytes, free_bytes, device->l2_bytes, &device->buffer_bytes,
                         &err->error) < 0)
        return fbw_device_our_limit(err);
    for (int i = 0; i < FBW_BUFFERS; i++)
        cudaMalloc((void **)&device->buffers[i], device->buffer_bytes);
    return fbw_device_check(device, "allocating buffers", err);
}

int fbw_device_open(struct fbw_device *device, const char *uuid, struct fbw_device_options options,
                    struct fbw_device_error *err)
{
    device->injects_flips = options.injects_flips;
    if (find_ordinal(uuid, &device->ordinal, err) < 0 || create_context(device, err) < 0)
        return -1;
    device->may_take_all =
        options.buffer_bytes == FBW_BUFFER_BYTES_MAX && !attribute(device, cudaDevAttrIntegrated);
    device->seed = fbw_word((uint32_t)time(NULL), (uint32_t)(uintptr_t)device);
    return allocate_buffers(device, options.buffer_bytes, err);
}

void fbw_device_close(struct fbw_device *device)
{
    if (!device->streams[0].handle)
        return;
    cudaSetDevice(device->ordinal);
    for (int i = 0; i < FBW_BUFFERS; i++)
        cudaFree(device->buffers[i]);
    FBW_EACH (spare, device->spare_gibs.items, device->spare_gibs.count)
        cudaFree(spare->start);
    free(device->spare_gibs.items);
    cudaFree(device->counters);
    cudaFreeHost(device->counters_read);
    cudaFreeHost(device->gate);
    for (struct fbw_stream *stream = device->streams; stream < device->streams + FBW_STREAMS;
         stream++) {
        for (size_t i = 0; i < FBW_COUNT(stream->events) && stream->events[i]; i++)
            cudaEventDestroy(stream->events[i]);
        if (stream->handover)
            cudaEventDestroy(stream->handover);
        if (stream->handle)
            cudaStreamDestroy(stream->handle);
    }
    *device = (struct fbw_device){0};
}
