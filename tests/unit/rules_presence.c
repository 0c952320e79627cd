/* The rules on what is there and was measured, each firing and just not firing. */
#include "tests/unit/fleets.h"

static void drop_last_gpu(struct fbw_node *node)
{
    fbw_gpu_clear(&node->gpus[--node->gpu_count]);
}

static void a_silent_node_explains_missing_and_lost_gpus(void)
{
    struct fbw_fleet fleet = healthy(1, 3);
    add_nodes(&fleet, 1, 0);
    node_at(&fleet, 0)->status = FBW_NODE_PARTIAL;
    node_at(&fleet, 1)->status = FBW_NODE_SILENT;
    SET(node_at(&fleet, 0), GPUS_EXPECTED, 4);
    unload(gpu_at(&fleet, 0, 1), FBW_STATUS_LOST);
    FINDS(&fleet, "n0 node_silent critical; n1 node_silent critical");
    unload(gpu_at(&fleet, 0, 2), FBW_STATUS_TIMEOUT);
    FINDS(&fleet, "n0 node_silent critical; n1 node_silent critical; n0:2 gpu_failed critical");

    struct fbw_report report;
    fbw_judge(&fleet, NULL, &report);
    CU_ASSERT_EQUAL(report.nodes[0].gpus[0].verdict, FBW_OK);
    CU_ASSERT_EQUAL(report.nodes[0].gpus[1].verdict, FBW_UNKNOWN);
    CU_ASSERT_EQUAL(report.nodes[0].gpus[2].verdict, FBW_CRITICAL);
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

static void an_unreadable_record_is_no_missing_gpu(void)
{
    struct fbw_fleet fleet = healthy(1, 2);
    fbw_fleet_add(&fleet, fbw_node_create("n1"))->unreadable = fbw_strdup("n1.json: it is empty");
    FINDS(&fleet, "n1 record_unreadable unknown");
    fleet.members[0].unreadable = fbw_strdup("copy.json repeats n0");
    SET(node_at(&fleet, 0), GPUS_EXPECTED, 3);
    FINDS(&fleet,
          "n0 gpu_missing critical; n0 record_unreadable unknown; n1 record_unreadable unknown");
    fbw_fleet_clear(&fleet);
}

static void driver_errors_explain_failed_gpus(void)
{
    struct fbw_fleet fleet = healthy(1, 2);
    struct fbw_node *node = node_at(&fleet, 0);
    SET(node, CUDA_ERROR, 0);
    SET(node, NVML_ERROR, 0);
    FINDS(&fleet, "");
    unload(gpu_at(&fleet, 0, 0), FBW_STATUS_FAILED);
    SET(node, GPUS_EXPECTED, 3);
    SET(node, CUDA_ERROR, 35);
    FINDS(&fleet, "n0 driver_error critical");
    SET(node, CUDA_ERROR, 802);
    FINDS(&fleet, "n0 fabric_not_ready critical; n0 gpu_missing critical");
    SET(node, NVML_ERROR, 18);
    FINDS(&fleet, "n0 driver_error critical; n0 fabric_not_ready critical");
    fbw_fleet_clear(&fleet);
}

static void the_fabric_explains_its_gpus_links(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 2);
    connect_all(node_at(&fleet, 0), FBW_PATH_NVLINK, 250);
    SET_TEXT(gpu, FABRIC, "ready");
    FINDS(&fleet, "");
    SET_TEXT(gpu, FABRIC, "not_ready");
    SET(gpu, NVLINKS_ACTIVE, 0);
    unload(gpu, FBW_STATUS_FAILED);
    link_at(&fleet, 0, 1, 2)->status = FBW_STATUS_FAILED;
    FINDS(&fleet, "n0:2 fabric_not_ready critical");
    SET(node_at(&fleet, 0), CUDA_ERROR, 802);
    FINDS(&fleet, "n0 fabric_not_ready critical");
    fbw_fleet_clear(&fleet);
}

static void gpus_are_counted_against_the_best_evidence(void)
{
    struct fbw_fleet fleet = healthy(2, 4);
    struct fbw_node *node = node_at(&fleet, 0);
    drop_last_gpu(node);
    FINDS(&fleet, ""); /* One other node is not "most". */
    fleet.members[0].past.gpu_count = 4;
    FINDS(&fleet, "n0 gpu_missing critical");
    fleet.members[0].past.gpu_count = NAN;
    add_nodes(&fleet, 1, 4);
    FINDS(&fleet, "n0 gpu_missing critical");
    SET(node, GPUS_EXPECTED, 3);
    FINDS(&fleet, "");
    FINDS_UNDER(&fleet, "{'expect': {'gpus': 4}}", "n0 gpu_missing critical");
    SET(node, GPUS_LEFT_OUT, 1);
    FINDS_UNDER(&fleet, "{'expect': {'gpus': 4}}", "");
    fbw_fleet_clear(&fleet);
}

static void a_missing_gpu_explains_its_neighbours_links(void)
{
    struct fbw_fleet fleet = healthy(3, 4);
    SET(gpu_at(&fleet, 0, 1), NVLINKS_ACTIVE, 8);
    drop_last_gpu(node_at(&fleet, 0));
    FINDS(&fleet, "n0 gpu_missing critical");
    fbw_fleet_clear(&fleet);
}

static enum fbw_verdict verdict_of(const struct fbw_fleet *fleet)
{
    struct fbw_report report;
    fbw_judge(fleet, NULL, &report);
    enum fbw_verdict verdict = report.verdict;
    fbw_report_clear(&report);
    return verdict;
}

static void nothing_to_judge_is_never_ok(void)
{
    struct fbw_fleet fleet = healthy(0, 0);
    CU_ASSERT_EQUAL(verdict_of(&fleet), FBW_UNKNOWN);
    add_nodes(&fleet, 1, 0);
    FINDS(&fleet, "n0 gpu_missing critical");
    SET(node_at(&fleet, 0), GPUS_EXPECTED, 0);
    FINDS(&fleet, "n0 not_measured note");
    CU_ASSERT_EQUAL(verdict_of(&fleet), FBW_UNKNOWN);
    add_nodes(&fleet, 1, 1);
    CU_ASSERT_EQUAL(verdict_of(&fleet), FBW_OK);
    fleet.members[1].peer_only = true;
    CU_ASSERT_EQUAL(verdict_of(&fleet), FBW_UNKNOWN);
    fbw_fleet_clear(&fleet);
}

static void unmeasured_gpus_are_unknown(void)
{
    struct fbw_fleet fleet = healthy(1, 3);
    struct fbw_node *node = node_at(&fleet, 0);
    unload(gpu_at(&fleet, 0, 0), FBW_STATUS_OK);
    unload(gpu_at(&fleet, 0, 1), FBW_STATUS_SKIPPED);
    FINDS(&fleet, "n0:0,1 not_measured unknown");
    node->suite = FBW_PASSIVE;
    FINDS(&fleet, "n0:1 not_measured unknown");
    fbw_facts_clear(&gpu_at(&fleet, 0, 0)->facts);
    FINDS(&fleet, "n0:0,1 not_measured unknown");
    SET(node, GPUS_EXPECTED, 4);
    FINDS(&fleet, "n0 gpu_missing critical; n0:0,1 not_measured unknown");
    node->status = FBW_NODE_UNREACHED;
    FINDS(&fleet, "n0 not_measured unknown");
    fbw_fleet_clear(&fleet);
}

static void each_sign_of_use_makes_a_gpu_busy(void)
{
    static const struct {
        enum fbw_fact fact;
        double edge;
    } signs[] = {{FBW_FACT_BUSY_PROCESSES, 1},
                 {FBW_FACT_BUSY_UTIL_PERCENT, 10},
                 {FBW_FACT_BUSY_MEMORY_MIB, 1024}};
    for (size_t i = 0; i < 3; i++) {
        struct fbw_fleet fleet = healthy(1, 1);
        fbw_set_fact(&gpu_at(&fleet, 0, 0)->facts, signs[i].fact, signs[i].edge - 1);
        FINDS(&fleet, "");
        fbw_set_fact(&gpu_at(&fleet, 0, 0)->facts, signs[i].fact, signs[i].edge);
        FINDS(&fleet, "n0:0 gpu_busy unknown");
        fbw_fleet_clear(&fleet);
    }
}

static void busy_explains_slowness_but_not_faults(void)
{
    struct fbw_fleet fleet = healthy(1, 6);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 3);
    connect_all(node_at(&fleet, 0), FBW_PATH_NVLINK, 250);
    SET(gpu, BUSY_PROCESSES, 1);
    SET(gpu, NUMA_LOCAL, 0);
    scale(&gpu->results, "*", 0.3);
    scale_pairs(node_at(&fleet, 0), 3, -1, 0.3);
    FINDS(&fleet, "n0:3 gpu_busy unknown");
    unload(gpu, FBW_STATUS_SKIPPED);
    SET(gpu, ECC_UNCORRECTED_VOLATILE, 1);
    FINDS(&fleet, "n0:3 ecc_errors critical; n0:3 gpu_busy unknown");
    fbw_fleet_clear(&fleet);
}

static void staleness_follows_the_newest_result(void)
{
    struct fbw_fleet fleet = healthy(1, 2);
    FINDS_UNDER(&fleet, "{'max_age': '1h'}", "");
    FINDS_UNDER(&fleet, "{'max_age': '3599s'}", "n0 stale unknown");
    struct fbw_results *old = &gpu_at(&fleet, 0, 1)->results;
    for (size_t i = 0; i < old->count; i++)
        old->items[i].measured_at = MEASURED_AT - DAY_S;
    FINDS(&fleet, "");
    FINDS_UNDER(&fleet, "{'max_age': '2h'}", "n0:1 stale unknown");

    struct fbw_report report;
    judge_under(&fleet, "{'max_age': '2h'}", &report);
    CU_ASSERT_EQUAL(report.changes_at, MEASURED_AT + 2 * HOUR_S + 1);
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

const CU_TestInfo unit_cases[] = {
    CASE(a_silent_node_explains_missing_and_lost_gpus),
    CASE(an_unreadable_record_is_no_missing_gpu),
    CASE(driver_errors_explain_failed_gpus),
    CASE(the_fabric_explains_its_gpus_links),
    CASE(gpus_are_counted_against_the_best_evidence),
    CASE(a_missing_gpu_explains_its_neighbours_links),
    CASE(nothing_to_judge_is_never_ok),
    CASE(unmeasured_gpus_are_unknown),
    CASE(each_sign_of_use_makes_a_gpu_busy),
    CASE(busy_explains_slowness_but_not_faults),
    CASE(staleness_follows_the_newest_result),
    CU_TEST_INFO_NULL,
};
