#include "kernels/numa.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "common/memory.h"
#include "kernels/sizing.h"
#include "kernels/threads.h"

int fbw_numa_load(hwloc_topology_t *topology, struct fbw_error *err)
{
    if (hwloc_topology_init(topology) < 0)
        return fbw_fail(err, "cannot start hwloc: %s", strerror(errno));
    hwloc_topology_set_io_types_filter(*topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(*topology) == 0)
        return 0;
    fbw_error_set(err, "hwloc cannot read this machine's topology: %s", strerror(errno));
    hwloc_topology_destroy(*topology);
    *topology = NULL;
    return -1;
}

/* NULL also for a node outside our cpuset. */
static hwloc_obj_t find_node(hwloc_topology_t topology, int node)
{
    return node < 0 ? NULL : hwloc_get_numanode_obj_by_os_index(topology, node);
}

void fbw_numa_bind(hwloc_topology_t topology, int node)
{
    hwloc_obj_t found = find_node(topology, node);
    if (found && !hwloc_bitmap_iszero(found->cpuset))
        hwloc_set_cpubind(topology, found->cpuset, HWLOC_CPUBIND_PROCESS);
}

/* The smallest part of the machine that holds two nodes is the larger the farther they are apart.
 * Memory without processors of its own (a GPU's, or CXL) is not a place where buffers stray. */
int fbw_numa_remote(hwloc_topology_t topology, int node)
{
    hwloc_obj_t home = find_node(topology, node), other = NULL;
    int remote = -1, least_depth = INT_MAX;
    hwloc_bitmap_t both = fbw_allocated(hwloc_bitmap_alloc());
    while (home && (other = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, other))) {
        if (hwloc_bitmap_iszero(other->cpuset) ||
            hwloc_bitmap_intersects(other->cpuset, home->cpuset))
            continue;
        hwloc_bitmap_or(both, home->cpuset, other->cpuset);
        hwloc_obj_t holder = hwloc_get_obj_covering_cpuset(topology, both);
        if (holder && holder->depth < least_depth) {
            least_depth = holder->depth;
            remote = (int)other->os_index;
        }
    }
    hwloc_bitmap_free(both);
    return remote;
}

/* Huge pages are quicker to touch and to pin, and spare an IOMMU most of its misses. */
int fbw_numa_map(hwloc_topology_t topology, int node, size_t bytes, struct fbw_numa_memory *memory,
                 struct fbw_error *err)
{
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return fbw_fail(err, "cannot allocate %zu MiB of host memory: %s; raise the job's limit",
                        bytes / FBW_MIB, strerror(errno));
    madvise(start, bytes, MADV_HUGEPAGE);
    hwloc_obj_t found = find_node(topology, node);
    if (found)
        hwloc_set_area_membind(topology, start, bytes, found->nodeset, HWLOC_MEMBIND_BIND,
                               HWLOC_MEMBIND_BYNODESET);
    *memory = (struct fbw_numa_memory){start, bytes};
    return 0;
}

static void *touch(void *argument)
{
    const struct fbw_numa_memory *part = argument;
    for (size_t at = 0; at < part->bytes; at += 4 * FBW_KIB)
        part->start[at] = 0;
    return NULL;
}

/* The kernel's zeroing of new pages is most of the cost of pinning, and it spreads over cores. */
void fbw_numa_touch(struct fbw_numa_memory memory)
{
    enum { PARTS = 8 };
    struct fbw_numa_memory parts[PARTS];
    size_t bytes = memory.bytes / PARTS;
    for (size_t i = 0; i < PARTS; i++)
        parts[i] = (struct fbw_numa_memory){memory.start + i * bytes, bytes};
    if (!fbw_run_threads(touch, parts, PARTS, sizeof *parts))
        touch(&memory);
}

void fbw_numa_unmap(struct fbw_numa_memory *memory)
{
    if (memory->start)
        munmap(memory->start, memory->bytes);
    *memory = (struct fbw_numa_memory){0};
}

double fbw_numa_is_on(hwloc_topology_t topology, struct fbw_numa_memory memory, int node)
{
    if (node < 0)
        return NAN;
    hwloc_bitmap_t nodes = fbw_allocated(hwloc_bitmap_alloc());
    double local = NAN;
    if (hwloc_get_area_memlocation(topology, memory.start, memory.bytes, nodes,
                                   HWLOC_MEMBIND_BYNODESET) == 0 &&
        !hwloc_bitmap_iszero(nodes))
        local = hwloc_bitmap_weight(nodes) == 1 && hwloc_bitmap_isset(nodes, node);
    hwloc_bitmap_free(nodes);
    return local;
}
