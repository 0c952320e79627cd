/* numa.read: node by node, a thread on each core adds up its share of that node's memory. */
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "kernels/figures.h"
#include "kernels/numa.h"
#include "kernels/sizing.h"
#include "kernels/threads.h"

enum { READERS_MAX = 64, CACHES_OUTRUN = 4 };
static const double START_DELAY_S = 0.005, READING_S = 0.03;

struct reader {
    hwloc_topology_t topology;
    hwloc_cpuset_t cpus;
    uint64_t *words;
    size_t count; /* A multiple of four. */
    uint64_t sum;
    double start_s, end_s, bytes_read, mismatches;
};

static void *write_share(void *argument)
{
    struct reader *reader = argument;
    hwloc_set_cpubind(reader->topology, reader->cpus, HWLOC_CPUBIND_THREAD);
    uint64_t word = (uintptr_t)reader->words, sum = 0;
    for (size_t i = 0; i < reader->count; i++) {
        word += 0x9E3779B97F4A7C15U;
        sum += reader->words[i] = word;
    }
    reader->sum = sum;
    return NULL;
}

static uint64_t add_up(const uint64_t *words, size_t count)
{
    uint64_t even = 0, odd = 0;
    for (size_t i = 0; i < count; i += 4) {
        even += words[i] + words[i + 2];
        odd += words[i + 1] + words[i + 3];
    }
    return even + odd;
}

static void *read_share(void *argument)
{
    struct reader *reader = argument;
    hwloc_set_cpubind(reader->topology, reader->cpus, HWLOC_CPUBIND_THREAD);
    fbw_sleep_s(fmax(reader->start_s - fbw_now_s(), 0));
    do {
        reader->mismatches += add_up(reader->words, reader->count) != reader->sum;
        reader->bytes_read += (double)(reader->count * sizeof *reader->words);
        reader->end_s = fbw_now_s();
    } while (reader->end_s < reader->start_s + READING_S);
    return NULL;
}

static int run_readers(struct reader *readers, size_t count, void *(*run)(void *),
                       struct fbw_error *err)
{
    if (!fbw_run_threads(run, readers, count, sizeof *readers))
        return fbw_fail(err, "cannot start %zu threads; raise the limit on processes", count);
    return 0;
}

static size_t share_out(hwloc_topology_t topology, hwloc_obj_t node, struct fbw_numa_memory memory,
                        struct reader *readers)
{
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    size_t cores = hwloc_get_nbobjs_inside_cpuset_by_depth(topology, node->cpuset, depth);
    size_t count = cores < READERS_MAX ? cores : READERS_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t words = memory.bytes / sizeof(uint64_t) / count / 4 * 4;
        hwloc_obj_t core =
            hwloc_get_obj_inside_cpuset_by_depth(topology, node->cpuset, depth, i * cores / count);
        readers[i] = (struct reader){.topology = topology,
                                     .cpus = core->cpuset,
                                     .words = (uint64_t *)memory.start + i * words,
                                     .count = words};
    }
    return count;
}

static int time_readers(struct reader *readers, size_t count, double *rate, double *mismatches,
                        struct fbw_error *err)
{
    double start_s = fbw_now_s() + START_DELAY_S, end_s = start_s, bytes = 0;
    for (size_t i = 0; i < count; i++)
        readers[i].start_s = start_s;
    if (run_readers(readers, count, read_share, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        bytes += readers[i].bytes_read;
        end_s = fmax(end_s, readers[i].end_s);
        *mismatches += readers[i].mismatches;
    }
    *rate = bytes / (end_s - start_s) / 1e9;
    return 0;
}

static int read_node(hwloc_topology_t topology, hwloc_obj_t node, bool injects_flips, double *rate,
                     struct fbw_checked *checked, struct fbw_error *err)
{
    struct fbw_numa_memory memory;
    struct reader readers[READERS_MAX];
    if (fbw_numa_map(topology, (int)node->os_index, checked->buffer_bytes, &memory, err) < 0)
        return -1;
    size_t count = share_out(topology, node, memory, readers);
    int status = run_readers(readers, count, write_share, err);
    if (injects_flips)
        memory.start[0] ^= 1;
    if (status == 0)
        status = time_readers(readers, count, rate, &checked->mismatches, err);
    fbw_numa_unmap(&memory);
    return status;
}

/* Nodes that share a cache each count all of it, since only one node is read at a time. */
size_t fbw_numa_read_bytes(hwloc_topology_t topology)
{
    size_t most_bytes = 512 * FBW_MIB;
    hwloc_obj_t node = NULL;
    while ((node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node))) {
        size_t bytes = 0;
        hwloc_obj_t cache = NULL;
        while ((cache = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_L3CACHE, cache)))
            if (hwloc_bitmap_intersects(cache->cpuset, node->cpuset))
                bytes += CACHES_OUTRUN * cache->attr->cache.size;
        most_bytes = bytes > most_bytes ? bytes : most_bytes;
    }
    return most_bytes;
}

int fbw_numa_read(hwloc_topology_t topology, size_t bytes, bool injects_flips,
                  struct fbw_result *result, struct fbw_error *err)
{
    size_t nodes = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE), count = 0;
    double *rates = fbw_alloc(nodes, sizeof *rates), *axis = fbw_alloc(nodes, sizeof *axis);
    struct fbw_checked checked = {.buffer_bytes = bytes};
    int status = 0;
    for (size_t i = 0; i < nodes && status == 0; i++) {
        hwloc_obj_t node = hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, i);
        /* A GPU's own memory can show as a node, which the tests of that GPU cover. */
        if (hwloc_bitmap_iszero(node->cpuset) || fbw_same_text(node->subtype, "GPUMemory"))
            continue;
        axis[count] = node->os_index;
        status = read_node(topology, node, injects_flips, &rates[count++], &checked, err);
    }
    if (status == 0)
        *result = fbw_map_result(FBW_NUMA_READ, rates, axis, count, checked);
    free(rates);
    free(axis);
    return status;
}
