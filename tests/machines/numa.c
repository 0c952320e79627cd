#include "tests/machines/numa.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "common/memory.h"
#include "kernels/figures.h"
#include "kernels/numa.h"
#include "kernels/sizing.h"
#include "tests/machines/clock.h"

STANDIN_ORIGINAL(hwloc_topology_load, real_topology_load);
STANDIN_REPLACES(hwloc_topology_load, standin_topology_load);
STANDIN_REPLACES(hwloc_set_cpubind, standin_set_cpubind);
STANDIN_REPLACES(hwloc_set_area_membind, standin_set_area_membind);
STANDIN_REPLACES(hwloc_get_area_memlocation, standin_get_area_memlocation);
STANDIN_REPLACES(fbw_numa_touch, standin_numa_touch);
STANDIN_REPLACES(fbw_numa_read, standin_numa_read);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct area {
    uintptr_t start;
    size_t bytes;
    int node;
} * areas;
static size_t area_count;

static _Atomic int process_node;
static _Thread_local int thread_node = -1;

/* A cpuset can keep a job to one node, whatever it asks for. */
static int allowed(int node)
{
    const json_t *only = standin_answer(STANDIN_NODE, "host", "only_node");
    return only ? (int)json_integer_value(only) : node;
}

int standin_thread_node(void)
{
    return allowed(thread_node < 0 ? process_node : thread_node);
}

int standin_memory_node(const void *address)
{
    int node = standin_thread_node();
    pthread_mutex_lock(&lock);
    FBW_EACH (area, areas, area_count) /* The latest binding stands. */
        if ((uintptr_t)address - area->start < area->bytes)
            node = allowed(area->node);
    pthread_mutex_unlock(&lock);
    return node;
}

int standin_topology_load(hwloc_topology_t topology)
{
    standin_spend("load_topology", 1);
    const char *shape = json_string_value(standin_answer(STANDIN_NODE, "host", "hwloc"));
    return hwloc_topology_set_synthetic(topology, shape) < 0 ? -1 : real_topology_load(topology);
}

int standin_set_cpubind(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, int flags)
{
    hwloc_nodeset_t nodes = fbw_allocated(hwloc_bitmap_alloc());
    hwloc_cpuset_to_nodeset(topology, cpus, nodes);
    if (flags & HWLOC_CPUBIND_THREAD)
        thread_node = hwloc_bitmap_first(nodes);
    else
        process_node = hwloc_bitmap_first(nodes);
    hwloc_bitmap_free(nodes);
    return 0;
}

int standin_set_area_membind(hwloc_topology_t topology, const void *start, size_t bytes,
                             hwloc_const_bitmap_t nodes, hwloc_membind_policy_t policy, int flags)
{
    (void)topology;
    (void)policy;
    (void)flags;
    pthread_mutex_lock(&lock);
    *FBW_APPEND(areas, area_count) =
        (struct area){(uintptr_t)start, bytes, hwloc_bitmap_first(nodes)};
    pthread_mutex_unlock(&lock);
    return 0;
}

int standin_get_area_memlocation(hwloc_topology_t topology, const void *start, size_t bytes,
                                 hwloc_bitmap_t nodes, int flags)
{
    (void)topology;
    (void)bytes;
    (void)flags;
    return hwloc_bitmap_only(nodes, standin_memory_node(start));
}

/* No page of a buffer is ever used, so none is made. */
void standin_numa_touch(struct fbw_numa_memory memory)
{
    standin_spend("touch_gib", (double)memory.bytes / FBW_GIB);
}

/* The processors' kernel, which like the GPU's is modelled. A buffer that fits in the last cache
 * shows that cache's rate, and none of the memory's faults. */
int standin_numa_read(hwloc_topology_t topology, size_t bytes, bool injects_flips,
                      struct fbw_result *result, struct fbw_error *err)
{
    double rates[STANDIN_GPUS_MAX], axis[STANDIN_GPUS_MAX];
    struct fbw_checked checked = {bytes, injects_flips};
    bool is_cached = (double)bytes / FBW_MIB <= standin_number(STANDIN_NODE, "host", "l3_mib");
    int count = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE);
    for (int node = 0; node < count; node++) {
        char step[32];
        snprintf(step, sizeof step, "numa.read %d", node);
        struct standin_effect effect = standin_step(STANDIN_NODE, step);
        if (effect.error)
            return fbw_fail(err, "cannot allocate %zu MiB of host memory: %s", bytes / FBW_MIB,
                            strerror(effect.error));
        standin_spend("numa_read_gib", (double)bytes / FBW_GIB);
        axis[node] = node;
        rates[node] =
            standin_number(STANDIN_NODE, "host", "gb_per_s") * (is_cached ? 4 : effect.speed);
        checked.mismatches += effect.flips;
    }
    *result = fbw_map_result(FBW_NUMA_READ, rates, axis, count, checked);
    return 0;
}
