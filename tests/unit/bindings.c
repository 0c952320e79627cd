/* Every test has code behind it, and what needs no GPU behaves without one. */
#include "kernels/measure.h"
#include "tests/unit/unit.h"

static void every_test_of_one_gpu_is_bound(void)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        const struct fbw_binding *binding = fbw_binding_of(test);
        bool of_one_gpu = fbw_tests[test].phase <= FBW_PHASE_TOGETHER;
        CHECK_TEXT((binding != NULL) == of_one_gpu ? "" : fbw_tests[test].name, "");
        if (!binding)
            continue;
        CU_ASSERT_PTR_NOT_NULL(binding->measure);
        CU_ASSERT_EQUAL(fbw_tests[binding->test].phase, fbw_tests[test].phase);
        /* Only a test that takes its turn may use the host link. */
        CU_ASSERT_EQUAL(binding->uses_host, fbw_tests[test].phase != FBW_PHASE_DEVICE);
    }
}

static void the_bytes_named_are_the_bytes_counted(void)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        const struct fbw_binding *binding = fbw_binding_of(test);
        const struct fbw_pattern *pattern = fbw_pattern_of(test);
        if (!binding || (!pattern && binding->measure != fbw_measure_stream))
            continue;
        bool reads = pattern ? pattern->from != FBW_WALK_NONE : binding->reads > 0;
        bool writes = pattern ? pattern->to != FBW_WALK_NONE : binding->writes > 0;
        CHECK_TEXT(fbw_tests[test].bytes, !writes ? "read" : reads ? "read + written" : "written");
    }
}

static void our_limits_are_told_from_faults(void)
{
    struct fbw_device_error err;
    CU_ASSERT_EQUAL(fbw_device_fail(cudaErrorNoKernelImageForDevice, "launching", &err), -1);
    CU_ASSERT(err.is_our_limit && err.cuda_code == 209);
    CHECK_CONTAINS(err.error.text, "--with-cuda-archs");
    fbw_device_fail(cudaErrorStubLibrary, "opening", &err);
    CU_ASSERT(err.is_our_limit && err.cuda_code == 34);
    fbw_device_fail(cudaErrorECCUncorrectable, "memory.read", &err);
    CU_ASSERT(!err.is_our_limit && err.cuda_code == 214);
    CHECK_CONTAINS(err.error.text, "memory.read: ");
}

static void a_gpu_that_is_not_there_cannot_be_opened(void)
{
    struct fbw_tester_setup setup = {.uuid = "GPU-none", .numa_node = -1, .suite = FBW_QUICK};
    struct fbw_tester *tester = NULL;
    struct fbw_peers *peers = fbw_peers_create(1);
    struct fbw_device_error err;
    CU_ASSERT(fbw_tester_open(&setup, &tester, &err) < 0 && !tester);
    CU_ASSERT(fbw_peers_open(peers, 0, &setup, &err) < 0);
    fbw_peers_destroy(peers);
    CU_ASSERT(err.cuda_code != 0 || strstr(err.error.text, "GPU-none"));
}

const CU_TestInfo unit_cases[] = {
    CASE(every_test_of_one_gpu_is_bound),
    CASE(the_bytes_named_are_the_bytes_counted),
    CASE(our_limits_are_told_from_faults),
    CASE(a_gpu_that_is_not_there_cannot_be_opened),
    CU_TEST_INFO_NULL,
};
