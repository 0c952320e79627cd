/* NCCL's all-reduce within one machine, and the calls of CUDA's driver that go with it. The ranks
 * are processes, which really add up each other's data: they meet through files. */
#include <cuda.h>
#include <math.h>
#include <nccl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/sysfs.h"
#include "common/file.h"
#include "common/memory.h"
#include "tests/machines/clock.h"
#include "tests/machines/context.h"

enum { BUFFERS_MAX = 8, ADDRESS_BITS = 40, ID_DIGITS = 16, POLL_US = 5000 };
static const double ring_share = 0.97, through_host_share = 0.3;

/* A buffer holds one block over and over, so only the block is kept. */
static struct buffer {
    float *block;
    size_t count;
    unsigned version; /* It rises with every change. */
} buffers[BUFFERS_MAX];
static size_t buffer_count;

/* What a rank gives the others. */
struct share {
    int gpu;
    double speed;
    bool flips;
    float block[];
};

static struct ncclComm {
    ncclUniqueId id;
    int rank, ranks, exchanges;
    ncclResult_t start_error;
    double bus_gb_per_s;
    /* The last result stands for as long as its source does. */
    const struct buffer *source;
    unsigned source_version;
    float *result;
} communicator;
static double busy_until_s;

static struct buffer *buffer_at(uintptr_t address)
{
    return &buffers[(address >> ADDRESS_BITS) - 1];
}

static size_t float_at(CUdeviceptr address)
{
    return address % (1ULL << ADDRESS_BITS) / sizeof(float);
}

static void set_block(struct buffer *buffer, const float *block, size_t count)
{
    free(buffer->block);
    *buffer = (struct buffer){fbw_copy(block, count, sizeof *block), count, buffer->version + 1};
}

static struct fbw_path_text share_path(int rank)
{
    return fbw_system_path("/nccl-%s-%d-%d", communicator.id.internal, communicator.exchanges,
                           rank);
}

static void give_share(const struct buffer *source)
{
    size_t size = sizeof(struct share) + source->count * sizeof(float);
    struct share *share = fbw_alloc(1, size);
    int gpu = standin_current()->gpu;
    struct standin_effect own = standin_step(gpu, "all-reduce"), link = standin_step(gpu, "peer");
    *share = (struct share){gpu, own.speed * link.speed, own.flips || link.flips};
    memcpy(share->block, source->block, source->count * sizeof(float));
    struct fbw_error err;
    if (standin_outcome(own.error ? own.error : link.error) == cudaSuccess &&
        fbw_write_file(share_path(communicator.rank).text, share, size, 0600, &err) < 0)
        abort();
    free(share);
}

/* As in NCCL, this waits for good if the other rank has failed. */
static struct share *take_share(int rank)
{
    char *bytes;
    struct fbw_error err;
    while (fbw_read_file(share_path(rank).text, 1 << 24, &bytes, NULL, &err) < 0)
        usleep(POLL_US);
    return (struct share *)bytes;
}

/* NCCL lays its rings over the best links, and goes through the host where there are none. */
static double ring_gb_per_s(int gpu)
{
    const json_t *rates = standin_answer(gpu, NULL, "peer_gb_per_s");
    double best = through_host_share * standin_number(gpu, "rates", "host.h2d");
    for (size_t other = 0; other < json_array_size(rates); other++)
        best = fmax(best, json_number_value(json_array_get(rates, other)));
    return ring_share * best;
}

static void reduce(const struct buffer *source, ncclRedOp_t operation)
{
    free(communicator.result);
    float *result = communicator.result = fbw_alloc(source->count, sizeof *result);
    communicator.bus_gb_per_s = INFINITY;
    for (int rank = 0; rank < communicator.ranks; rank++) {
        struct share *share = take_share(rank);
        for (size_t i = 0; i < source->count; i++)
            result[i] = operation == ncclSum ? result[i] + share->block[i]
                                             : fmaxf(result[i], share->block[i]);
        result[0] += (float)(share->flips && operation == ncclSum);
        communicator.bus_gb_per_s =
            fmin(communicator.bus_gb_per_s, share->speed * ring_gb_per_s(share->gpu));
        free(share);
    }
    communicator.exchanges++;
    communicator.source = source;
    communicator.source_version = source->version;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are NVIDIA's names. */
ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream)
{
    (void)type;
    (void)stream;
    const struct buffer *source = buffer_at((uintptr_t)from);
    struct buffer *target = buffer_at((uintptr_t)to);
    bool is_new = comm->source != source || comm->source_version != source->version;
    if (is_new)
        give_share(source);
    if (cudaPeekAtLastError() != cudaSuccess)
        return ncclUnhandledCudaError;
    if (is_new)
        reduce(source, operation);
    if (is_new || target->count != source->count)
        set_block(target, comm->result, source->count);
    double bus_bytes = (double)(count * sizeof(float)) * 2 * (comm->ranks - 1) / comm->ranks;
    busy_until_s = fmax(busy_until_s, standin_now_s()) + bus_bytes / comm->bus_gb_per_s / 1e9;
    return ncclSuccess;
}

ncclResult_t ncclGetVersion(int *version)
{
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result)
{
    return result ? "a described error" : "no error";
}

/* A system error while NCCL starts stands for a /dev/shm that is too small. */
const char *ncclGetLastError(ncclComm_t comm)
{
    (void)comm;
    return communicator.start_error == ncclSystemError
               ? "Error while creating shared memory segment /dev/shm/nccl-a1B2c3 (size 5767520)"
               : "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    *id = (ncclUniqueId){0};
    fbw_random_hex(id->internal, ID_DIGITS);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank)
{
    communicator = (struct ncclComm){.id = id, .rank = rank, .ranks = ranks};
    *comm = &communicator;
    communicator.start_error = standin_step(standin_current()->gpu, "nccl start").error;
    return communicator.start_error;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    free(comm->result);
    return ncclSuccess;
}

/* A described machine has no network. */
ncclResult_t ncclSend(const void *from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    (void)from, (void)count, (void)type, (void)peer, (void)comm, (void)stream;
    return ncclInvalidUsage;
}

ncclResult_t ncclRecv(void *to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return ncclSend(to, count, type, peer, comm, stream);
}

/* The driver and the runtime number their errors alike. */
CUresult cuInit(unsigned flags)
{
    (void)flags;
    int count;
    return (CUresult)cudaGetDeviceCount(&count);
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = cudaGetErrorString((cudaError_t)error);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return standin_gpu_at(ordinal) < 0 ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *bus_id)
{
    for (*device = 0; standin_gpu_at(*device) >= 0; ++*device)
        if (fbw_same_text(
                json_string_value(standin_answer(standin_gpu_at(*device), NULL, "address")),
                fbw_pci_address(bus_id).text))
            return CUDA_SUCCESS;
    return CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    (void)device;
    *value = 1;
    return attribute == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED ? CUDA_SUCCESS
                                                              : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    *context = NULL;
    return (CUresult)cudaSetDevice(device);
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    (void)context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    standin_wait_until(busy_until_s);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    (void)flags;
    *stream = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    (void)stream;
    return cuCtxSynchronize();
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    if (buffer_count == BUFFERS_MAX || bytes >> ADDRESS_BITS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = (CUdeviceptr)++buffer_count << ADDRESS_BITS;
    return (CUresult)standin_step(standin_current()->gpu, "allocate").error;
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char byte, size_t bytes)
{
    (void)bytes;
    float word;
    memset(&word, byte, sizeof word);
    set_block(buffer_at(address), &word, 1);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes)
{
    struct buffer *buffer = buffer_at(to);
    if (float_at(to) == 0)
        set_block(buffer, from, bytes / sizeof(float));
    bool repeats = float_at(to) % buffer->count == 0 && bytes <= buffer->count * sizeof(float) &&
                   memcmp(buffer->block, from, bytes) == 0;
    return repeats ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes)
{
    const struct buffer *buffer = buffer_at(from);
    size_t floats = bytes / sizeof(float);
    for (size_t done = 0, count; done < floats; done += count) {
        size_t first = (float_at(from) + done) % buffer->count;
        count = buffer->count - first < floats - done ? buffer->count - first : floats - done;
        memcpy((float *)to + done, buffer->block + first, count * sizeof(float));
    }
    return CUDA_SUCCESS;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
