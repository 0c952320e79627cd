#include "kernels/hostmem.h"

static const struct {
    size_t bytes_max; /* Of one direction. */
    size_t directions;
    bool pinned;
} kind_info[FBW_HOSTMEM_KINDS] = {
    [FBW_PINNED] = {FBW_LINK_BYTES_MAX, 2, true},
    [FBW_PAGEABLE] = {32 * FBW_MIB, 2, false},
    [FBW_REMOTE] = {FBW_LINK_BYTES_MAX, 1, true},
    [FBW_STAGING] = {FBW_LINK_BYTES_MAX, 1, true},
};

void fbw_hostmem_init(struct fbw_hostmem *host, int numa_node)
{
    *host = (struct fbw_hostmem){.numa_node = numa_node, .numa_local = NAN};
}

static int load_topology(struct fbw_hostmem *host, struct fbw_device_error *err)
{
    if (host->numa_node >= 0 && !host->topology && fbw_numa_load(&host->topology, &err->error) < 0)
        return fbw_device_our_limit(err);
    return 0;
}

int fbw_hostmem_bind_process(struct fbw_hostmem *host, struct fbw_device_error *err)
{
    if (load_topology(host, err) < 0)
        return -1;
    fbw_numa_bind(host->topology, host->numa_node);
    return 0;
}

/* Kernels fill and check these buffers through the host's own addresses. */
static int pin(struct fbw_numa_memory *memory, struct fbw_device_error *err)
{
    void *seen = NULL;
    cudaError_t code = cudaHostRegister(memory->start, memory->bytes,
                                        cudaHostRegisterMapped | cudaHostRegisterPortable);
    if (code == cudaSuccess) {
        cudaHostGetDevicePointer(&seen, memory->start, 0);
        if (seen == memory->start)
            return 0;
        cudaHostUnregister(memory->start);
        code = cudaErrorNotSupported;
    }
    cudaGetLastError();
    size_t mib = memory->bytes / FBW_MIB;
    fbw_numa_unmap(memory);
    if (code != cudaErrorMemoryAllocation && code != cudaErrorOperatingSystem &&
        code != cudaErrorNotSupported)
        return fbw_device_fail(code, "pinning host memory", err);
    fbw_error_set(&err->error, "cannot pin %zu MiB of host memory: %s; check the job's limits", mib,
                  cudaGetErrorString(code));
    return fbw_device_our_limit(err);
}

static int make(struct fbw_hostmem *host, const struct fbw_device *device,
                enum fbw_hostmem_kind kind, struct fbw_device_error *err)
{
    struct fbw_numa_memory *memory = &host->memory[kind];
    int node = host->numa_node;
    if (load_topology(host, err) < 0)
        return -1;
    if (kind == FBW_REMOTE && (node = fbw_numa_remote(host->topology, node)) < 0)
        return 0;
    size_t bytes = fbw_smaller(kind_info[kind].bytes_max, device->buffer_bytes);
    if (fbw_numa_map(host->topology, node, bytes * kind_info[kind].directions, memory,
                     &err->error) < 0)
        return fbw_device_our_limit(err);
    fbw_numa_touch(*memory);
    if (kind == FBW_PINNED)
        host->numa_local = fbw_numa_is_on(host->topology, *memory, node);
    return kind_info[kind].pinned ? pin(memory, err) : 0;
}

int fbw_hostmem_provide(struct fbw_hostmem *host, const struct fbw_device *device, unsigned kinds,
                        struct fbw_device_error *err)
{
    for (enum fbw_hostmem_kind kind = 0; kind < FBW_HOSTMEM_KINDS; kind++)
        if (kinds & 1U << kind && !host->memory[kind].start && make(host, device, kind, err) < 0)
            return -1;
    return 0;
}

struct fbw_hostmem_buffers fbw_hostmem_buffers(const struct fbw_hostmem *host,
                                               enum fbw_hostmem_kind kind)
{
    struct fbw_numa_memory memory = host->memory[kind];
    size_t bytes = memory.bytes / kind_info[kind].directions;
    return (struct fbw_hostmem_buffers){.up = memory.start,
                                        .down = bytes < memory.bytes ? memory.start + bytes : NULL,
                                        .bytes = bytes};
}

void fbw_hostmem_close(struct fbw_hostmem *host)
{
    for (enum fbw_hostmem_kind kind = 0; kind < FBW_HOSTMEM_KINDS; kind++) {
        if (host->memory[kind].start && kind_info[kind].pinned)
            cudaHostUnregister(host->memory[kind].start);
        fbw_numa_unmap(&host->memory[kind]);
    }
    if (host->topology)
        hwloc_topology_destroy(host->topology);
    host->topology = NULL;
}
