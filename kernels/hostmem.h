/* A GPU's buffers in host memory, which are slow to make and so are made only when needed. */
#ifndef FBW_HOSTMEM_H
#define FBW_HOSTMEM_H

#include "kernels/device.h"
#include "kernels/numa.h"

enum fbw_hostmem_kind {
    FBW_PINNED,   /* On the GPU's NUMA node. */
    FBW_PAGEABLE, /* There too. */
    FBW_REMOTE,   /* Pinned, on the farthest node; absent if there is none. */
    FBW_STAGING,  /* Pinned, on the GPU's node, for its copies to a GPU that it cannot reach. */
    FBW_HOSTMEM_KINDS
};

struct fbw_hostmem {
    hwloc_topology_t topology; /* NULL until needed. */
    int numa_node;
    double numa_local;
    struct fbw_numa_memory memory[FBW_HOSTMEM_KINDS];
};

/* One kind's halves: the source of uploads and the target of downloads. */
struct fbw_hostmem_buffers {
    char *up, *down;
    size_t bytes; /* Of each; 0 if absent. */
};

void fbw_hostmem_init(struct fbw_hostmem *host, int numa_node);

/* Moves the whole process to the processors of the GPU's NUMA node, if that is known. */
int fbw_hostmem_bind_process(struct fbw_hostmem *host, struct fbw_device_error *err);

/* Makes what is missing of `kinds`, a set of 1 << enum fbw_hostmem_kind. */
int fbw_hostmem_provide(struct fbw_hostmem *host, const struct fbw_device *device, unsigned kinds,
                        struct fbw_device_error *err);
struct fbw_hostmem_buffers fbw_hostmem_buffers(const struct fbw_hostmem *host,
                                               enum fbw_hostmem_kind kind);

void fbw_hostmem_close(struct fbw_hostmem *host);

#endif
