/* NUMA choices on machines that hwloc makes up, and numa.read on this one. */
#include <stdlib.h>

#include "kernels/numa.h"
#include "kernels/sizing.h"
#include "tests/unit/unit.h"

static hwloc_topology_t load(const char *synthetic)
{
    hwloc_topology_t topology;
    struct fbw_error err;
    if (synthetic)
        setenv("HWLOC_SYNTHETIC", synthetic, 1);
    int status = fbw_numa_load(&topology, &err);
    unsetenv("HWLOC_SYNTHETIC");
    REQUIRE(status == 0);
    return topology;
}

static int remote_of(const char *synthetic, int node)
{
    hwloc_topology_t topology = load(synthetic);
    int remote = fbw_numa_remote(topology, node);
    hwloc_topology_destroy(topology);
    return remote;
}

static void the_remote_node_is_on_the_other_socket(void)
{
    CU_ASSERT_EQUAL(remote_of("package:2 numa:1 core:4 pu:2", 0), 1);
    CU_ASSERT_EQUAL(remote_of("package:2 numa:4 core:2 pu:1", 1), 4);
    CU_ASSERT_EQUAL(remote_of("package:2 numa:4 core:2 pu:1", 6), 0);
    CU_ASSERT_EQUAL(remote_of("package:1 numa:2 core:2 pu:1", 0), 1);
}

static void some_machines_have_no_remote_node(void)
{
    CU_ASSERT_EQUAL(remote_of("package:1 numa:1 core:4 pu:2", 0), -1);
    CU_ASSERT_EQUAL(remote_of("package:1 [numa] [numa] core:4 pu:2", 0), -1);
    CU_ASSERT_EQUAL(remote_of("package:2 numa:1 core:4 pu:2", 5), -1);
    CU_ASSERT_EQUAL(fbw_numa_remote(NULL, -1), -1);
}

static void placement_is_read_back_and_not_assumed(void)
{
    hwloc_topology_t topology = load(NULL);
    int node = (int)hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0)->os_index;
    struct fbw_numa_memory memory;
    struct fbw_error err;
    CU_ASSERT_EQUAL(hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PCI_DEVICE), 0);
    REQUIRE(fbw_numa_map(topology, node, FBW_MIB, &memory, &err) == 0);
    fbw_numa_touch(memory);
    /* A container may forbid the question, which leaves both answers unknown. */
    double here = fbw_numa_is_on(topology, memory, node);
    double there = fbw_numa_is_on(topology, memory, node + 1);
    CU_ASSERT((here == 1 && there == 0) || (isnan(here) && isnan(there)));
    CU_ASSERT(isnan(fbw_numa_is_on(topology, memory, -1)));
    fbw_numa_unmap(&memory);
    hwloc_topology_destroy(topology);
}

static void every_node_is_read_and_verified(void)
{
    hwloc_topology_t topology = load("package:2 numa:1 core:3 pu:1");
    for (int injects_flips = 0; injects_flips <= 1; injects_flips++) {
        struct fbw_result result;
        struct fbw_error err;
        REQUIRE(fbw_numa_read(topology, FBW_MIB, injects_flips, &result, &err) == 0);
        REQUIRE(fbw_detail_of(&result).value_count == 2);
        CU_ASSERT(fbw_detail_of(&result).axis[0] == 0 && fbw_detail_of(&result).axis[1] == 1 &&
                  fbw_detail_of(&result).min > 0);
        CU_ASSERT_EQUAL(result.mismatches > 0, injects_flips);
        fbw_result_clear(&result);
    }
    hwloc_topology_destroy(topology);
}

static size_t mib_read_on(const char *synthetic)
{
    hwloc_topology_t topology = load(synthetic);
    size_t bytes = fbw_numa_read_bytes(topology);
    hwloc_topology_destroy(topology);
    return bytes / FBW_MIB;
}

static void the_buffer_outruns_the_caches_of_a_node(void)
{
    CU_ASSERT_EQUAL(mib_read_on("package:2 numa:1 core:4 pu:1"), 512);
    CU_ASSERT_EQUAL(mib_read_on("package:2 numa:1 l3:1(size=110100480) core:4 pu:1"), 512);
    /* An EPYC 9684X has twelve caches of 96 MiB, and can be set up as one node or as four. */
    CU_ASSERT_EQUAL(mib_read_on("package:2 numa:1 l3:12(size=100663296) core:2 pu:1"), 4608);
    CU_ASSERT_EQUAL(mib_read_on("package:2 numa:4 l3:3(size=100663296) core:2 pu:1"), 1152);
    /* One cache of 320 MiB that two nodes share. */
    CU_ASSERT_EQUAL(mib_read_on("package:2 l3:1(size=335544320) numa:2 core:2 pu:1"), 1280);
}

const CU_TestInfo unit_cases[] = {
    CASE(the_remote_node_is_on_the_other_socket),  CASE(some_machines_have_no_remote_node),
    CASE(placement_is_read_back_and_not_assumed),  CASE(every_node_is_read_and_verified),
    CASE(the_buffer_outruns_the_caches_of_a_node), CU_TEST_INFO_NULL,
};
