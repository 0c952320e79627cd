/* A GPU's buffers in host memory, which are slow to make and so are made only when needed. */
#ifndef FBW_HOST_H
#define FBW_HOST_H

#include "kernels/card.h"
#include "kernels/numa.h"

enum fbw_host_kind {
    FBW_PINNED,   /* On the GPU's NUMA node. */
    FBW_PAGEABLE, /* There too. */
    FBW_REMOTE,   /* Pinned, on the farthest node; absent if there is none. */
    FBW_HOST_KINDS
};

struct fbw_host {
    hwloc_topology_t topology; /* NULL until needed. */
    int numa_node;
    double numa_local;
    struct fbw_host_memory memory[FBW_HOST_KINDS];
};

/* One kind's halves: the source of uploads and the target of downloads. */
struct fbw_host_buffers {
    char *up, *down;
    size_t bytes; /* Of each; 0 if absent. */
};

/* Binds the process to the node. */
int fbw_host_open(struct fbw_host *host, int numa_node, struct fbw_bench_error *err);
int fbw_host_load_topology(struct fbw_host *host, struct fbw_bench_error *err);

/* Makes what is missing of `kinds`, a set of 1 << enum fbw_host_kind. */
int fbw_host_provide(struct fbw_host *host, const struct fbw_card *card, unsigned kinds,
                     struct fbw_bench_error *err);
struct fbw_host_buffers fbw_host_buffers(const struct fbw_host *host, enum fbw_host_kind kind);

/* Gives back the buffers, which can be made again. */
void fbw_host_release(struct fbw_host *host);
void fbw_host_close(struct fbw_host *host);

#endif
