/* The host's NUMA nodes: binding to one, placing memory on one, and each one's bandwidth. Nodes
 * have the operating system's numbers; -1 is none. */
#ifndef FBW_NUMA_H
#define FBW_NUMA_H

#include <hwloc.h>

#include "common/error.h"
#include "common/result.h"

/* Processors and memory alone: looking for devices would enter the GPU driver, which can hang. */
int fbw_numa_load(hwloc_topology_t *topology, struct fbw_error *err);

/* Moves this process to the node's processors, as far as its cpuset allows. */
void fbw_numa_bind(hwloc_topology_t topology, int node);

/* The node with processors that is farthest from this one. */
int fbw_numa_remote(hwloc_topology_t topology, int node);

struct fbw_numa_memory {
    char *start;
    size_t bytes;
};

/* Untouched pages that prefer the node. With no node, `topology` may be NULL. */
int fbw_numa_map(hwloc_topology_t topology, int node, size_t bytes, struct fbw_numa_memory *memory,
                 struct fbw_error *err);
void fbw_numa_touch(struct fbw_numa_memory memory); /* Of a multiple of 32 KiB. */
void fbw_numa_unmap(struct fbw_numa_memory *memory);

/* 1 if all the touched pages are on the node, 0 if not, NAN if the system does not tell. */
double fbw_numa_is_on(hwloc_topology_t topology, struct fbw_numa_memory memory, int node);

/* How much of each node numa.read must read for its L3 caches to hold little of it. */
size_t fbw_numa_read_bytes(hwloc_topology_t topology);

/* numa.read over `bytes` of each node. `injects_flips` flips a bit, which verification must find.
 */
int fbw_numa_read(hwloc_topology_t topology, size_t bytes, bool injects_flips,
                  struct fbw_result *result, struct fbw_error *err);

#endif
