/* Stands in for libnccl.so.2 and the CUDA driver where ranks are on several hosts. GPU memory is
 * the host's, and the ranks of a communicator share a file in the present folder. Data is really
 * moved and summed, and then each operation waits out a modelled time.
 *
 * NCCL_STANDIN="HOST WHERE FAULT" breaks that host's communicators. WHERE is `node` or `across` for
 * an all-reduce, `transfer`, or `start`. FAULT is hang, crash, error, wrong or slow. */
#include <cuda.h>
#include <fcntl.h>
#include <nccl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { RANKS_MAX = 64, SLOT_FLOATS = 1 << 18, HOST_BYTES = 64 };
static const double bytes_per_s = 1e7;

struct shared {
    atomic_int arrivals;
    char hosts[RANKS_MAX][HOST_BYTES];
    float slots[RANKS_MAX][SLOT_FLOATS];
};

struct ncclComm {
    struct shared *shared;
    int rank, ranks, barriers;
};

static void wait_for_all(ncclComm_t comm)
{
    atomic_fetch_add(&comm->shared->arrivals, 1);
    comm->barriers++;
    while (atomic_load(&comm->shared->arrivals) < comm->barriers * comm->ranks)
        usleep(500);
}

static bool has_fault(ncclComm_t comm, const char *where, const char *fault)
{
    char wanted[2 * HOST_BYTES];
    const char *given = getenv("NCCL_STANDIN");
    snprintf(wanted, sizeof wanted, "%s %s %s", comm->shared->hosts[comm->rank], where, fault);
    return given && strcmp(given, wanted) == 0;
}

static const char *scope_of(ncclComm_t comm)
{
    return strcmp(comm->shared->hosts[0], comm->shared->hosts[comm->ranks - 1]) ? "across" : "node";
}

static void combine(ncclComm_t comm, float *target, size_t count, ncclRedOp_t operation, int only)
{
    memset(target, 0, count * sizeof *target);
    for (int rank = 0; rank < comm->ranks; rank++) {
        const float *slot = comm->shared->slots[rank];
        for (size_t i = 0; (only < 0 || only == rank) && i < count; i++)
            if (operation == ncclSum || slot[i] > target[i])
                target[i] = operation == ncclSum ? target[i] + slot[i] : slot[i];
    }
}

/* Every operation is an all-reduce, over all ranks or `only` one. */
static ncclResult_t operate(ncclComm_t comm, const char *where, const void *source, void *target,
                            size_t count, ncclRedOp_t operation, int only)
{
    bool is_timed = count > 1;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    while (is_timed && has_fault(comm, where, "hang"))
        pause();
    if (is_timed && has_fault(comm, where, "crash"))
        raise(SIGKILL);
    if (count > SLOT_FLOATS || (is_timed && has_fault(comm, where, "error")))
        return count > SLOT_FLOATS ? ncclInvalidArgument : ncclSystemError;
    if (source)
        memcpy(comm->shared->slots[comm->rank], source, count * sizeof(float));
    if (is_timed && has_fault(comm, where, "wrong"))
        comm->shared->slots[comm->rank][count / 2] += 1;
    wait_for_all(comm);
    if (target)
        combine(comm, target, count, operation, only);

    double slowness = has_fault(comm, where, "slow") ? 2 : 1;
    end.tv_nsec += (long)(1e9 * slowness * (double)(count * sizeof(float)) / bytes_per_s);
    end.tv_sec += end.tv_nsec / 1000000000;
    end.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
    wait_for_all(comm);
    return ncclSuccess;
}

/* NOLINTBEGIN(readability-inconsistent-*, performance-no-int-to-ptr, misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

ncclResult_t ncclGetVersion(int *version)
{
    *version = 22809;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result)
{
    return result == ncclSystemError ? "unhandled system error" : "invalid argument";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    *id = (ncclUniqueId){"communicator-XXXXXX"};
    int fd = mkstemp(id->internal);
    return fd < 0 || ftruncate(fd, sizeof(struct shared)) < 0 || close(fd) < 0 ? ncclSystemError
                                                                               : ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank)
{
    static struct ncclComm own;
    int fd = open(id.internal, O_RDWR);
    own = (struct ncclComm){
        mmap(NULL, sizeof(struct shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), rank, ranks,
        0};
    if (own.shared == MAP_FAILED || ranks > RANKS_MAX)
        return ncclSystemError;
    gethostname(own.shared->hosts[rank], HOST_BYTES - 1);
    printf("NCCL INFO a line of the log, which has no end");
    *comm = &own;
    while (has_fault(&own, "start", "hang"))
        pause();
    wait_for_all(&own);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *source, void *target, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream)
{
    return operate(comm, scope_of(comm), source, target, count, operation, -1);
}

ncclResult_t ncclSend(const void *source, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    return operate(comm, "transfer", source, NULL, count, ncclSum, comm->rank);
}

ncclResult_t ncclRecv(void *target, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return operate(comm, "transfer", NULL, target, count, ncclSum, peer);
}

#define SUCCEEDS(call, effect)                                                                     \
    CUresult call                                                                                  \
    {                                                                                              \
        effect;                                                                                    \
        return CUDA_SUCCESS;                                                                       \
    }

/* clang-format off */
SUCCEEDS(cuInit(unsigned flags), )
SUCCEEDS(cuGetErrorName(CUresult result, const char **name), *name = "CUDA_ERROR_UNKNOWN")
SUCCEEDS(cuDeviceGet(CUdevice *device, int ordinal), *device = ordinal)
SUCCEEDS(cuDeviceGetByPCIBusId(CUdevice *device, const char *address), *device = 0)
SUCCEEDS(cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device), *value = 1)
SUCCEEDS(cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device), *context = NULL)
SUCCEEDS(cuCtxSetCurrent(CUcontext context), )
SUCCEEDS(cuCtxSynchronize(void), )
SUCCEEDS(cuStreamCreate(CUstream *stream, unsigned flags), *stream = NULL)
SUCCEEDS(cuStreamSynchronize(CUstream stream), )
SUCCEEDS(cuMemAlloc(CUdeviceptr *address, size_t bytes), *address = (CUdeviceptr)malloc(bytes))
SUCCEEDS(cuMemsetD8(CUdeviceptr to, unsigned char byte, size_t bytes), memset((void *)to, byte, bytes))
SUCCEEDS(cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes), memcpy((void *)to, from, bytes))
SUCCEEDS(cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes), memcpy(to, (void *)from, bytes))
/* clang-format on */
/* NOLINTEND(readability-inconsistent-*, performance-no-int-to-ptr, misc-unused-parameters) */
