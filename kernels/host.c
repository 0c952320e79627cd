#include "kernels/host.h"

static const struct {
    size_t bytes_max; /* Of one direction. */
    size_t directions;
    bool pinned;
} kind_info[FBW_HOST_KINDS] = {
    [FBW_PINNED] = {FBW_LINK_BYTES_MAX, 2, true},
    [FBW_PAGEABLE] = {32 * FBW_MIB, 2, false},
    [FBW_REMOTE] = {FBW_LINK_BYTES_MAX, 1, true},
};

int fbw_host_load_topology(struct fbw_host *host, struct fbw_bench_error *err)
{
    if (!host->topology && fbw_numa_load(&host->topology, &err->error) < 0)
        return fbw_our_limit(err);
    return 0;
}

int fbw_host_open(struct fbw_host *host, int numa_node, struct fbw_bench_error *err)
{
    *host = (struct fbw_host){.numa_node = numa_node, .numa_local = NAN};
    if (numa_node >= 0 && fbw_host_load_topology(host, err) < 0)
        return -1;
    fbw_numa_bind(host->topology, numa_node);
    return 0;
}

/* Kernels fill and check these buffers through the host's own addresses. */
static int pin(struct fbw_host_memory *memory, struct fbw_bench_error *err)
{
    void *seen = NULL;
    cudaError_t code = cudaHostRegister(memory->start, memory->bytes, cudaHostRegisterMapped);
    if (code == cudaSuccess) {
        cudaHostGetDevicePointer(&seen, memory->start, 0);
        if (seen == memory->start)
            return 0;
        cudaHostUnregister(memory->start);
        code = cudaErrorNotSupported;
    }
    cudaGetLastError();
    size_t mib = memory->bytes / FBW_MIB;
    fbw_host_unmap(memory);
    if (code != cudaErrorMemoryAllocation && code != cudaErrorOperatingSystem &&
        code != cudaErrorNotSupported)
        return fbw_cuda_fail(code, "pinning host memory", err);
    fbw_error_set(&err->error, "cannot pin %zu MiB of host memory: %s; check the job's limits", mib,
                  cudaGetErrorString(code));
    return fbw_our_limit(err);
}

static int make(struct fbw_host *host, const struct fbw_card *card, enum fbw_host_kind kind,
                struct fbw_bench_error *err)
{
    struct fbw_host_memory *memory = &host->memory[kind];
    int node = host->numa_node;
    if (kind == FBW_REMOTE && (node = fbw_numa_remote(host->topology, node)) < 0)
        return 0;
    size_t bytes = fbw_smaller(kind_info[kind].bytes_max, card->buffer_bytes);
    if (fbw_host_map(host->topology, node, bytes * kind_info[kind].directions, memory,
                     &err->error) < 0)
        return fbw_our_limit(err);
    fbw_host_touch(*memory);
    if (kind == FBW_PINNED)
        host->numa_local = fbw_host_is_on(host->topology, *memory, node);
    return kind_info[kind].pinned ? pin(memory, err) : 0;
}

int fbw_host_provide(struct fbw_host *host, const struct fbw_card *card, unsigned kinds,
                     struct fbw_bench_error *err)
{
    for (enum fbw_host_kind kind = 0; kind < FBW_HOST_KINDS; kind++)
        if (kinds & 1U << kind && !host->memory[kind].start && make(host, card, kind, err) < 0)
            return -1;
    return 0;
}

struct fbw_host_buffers fbw_host_buffers(const struct fbw_host *host, enum fbw_host_kind kind)
{
    struct fbw_host_memory memory = host->memory[kind];
    size_t bytes = memory.bytes / kind_info[kind].directions;
    return (struct fbw_host_buffers){.up = memory.start,
                                     .down = bytes < memory.bytes ? memory.start + bytes : NULL,
                                     .bytes = bytes};
}

void fbw_host_release(struct fbw_host *host)
{
    for (enum fbw_host_kind kind = 0; kind < FBW_HOST_KINDS; kind++) {
        if (host->memory[kind].start && kind_info[kind].pinned)
            cudaHostUnregister(host->memory[kind].start);
        fbw_host_unmap(&host->memory[kind]);
    }
}

void fbw_host_close(struct fbw_host *host)
{
    fbw_host_release(host);
    if (host->topology)
        hwloc_topology_destroy(host->topology);
    host->topology = NULL;
}
