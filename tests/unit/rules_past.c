/* The rules that look back, and what a report says beside its findings. */
#include <stdlib.h>

#include "common/memory.h"
#include "tests/unit/fleets.h"

static void remember_finding(struct fbw_fleet *fleet, enum fbw_code code, const char *uuid)
{
    struct fbw_past *past = &fleet->members[0].past;
    *FBW_APPEND(past->findings, past->finding_count) = (struct fbw_past_finding){
        code,
        uuid ? fbw_subject_of_gpu("n0", &(struct fbw_gpu){.uuid = (char *)uuid})
             : fbw_subject_of_node("n0"),
        MEASURED_AT - DAY_S};
}

static void a_regression_takes_three_clean_runs(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    remember_levels(&fleet, 3);
    measure(&gpu->results, FBW_MEMORY_READ, 1746.1);
    FINDS(&fleet, "");
    measure(&gpu->results, FBW_MEMORY_READ, 1746);
    FINDS(&fleet, "n0:0 regression warning");
    FINDS_UNDER(&fleet, "{'thresholds': {'regression_min_runs': 4}}", "");
    fbw_fleet_clear(&fleet);
}

static void slow_drift_shows_against_the_earliest_level(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    remember_levels(&fleet, 6);
    scale(&gpu_at(&fleet, 0, 0)->results, "memory.*", 0.95);
    FBW_EACH (past, fleet.members->past.subjects, fleet.members->past.subject_count)
        FBW_EACH (level, past->levels, past->level_count)
            level->recent *= 0.96f;
    FINDS(&fleet, "n0:0 regression warning");
    SAYS(&fleet, "5% under the 1800 GB/s of its first clean runs");
    fbw_fleet_clear(&fleet);
}

static void a_regression_yields_to_any_cause(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    remember_levels(&fleet, 3);
    retrain(gpu, 4, 8);
    scale(&gpu->results, "memory.*", 0.8);
    FINDS(&fleet, "n0:0 pcie_width critical; n0:0 memory_slow warning");
    scale(&gpu->results, "compute.*", 0.5);
    FINDS(&fleet, "n0:0 pcie_width critical; n0:0 memory_slow warning; n0:0 regression warning");
    fbw_fleet_clear(&fleet);
}

static void patterns_and_pairs_have_a_past(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_node *node = node_at(&fleet, 0);
    connect_all(node, FBW_PATH_NVLINK, 250);
    remember_levels(&fleet, 3);
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        scale(&gpu->results, "pattern.gather", 0.8);
    FINDS(&fleet, "");
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        scale(&gpu->results, "pattern.stride.2", 0.8);
    FINDS(&fleet, "n0:0,1,2,3 regression warning");
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        scale(&gpu->results, "pattern.stride.2", 1 / 0.8);

    scale_pairs(node, 1, -1, 0.67);
    FINDS(&fleet, "n0:1 peer_slow critical");
    FBW_EACH (link, node->links, node->link_count)
        scale(&link->results, "*", link->from == 1 || link->to == 1 ? 1 : 0.67);
    FINDS(&fleet, "n0:0,1,2,3 regression warning");
    fbw_fleet_clear(&fleet);
}

static void a_note_hides_no_regression_and_a_guest_may_vary(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    SET(gpu, PCIE_PATH_GEN_MAX, NAN);
    remember_levels(&fleet, 3);
    scale(&gpu->results, "host.*", 0.55);
    FINDS(&fleet, "n0:0 regression warning; n0:0 host_link_slow note");
    SET(node_at(&fleet, 0), VIRTUALIZED, 1);
    FINDS(&fleet, "n0:0 host_link_slow note");
    scale(&gpu->results, "host.*", 0.85);
    FINDS(&fleet, "n0:0 regression warning; n0:0 host_link_slow note");
    fbw_fleet_clear(&fleet);
}

static void a_swap_is_noted(void)
{
    struct fbw_fleet fleet = healthy(1, 2);
    remember_slot(&fleet, 0, 0);
    struct fbw_slot *slot = remember_slot(&fleet, 0, 1);
    FINDS(&fleet, "");
    fbw_set_text(&slot->uuid, "GPU-old");
    FINDS(&fleet, "n0:1 card_swapped note");
    fbw_fleet_clear(&fleet);
}

static void check_retests(const struct fbw_fleet *fleet, const char *expected)
{
    struct fbw_report report;
    fbw_judge(fleet, NULL, &report);
    REQUIRE(report.finding_count == 1);
    char *tests = fbw_strings_join(&report.findings->retest, " ");
    CHECK_TEXT(tests, expected);
    free(tests);
    fbw_report_clear(&report);
}

static void a_suspect_is_measured_twice(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_results *results = &gpu_at(&fleet, 0, 2)->results;
    scale(results, "memory.copy", 0.8);
    scale(results, "pattern.stride.*", 0.8);
    check_retests(&fleet, "memory.copy pattern.stride.1 pattern.stride.2");
    scale(results, "pattern.stride.*", 1 / 0.8);
    SET_DETAIL(measure(results, FBW_MEMORY_COPY, 1450), first, 1440);
    FINDS(&fleet, "n0:2 memory_slow warning");
    check_retests(&fleet, "");
    SET_DETAIL(measure(results, FBW_MEMORY_COPY, 1800), first, 1440);
    FINDS(&fleet, "n0:2 recovered note");
    SET_DETAIL(measure(results, FBW_MEMORY_COPY, 1800), first, 1790);
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_pair_can_recover(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    connect_all(node_at(&fleet, 0), FBW_PATH_NVLINK, 250);
    measure(&link_at(&fleet, 0, 1, 3)->results, FBW_PEER_READ, 100);
    check_retests(&fleet, "peer.read");
    SET_DETAIL(measure(&link_at(&fleet, 0, 1, 3)->results, FBW_PEER_READ, 250), first, 100);
    FINDS(&fleet, "n0:1,3 recovered note");
    fbw_fleet_clear(&fleet);
}

static void findings_are_new_still_there_or_cleared(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    retrain(gpu_at(&fleet, 0, 0), 4, 8);
    scale(&gpu_at(&fleet, 0, 0)->results, "host.*", 0.5);
    SET(gpu_at(&fleet, 0, 1), ROW_REMAP_PENDING, 1);
    remember_finding(&fleet, FBW_CODE_PCIE_WIDTH, "GPU-n0-0");
    remember_finding(&fleet, FBW_CODE_HOST_LINK_SLOW, "GPU-n0-0"); /* Explained, not cleared. */
    remember_finding(&fleet, FBW_CODE_ROW_REMAP_PENDING, "GPU-n0-3");
    remember_finding(&fleet, FBW_CODE_ROW_REMAP_PENDING, "GPU-n0-2");
    remember_finding(&fleet, FBW_CODE_NODE_SILENT, NULL);
    remember_finding(&fleet, FBW_CODE_ECC_ERRORS, "GPU-replaced");
    remember_finding(&fleet, FBW_CODE_RECOVERED, "GPU-n0-1");

    struct fbw_report report;
    fbw_judge(&fleet, NULL, &report);
    REQUIRE(report.finding_count == 2);
    CU_ASSERT_EQUAL(report.findings[0].state, FBW_STILL_THERE);
    CU_ASSERT_EQUAL(report.findings[0].since, MEASURED_AT - DAY_S);
    CU_ASSERT_EQUAL(report.findings[1].state, FBW_NEW);
    CU_ASSERT_EQUAL(report.findings[1].since, MEASURED_AT);
    char *cleared = findings_text(report.cleared, report.cleared_count);
    CHECK_TEXT(cleared,
               "n0 node_silent critical; n0 ecc_errors critical; n0:2,3 row_remap_pending warning");
    free(cleared);
    fbw_report_clear(&report);

    node_at(&fleet, 0)->status = FBW_NODE_UNREACHED;
    fbw_judge(&fleet, NULL, &report);
    CU_ASSERT_EQUAL(report.cleared_count, 0);
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

static void a_finding_is_as_old_as_its_evidence(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    retrain(gpu, 4, 8);
    SET(gpu, ECC_UNCORRECTED_VOLATILE, 1);
    for (size_t i = 0; i < gpu->results.count; i++)
        gpu->results.items[i].measured_at = MEASURED_AT - HOUR_S;
    measure(&gpu->results, FBW_COMPUTE_FMA, 100)->measured_at = MEASURED_AT - DAY_S;
    FINDS(&fleet, "n0:0 pcie_width critical; n0:0 compute_slow critical; n0:0 ecc_errors critical");

    struct fbw_report report;
    fbw_judge(&fleet, NULL, &report);
    REQUIRE(report.finding_count == 3);
    CU_ASSERT_EQUAL(report.findings[0].measured_at, MEASURED_AT - HOUR_S);
    CU_ASSERT_EQUAL(report.findings[1].measured_at, MEASURED_AT - DAY_S);
    CU_ASSERT_EQUAL(report.findings[2].measured_at, MEASURED_AT);
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

static void peers_join_cohorts_but_not_the_report(void)
{
    struct fbw_fleet fleet = healthy(4, 1);
    for (int n = 1; n < 4; n++)
        fleet.members[n].peer_only = true;
    measure(&gpu_at(&fleet, 0, 0)->results, FBW_MEMORY_READ, 1620);
    SET(gpu_at(&fleet, 1, 0), ROW_REMAP_FAILED, 1);

    struct fbw_report report;
    fbw_judge(&fleet, NULL, &report);
    REQUIRE(report.finding_count == 1 && report.node_count == 1 && report.cohort_count == 1);
    CHECK_TEXT(
        report.findings->summary,
        "The memory is slow: memory.read gives 1620 GB/s, 10% under the 1800 GB/s median of 4 "
        "peers");
    CU_ASSERT_EQUAL(report.cohorts->gpu_count, 1);
    CU_ASSERT_EQUAL(report.cohorts->figures[FBW_MEMORY_READ].count, 4);
    CHECK_NEAR(report.cohorts->pin_rate, 2000, 0);
    CHECK_NEAR(fbw_figure(&report.nodes->gpus->expected, FBW_MEMORY_READ), 1800, 0);
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

static void a_report_says_what_it_lacked(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_report report;
    fbw_judge(&fleet, NULL, &report);
    char *limits = fbw_strings_join(&report.limits, " ");
    CHECK_CONTAINS(limits, "Too few peers for 1 GPU");
    CHECK_CONTAINS(limits, "No reference for 1 GPU");
    CHECK_CONTAINS(limits, "No traffic between nodes");
    CU_ASSERT_PTR_NULL(strstr(limits, "hidden"));
    CHECK_NEAR(fbw_figure(&report.nodes->gpus->expected, FBW_HOST_H2D), 0.8 * 31.504, 1e-9);
    free(limits);
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

const CU_TestInfo unit_cases[] = {
    CASE(a_regression_takes_three_clean_runs),
    CASE(a_regression_yields_to_any_cause),
    CASE(slow_drift_shows_against_the_earliest_level),
    CASE(patterns_and_pairs_have_a_past),
    CASE(a_note_hides_no_regression_and_a_guest_may_vary),
    CASE(a_swap_is_noted),
    CASE(a_suspect_is_measured_twice),
    CASE(a_pair_can_recover),
    CASE(findings_are_new_still_there_or_cleared),
    CASE(a_finding_is_as_old_as_its_evidence),
    CASE(peers_join_cohorts_but_not_the_report),
    CASE(a_report_says_what_it_lacked),
    CU_TEST_INFO_NULL,
};
