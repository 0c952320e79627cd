/* The rules on host links and pairs, each firing and just not firing. */
#include "tests/unit/fleets.h"

static void hide_paths(const struct fbw_fleet *fleet)
{
    for (int n = 0; n < (int)fleet->member_count; n++) {
        for (int i = 0; i < (int)node_at(fleet, n)->gpu_count; i++) {
            SET(gpu_at(fleet, n, i), PCIE_PATH_GEN_MAX, NAN);
            SET(gpu_at(fleet, n, i), PCIE_PATH_WIDTH_MAX, NAN);
        }
    }
}

static void a_link_under_card_and_path_is_critical(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    retrain(gpu, 3, 8);
    FINDS(&fleet, "n0:0 pcie_width critical; n0:0 pcie_gen critical");
    scale(&gpu->results, "host.*", 0.5);
    SET(gpu, PCIE_PATH_GEN_MAX, 3);
    FINDS(&fleet, "n0:0 pcie_width critical");
    SET(gpu, PCIE_REPLAYS_UNDER_LOAD, 500);
    SET_TEXT(gpu, HOST_LINK, "c2c");
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_link_built_that_way_is_a_note_down_to_a_fifth(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    SET(gpu, PCIE_PATH_WIDTH_MAX, 4);
    retrain(gpu, 4, 4);
    FINDS(&fleet, "n0:0 link_limited note");
    SET(gpu, PCIE_PATH_GEN_MAX, 3);
    retrain(gpu, 3, 4);
    FINDS(&fleet, "n0:0 link_limited warning");
    fbw_fleet_clear(&fleet);
}

static void a_capped_slot_is_compared_with_the_same_slot(void)
{
    struct fbw_fleet fleet = healthy(2, 2);
    SET(gpu_at(&fleet, 0, 1), PCIE_PATH_WIDTH_MAX, 8);
    retrain(gpu_at(&fleet, 0, 1), 4, 8);
    FINDS(&fleet, "n0:1 link_limited note");
    add_nodes(&fleet, 1, 2);
    FINDS(&fleet, "n0:1 pcie_width warning");
    SET_TEXT(node_at(&fleet, 0), PLATFORM, "another");
    FINDS(&fleet, "n0:1 link_limited note");
    fbw_fleet_clear(&fleet);
}

static void a_hidden_path_is_judged_by_peers_and_slots(void)
{
    struct fbw_fleet fleet = healthy(3, 8);
    hide_paths(&fleet);
    retrain(gpu_at(&fleet, 0, 5), 4, 8);
    retrain(gpu_at(&fleet, 1, 5), 4, 8);
    FINDS(&fleet, "n0:5 pcie_width critical; n1:5 pcie_width critical");
    retrain(gpu_at(&fleet, 2, 5), 4, 8);
    FINDS(&fleet, "n0:5 link_limited note; n1:5 link_limited note; n2:5 link_limited note");
    fbw_fleet_clear(&fleet);
}

static void most_means_three_quarters_of_the_others(void)
{
    struct fbw_fleet fleet = healthy(1, 5);
    hide_paths(&fleet);
    retrain(gpu_at(&fleet, 0, 0), 3, 16);
    retrain(gpu_at(&fleet, 0, 1), 3, 16);
    FINDS(&fleet, "n0:0,1 pcie_gen critical");
    unload(gpu_at(&fleet, 0, 4), FBW_STATUS_SKIPPED);
    FINDS(&fleet, "n0:4 not_measured unknown; n0:0,1 link_limited note");
    fbw_fleet_clear(&fleet);
}

static void replays_count_only_under_load(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    SET(gpu, PCIE_REPLAYS_TOTAL, 100000);
    SET(gpu, PCIE_REPLAYS_UNDER_LOAD, 80);
    FINDS(&fleet, "");
    SET(gpu, PCIE_REPLAYS_UNDER_LOAD, 81);
    scale(&gpu->results, "host.*", 0.5);
    FINDS(&fleet, "n0:0 pcie_replays warning");
    fbw_fleet_clear(&fleet);
}

static void numa_is_blamed_only_with_a_loss(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    measure(&gpu->results, FBW_HOST_H2D_REMOTE, 28.74);
    SET(gpu_at(&fleet, 0, 1), NUMA_LOCAL, 0);
    FINDS(&fleet, "");
    measure(&gpu->results, FBW_HOST_H2D_REMOTE, 28.75);
    scale(&gpu_at(&fleet, 0, 1)->results, "host.d2h", 0.5);
    FINDS(&fleet, "n0:0,1 numa_misplaced warning");
    SET(gpu_at(&fleet, 0, 1), NUMA_LOCAL, NAN);
    FINDS(&fleet, "n0:1 host_link_slow critical; n0:0 numa_misplaced warning");
    fbw_fleet_clear(&fleet);
}

static void a_host_link_is_judged_by_peers_and_its_floor(void)
{
    struct fbw_fleet fleet = healthy(1, 8);
    struct fbw_results *results = &gpu_at(&fleet, 0, 0)->results;
    measure(results, FBW_HOST_DUPLEX_H2D, 5);
    measure(results, FBW_HOST_D2H, 22.01);
    FINDS(&fleet, "");
    measure(results, FBW_HOST_D2H, 22);
    FINDS(&fleet, "n0:0 host_link_slow warning");
    fbw_fleet_clear(&fleet);

    fleet = healthy(1, 1); /* The link carries 31.504. */
    measure(&gpu_at(&fleet, 0, 0)->results, FBW_HOST_H2D, 18.91);
    FINDS(&fleet, "");
    measure(&gpu_at(&fleet, 0, 0)->results, FBW_HOST_H2D, 18.9);
    FINDS(&fleet, "n0:0 host_link_slow warning");
    hide_paths(&fleet);
    FINDS(&fleet, "n0:0 host_link_slow note");
    measure(&gpu_at(&fleet, 0, 0)->results, FBW_HOST_H2D, 10.51);
    FINDS(&fleet, "n0:0 host_link_slow note");
    measure(&gpu_at(&fleet, 0, 0)->results, FBW_HOST_H2D, 10.5);
    FINDS(&fleet, "n0:0 host_link_slow warning");
    fbw_fleet_clear(&fleet);
}

static void a_slot_that_is_slow_everywhere_is_no_fault(void)
{
    struct fbw_fleet fleet = healthy(2, 4);
    scale(&gpu_at(&fleet, 0, 2)->results, "host.*", 0.85);
    scale(&gpu_at(&fleet, 1, 2)->results, "host.*", 0.85);
    FINDS(&fleet, "n0:2 host_link_slow warning; n1:2 host_link_slow warning");
    add_nodes(&fleet, 1, 4);
    scale(&gpu_at(&fleet, 2, 2)->results, "host.*", 0.85);
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void lost_overlap_names_the_variable(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    measure(&gpu_at(&fleet, 0, 0)->results, FBW_OVERLAP_EFFICIENCY, 70);
    FINDS(&fleet, "");
    measure(&gpu_at(&fleet, 0, 0)->results, FBW_OVERLAP_EFFICIENCY, 69.9);
    FINDS(&fleet, "n0:0 overlap_lost warning");

    struct fbw_report report;
    fbw_set_fact_json(&node_at(&fleet, 0)->facts, FBW_FACT_ENVIRONMENT,
                      json_pack("{ss}", "CUDA_LAUNCH_BLOCKING", "1"));
    fbw_judge(&fleet, NULL, &report);
    CHECK_CONTAINS(report.findings->summary, "CUDA_LAUNCH_BLOCKING=1");
    CHECK_CONTAINS(report.findings->action, "Unset CUDA_LAUNCH_BLOCKING");
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

static void failed_and_corrupt_pairs_name_both_ends(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    connect_all(node_at(&fleet, 0), FBW_PATH_HOST_BRIDGE, 24);
    link_at(&fleet, 0, 3, 1)->status = FBW_STATUS_SKIPPED;
    measure(&link_at(&fleet, 0, 2, 0)->results, FBW_PEER_READ_KERNEL, 1)->mismatches = 0;
    FINDS(&fleet, "");
    link_at(&fleet, 0, 3, 1)->status = FBW_STATUS_TIMEOUT;
    link_at(&fleet, 0, 1, 3)->status = FBW_STATUS_FAILED;
    measure(&link_at(&fleet, 0, 2, 0)->results, FBW_PEER_READ_KERNEL, 1)->mismatches = 1;
    FINDS(&fleet, "n0:1,3 peer_failed critical; n0:0,2 data_corruption critical");
    fbw_fleet_clear(&fleet);
}

static void nvlinks_are_counted_against_half_of_the_others(void)
{
    struct fbw_fleet fleet = healthy(1, 5);
    connect_all(node_at(&fleet, 0), FBW_PATH_NVLINK, 250);
    for (int i = 0; i < 3; i++)
        SET(gpu_at(&fleet, 0, i), NVLINKS_ACTIVE, 10);
    scale_pairs(node_at(&fleet, 0), 0, -1, 0.5);
    FINDS(&fleet, "n0:0,1,2 nvlink_down critical");
    scale_pairs(node_at(&fleet, 0), 0, -1, 2);
    SET(gpu_at(&fleet, 0, 3), NVLINKS_ACTIVE, 10);
    FINDS(&fleet, "");
    SET(gpu_at(&fleet, 0, 0), MIG_ENABLED, 1);
    FINDS_UNDER(&fleet, "{'expect': {'nvlinks': 12}}", "n0:1,2,3 nvlink_down critical");
    fbw_fleet_clear(&fleet);
}

static void slow_pairs_name_the_common_end_or_both(void)
{
    struct fbw_fleet fleet = healthy(1, 8);
    struct fbw_node *node = node_at(&fleet, 0);
    connect_all(node, FBW_PATH_NVLINK, 250);
    measure(&link_at(&fleet, 0, 6, 4)->results, FBW_PEER_READ, 225.1);
    FINDS(&fleet, "");
    measure(&link_at(&fleet, 0, 6, 4)->results, FBW_PEER_READ, 225);
    FINDS(&fleet, "n0:4,6 peer_slow warning");
    scale_pairs(node, 1, -1, 0.7);
    FINDS(&fleet, "n0:1 peer_slow critical; n0:4,6 peer_slow warning");
    scale_pairs(node, 4, 5, 0.7);
    FINDS(&fleet, "n0:1,4,5 peer_slow critical; n0:6 peer_slow warning");
    fbw_fleet_clear(&fleet);
}

static void one_slow_pair_in_a_cohort_singles_out_neither_end(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_node *node = node_at(&fleet, 0);
    connect_all(node, FBW_PATH_HOST_BRIDGE, 24);
    for (int far = 2; far < 4; far++)
        link_at(&fleet, 0, 0, far)->path = link_at(&fleet, 0, far, 0)->path = FBW_PATH_CROSS_SOCKET;
    scale_pairs(node, 0, 1, 0.8);
    FINDS(&fleet, "n0:0,1 peer_slow warning");
    fbw_fleet_clear(&fleet);
}

static void pairs_are_compared_within_one_path_access_and_nvlink_count(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    connect_all(node_at(&fleet, 0), FBW_PATH_NVLINK, 48);
    struct fbw_link *link = link_at(&fleet, 0, 0, 1);
    scale(&link->results, "peer.*", 0.5);
    FINDS(&fleet, "n0:0,1 peer_slow critical");
    const struct fbw_link alike = *link;
    link->direct = 0;
    FINDS(&fleet, "");
    *link = alike;
    link->nvlinks = 1;
    FINDS(&fleet, "");
    *link = alike;
    link->path = FBW_PATH_CROSS_SOCKET;
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_slot_built_narrow_may_slow_its_pairs(void)
{
    struct fbw_fleet fleet = healthy(1, 8);
    connect_all(node_at(&fleet, 0), FBW_PATH_HOST_BRIDGE, 24);
    retrain(gpu_at(&fleet, 0, 3), 4, 8);
    SET(gpu_at(&fleet, 0, 3), PCIE_PATH_WIDTH_MAX, 8);
    scale_pairs(node_at(&fleet, 0), 3, -1, 0.5);
    FINDS(&fleet, "n0:3 link_limited note");
    fbw_fleet_clear(&fleet);
}

static void links_are_compared_only_on_one_platform(void)
{
    struct fbw_fleet fleet = healthy(4, 1);
    scale(&gpu_at(&fleet, 0, 0)->results, "host.*", 0.76);
    SET(gpu_at(&fleet, 0, 0), NVLINKS_ACTIVE, 0);
    FINDS(&fleet, "n0:0 nvlink_down critical; n0:0 host_link_slow warning");
    SET_TEXT(node_at(&fleet, 0), PLATFORM, "another");
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_lone_pair_is_judged_by_its_nvlinks(void)
{
    struct fbw_fleet fleet = healthy(1, 2);
    connect_all(node_at(&fleet, 0), FBW_PATH_NVLINK, 120);
    link_at(&fleet, 0, 0, 1)->nvlinks = 12;
    FINDS(&fleet, "");
    link_at(&fleet, 0, 0, 1)->nvlinks = 13;
    FINDS(&fleet, "n0:0,1 peer_slow warning"); /* Nobody saw these links do better. */
    fbw_fleet_clear(&fleet);
}

static void a_narrow_link_explains_only_pcie_pairs(void)
{
    struct fbw_fleet fleet = healthy(2, 8);
    connect_all(node_at(&fleet, 0), FBW_PATH_HOST_BRIDGE, 24);
    connect_all(node_at(&fleet, 1), FBW_PATH_NVLINK, 250);
    for (int n = 0; n < 2; n++) {
        retrain(gpu_at(&fleet, n, 0), 4, 8);
        scale_pairs(node_at(&fleet, n), 0, -1, 0.5);
        scale_pairs(node_at(&fleet, n), 0, 1, 0.5);
    }
    FINDS(&fleet, "n0:0 pcie_width critical; n1:0 pcie_width critical; n1:0 peer_slow critical");
    fbw_fleet_clear(&fleet);
}

static struct fbw_fleet two_switches(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_node *node = node_at(&fleet, 0);
    connect_all(node, FBW_PATH_HOST_BRIDGE, 24);
    for (size_t i = 0; i < node->link_count; i++)
        if (node->links[i].from / 2 == node->links[i].to / 2)
            node->links[i].path = FBW_PATH_SWITCH;
    return fleet;
}

static void acs_is_suspected_unless_known_to_be_off(void)
{
    struct fbw_fleet fleet = two_switches();
    scale_pairs(node_at(&fleet, 0), 0, 1, 0.76);
    scale_pairs(node_at(&fleet, 0), 2, 3, 0.76);
    FINDS(&fleet, "");
    scale_pairs(node_at(&fleet, 0), 2, 3, 0.75 / 0.76);
    FINDS(&fleet, "n0:2,3 acs_redirect warning");

    struct fbw_report report;
    fbw_judge(&fleet, NULL, &report);
    CHECK_CONTAINS(report.findings->summary, "probably");
    fbw_report_clear(&report);
    SET(gpu_at(&fleet, 0, 2), PCIE_ACS_REDIRECT, 0);
    SET(gpu_at(&fleet, 0, 3), PCIE_ACS_REDIRECT, 0);
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void acs_is_not_blamed_for_one_slow_gpu(void)
{
    struct fbw_fleet fleet = two_switches();
    scale_pairs(node_at(&fleet, 0), 0, 1, 0.5);
    FINDS(&fleet, "n0:0,1 acs_redirect warning");
    scale_pairs(node_at(&fleet, 0), 0, 2, 0.5);
    scale_pairs(node_at(&fleet, 0), 0, 3, 0.5);
    FINDS(&fleet, "n0:0 peer_slow critical");
    fbw_fleet_clear(&fleet);
}

const CU_TestInfo unit_cases[] = {
    CASE(a_link_under_card_and_path_is_critical),
    CASE(a_link_built_that_way_is_a_note_down_to_a_fifth),
    CASE(a_capped_slot_is_compared_with_the_same_slot),
    CASE(a_hidden_path_is_judged_by_peers_and_slots),
    CASE(most_means_three_quarters_of_the_others),
    CASE(replays_count_only_under_load),
    CASE(numa_is_blamed_only_with_a_loss),
    CASE(a_host_link_is_judged_by_peers_and_its_floor),
    CASE(a_slot_that_is_slow_everywhere_is_no_fault),
    CASE(lost_overlap_names_the_variable),
    CASE(failed_and_corrupt_pairs_name_both_ends),
    CASE(nvlinks_are_counted_against_half_of_the_others),
    CASE(slow_pairs_name_the_common_end_or_both),
    CASE(one_slow_pair_in_a_cohort_singles_out_neither_end),
    CASE(pairs_are_compared_within_one_path_access_and_nvlink_count),
    CASE(a_slot_built_narrow_may_slow_its_pairs),
    CASE(links_are_compared_only_on_one_platform),
    CASE(a_lone_pair_is_judged_by_its_nvlinks),
    CASE(a_narrow_link_explains_only_pcie_pairs),
    CASE(acs_is_suspected_unless_known_to_be_off),
    CASE(acs_is_not_blamed_for_one_slow_gpu),
    CU_TEST_INFO_NULL,
};
