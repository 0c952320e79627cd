/* The rules on transfers and all-reduces, from the planner over the simulated fabric to the
 * finding. */
#include <stdlib.h>

#include "common/memory.h"
#include "tests/unit/fleets.h"
#include "tests/unit/networks.h"

static struct fbw_fleet measured(int nodes, struct fabric fabric)
{
    struct fbw_fleet fleet = cabled(nodes, 2);
    run_network(&fleet, fabric);
    return fleet;
}

static void check_fabric(int nodes, int leaf_size, const char *faults, const char *expected,
                         unsigned line)
{
    for (unsigned seed = 0; seed < 3; seed++) {
        struct fbw_fleet fleet = measured(nodes, (struct fabric){leaf_size, faults, .seed = seed});
        check_findings(&fleet, "{}", expected, __FILE__, line);
        fbw_fleet_clear(&fleet);
    }
}
#define GIVES(nodes, leaf_size, faults, expected)                                                  \
    check_fabric(nodes, leaf_size, faults, expected, __LINE__)

static char *limits_of(const struct fbw_fleet *fleet)
{
    struct fbw_report report;
    judge_under(fleet, "{}", &report);
    char *limits = fbw_strings_join(&report.limits, " ");
    fbw_report_clear(&report);
    return limits;
}

static void scale_transfers(struct fbw_port *port, enum fbw_memory memory, double factor)
{
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        double by = transfer->memory == memory ? factor : 1;
        transfer->figures.send *= by;
        transfer->figures.receive *= by;
        transfer->partner_best.send *= by;
        transfer->partner_best.receive *= by;
    }
}

static void healthy_fabrics_of_any_size_have_no_finding(void)
{
    for (int nodes = 1; nodes < 20; nodes++) {
        GIVES(nodes, 0, "", "");
        GIVES(nodes, 4, "", "");
    }
}

static void a_slow_port_is_named_alone_with_its_direction(void)
{
    for (int nodes = 3; nodes < 10; nodes++)
        GIVES(nodes, 4, "n2:1=port_slow", "n2/mlx5_1:1 port_slow warning");
    GIVES(4, 0, "n0:0=port_slow n1:0=port_slow_inward",
          "n0/mlx5_0:1 port_slow warning; n1/mlx5_0:1 port_slow warning");
    GIVES(5, 0, "n4:0=port_very_slow", "n4/mlx5_0:1 port_slow critical");
    GIVES(5, 0, "n4:0=port_latency", "n4/mlx5_0:1 port_slow warning");
    GIVES(5, 0, "n4:0=port_unreachable", "n4/mlx5_0:1 port_unreachable critical");
    struct fbw_fleet fleet =
        measured(8, (struct fabric){4, .faults = "n5:0=port_slow_inward n4:1=port_errors"});
    SAYS_UNDER(&fleet, "{'severities': {'port_slow': 'critical'}}", "The port receives slowly");
    SAYS_UNDER(&fleet, "{'severities': {'port_slow': 'critical'}}", "--hosts n5,n6,n7 ");
    fbw_fleet_clear(&fleet);
}

static void a_port_that_answers_slowly_is_named_in_a_leaf_of_two(void)
{
    GIVES(6, 2, "n3:0=port_latency", "n3/mlx5_0:1 port_slow warning");
    GIVES(4, 2, "n0:1=port_latency", "n0/mlx5_1:1 port_slow warning");
}

/* A finding's own command measures three nodes, and the suspect may have any place among them. */
static void of_three_nodes_only_the_culprit_is_named(void)
{
    static const char *const cases[][2] = {
        {"gpudirect_off", "/mlx5_0:1,mlx5_1:1 gpudirect_off warning"},
        {"rdma_unused", "/mlx5_0:1,mlx5_1:1 rdma_unused warning"},
        {"collective_slow_across", " collective_slow warning"}};
    for (size_t i = 0; i < 3 * FBW_COUNT(cases); i++) {
        char *fault = fbw_format("n%zu=%s", i % 3, cases[i / 3][0]);
        char *found = fbw_format("n%zu%s", i % 3, cases[i / 3][1]);
        GIVES(3, 0, fault, found);
        free(found);
        free(fault);
    }
}

static void errors_do_not_excuse_a_grave_loss(void)
{
    GIVES(4, 0, "n0:0=port_errors n0:0=port_slow", "n0/mlx5_0:1 port_errors warning");
    GIVES(4, 0, "n0:0=port_errors n0:0=port_very_slow",
          "n0/mlx5_0:1 port_slow critical; n0/mlx5_0:1 port_errors warning");
}

static void without_good_partners_nobody_is_blamed(void)
{
    GIVES(3, 0, "n0:0=port_slow n1:0=port_slow", "network: n[0-2]/mlx5_0:1 path_slow warning");
    GIVES(2, 0, "n0:0=port_slow_inward", "network: n[0-1]/mlx5_0:1 path_slow warning");
    GIVES(2, 0, "n0:0=port_unreachable", "network: n[0-1]/mlx5_0:1 path_slow warning");
    GIVES(2, 0, "n0:0=port_corruption", "network: n[0-1]/mlx5_0:1 data_corruption critical");
    GIVES(2, 0, "n0:0=port_very_slow", "network: n[0-1]/mlx5_0:1 port_slow warning");
}

static void a_silent_port_gets_a_second_try_even_if_no_port_is_fast(void)
{
    struct fbw_fleet fleet =
        measured(3, (struct fabric){.faults = "n0:0=port_unreachable n1:0=port_slow_inward",
                                    .tests = "net.send"});
    const struct fbw_port *port = port_at(&fleet, 0, 0);
    CU_ASSERT(port->transfers[port->transfer_count - 1].stage == FBW_ROUND_RETEST);
    fbw_fleet_clear(&fleet);
}

static void a_slow_leaf_is_named_once_and_drains_nobody(void)
{
    GIVES(12, 4, "n5:1=switch_slow", "network: leaf1/mlx5_1:1 switch_slow warning");
    GIVES(17, 4, "n5=switch_slow n9:0=port_slow",
          "n9/mlx5_0:1 port_slow warning; network: leaf1/mlx5_0:1,mlx5_1:1 switch_slow warning");
    GIVES(16, 4, "n5=switch_slow n6:0=port_slow",
          "n6/mlx5_0:1 port_slow warning; network: leaf1/mlx5_0:1,mlx5_1:1 switch_slow warning");

    struct fbw_fleet fleet = measured(12, (struct fabric){4, .faults = "n5:1=switch_slow"});
    struct fbw_report report;
    judge_under(&fleet, "{}", &report);
    CU_ASSERT(report.verdict == FBW_WARNING && report.nodes[5].verdict == FBW_OK);
    REQUIRE(report.network.switch_count == 6);
    FBW_EACH (leaf, report.network.switches, report.network.switch_count)
        CU_ASSERT_EQUAL(leaf->verdict, leaf->rail == 1 && fbw_same_text(leaf->name, "leaf1")
                                           ? FBW_WARNING
                                           : FBW_OK);
    fbw_report_clear(&report);
    FINDS_UNDER(&fleet, "{'waivers': {'switch': 'leaf1', 'reason': 'x', 'expires': '2099-01-31'}}",
                "network: leaf1/mlx5_1:1 switch_slow warning waived");
    FINDS_UNDER(&fleet, "{'waivers': {'hosts': 'n5', 'reason': 'x', 'expires': '2099-01-31'}}",
                "network: leaf1/mlx5_1:1 switch_slow warning");
    fbw_fleet_clear(&fleet);
}

static void a_slow_leaf_shows_beside_small_ones_and_beside_another(void)
{
    GIVES(13, 4, "n4:0=switch_slow", "network: leaf1/mlx5_0:1 switch_slow warning");
    GIVES(14, 4, "n4:0=switch_slow", "network: leaf1/mlx5_0:1 switch_slow warning");
    GIVES(11, 4, "n4:0=switch_slow", "network: leaf1/mlx5_0:1 switch_slow warning");
    GIVES(16, 4, "n0:0=switch_slow n8:0=switch_slow",
          "network: leaf0/mlx5_0:1 switch_slow warning; leaf2/mlx5_0:1 switch_slow warning");
    GIVES(24, 4, "n0:0=switch_slow n12:0=switch_slow",
          "network: leaf0/mlx5_0:1 switch_slow warning; leaf3/mlx5_0:1 switch_slow warning");

    struct fbw_fleet fleet = cabled(16, 1);
    run_network(&fleet, (struct fabric){.faults = "n6=switch_slow", .leaves = "aaaabbccccdeeeef"});
    FINDS(&fleet, "network: leafc/mlx5_0:1 switch_slow warning");
    fbw_fleet_clear(&fleet);
}

static void a_lone_node_is_not_blamed_for_its_partners_uplink(void)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        struct fbw_fleet fleet =
            measured(17, (struct fabric){4, "n0=switch_slow n0=static_routes", .seed = seed});
        struct fbw_report report;
        judge_under(&fleet, "{}", &report);
        CU_ASSERT_EQUAL(report.nodes[16].finding_count, 0);
        fbw_report_clear(&report);
        fbw_fleet_clear(&fleet);
    }
}

static void forget_network(const struct fbw_fleet *fleet, int node)
{
    FBW_EACH (port, node_at(fleet, node)->ports, 2)
        for (; port->transfer_count > 0; port->transfer_count--)
            fbw_transfer_clear(&port->transfers[port->transfer_count - 1]);
}

/* Measures the nodes from that one on again, in place of what they had. */
static void measure_again(struct fbw_fleet *fleet, int from, int count, const char *faults)
{
    for (int node = from; node < from + count; node++)
        forget_network(fleet, node);
    struct fbw_fleet part = {.members = fleet->members + from, .member_count = (size_t)count};
    run_network(&part, (struct fabric){4, faults, .tests = "net.send,net.receive"});
}

static void an_earlier_run_neither_vouches_for_a_leaf_nor_is_lost(void)
{
    struct fbw_fleet fleet = measured(16, (struct fabric){4, .tests = "net.send,net.receive"});
    measure_again(&fleet, 0, 15, "n5:0=switch_slow");
    FINDS(&fleet, "network: leaf1/mlx5_0:1 switch_slow warning");
    measure_again(&fleet, 0, 3, "");
    FINDS(&fleet, "network: leaf1/mlx5_0:1 switch_slow warning");
    measure_again(&fleet, 0, 14, "");
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_retest_of_its_partners_does_not_end_a_slow_leaf(void)
{
    struct fabric fabric = {
        .faults = "n8:0=switch_slow", .tests = "net.send", .leaves = "aaaabbbbcc"};
    struct fbw_fleet fleet = measured(10, fabric);
    FINDS(&fleet, "network: leafc/mlx5_0:1 switch_slow warning");
    for (int node = 0; node < 4; node++)
        forget_network(&fleet, node);
    fabric.faults = NULL;
    run_network(&(struct fbw_fleet){.members = fleet.members, .member_count = 4}, fabric);
    FINDS(&fleet, "network: leafc/mlx5_0:1 switch_slow warning");
    fbw_fleet_clear(&fleet);
}

static void a_retest_through_a_slow_uplink_blames_no_port(void)
{
    struct fabric fabric = {
        .faults = "n0:0=switch_slow", .tests = "net.send", .leaves = "abcaaabbbcccdd"};
    struct fbw_fleet fleet = measured(14, fabric);
    for (int node = 0; node < 3; node++)
        forget_network(&fleet, node);
    run_network(&(struct fbw_fleet){.members = fleet.members, .member_count = 3}, fabric);
    FINDS(&fleet, "network: leafa/mlx5_0:1 switch_slow warning");
    fbw_fleet_clear(&fleet);
}

static void leaves_that_are_all_alike_are_a_note(void)
{
    GIVES(16, 4, "n0=oversubscribed", "network: n[0-15]/mlx5_0:1,mlx5_1:1 switch_slow note");
    GIVES(14, 4, "n0=oversubscribed", "network: n[0-13]/mlx5_0:1,mlx5_1:1 switch_slow note");
    GIVES(
        16, 4, "n0=oversubscribed n9:0=switch_slow",
        "network: leaf2/mlx5_0:1 switch_slow warning; n[0-15]/mlx5_0:1,mlx5_1:1 switch_slow note");
}

static void two_leaves_are_slow_if_another_rail_is_not(void)
{
    GIVES(8, 4, "n0=switch_slow", "network: n[0-7]/mlx5_0:1,mlx5_1:1 switch_slow note");
    GIVES(8, 4, "n0:1=switch_slow", "network: n[0-7]/mlx5_1:1 switch_slow warning");
    GIVES(10, 4, "n0:1=switch_slow", "network: n[0-9]/mlx5_1:1 switch_slow warning");
}

static void a_port_between_two_bad_ones_is_spared(void)
{
    GIVES(8, 0, "n4:0=port_corruption n6:0=port_corruption",
          "n4/mlx5_0:1 data_corruption critical; n6/mlx5_0:1 data_corruption critical");
    GIVES(8, 0, "n1:0=port_very_slow n3=gpudirect_off n5=gpudirect_off",
          "n1/mlx5_0:1 port_slow critical; n3/mlx5_0:1,mlx5_1:1 gpudirect_off warning; "
          "n5/mlx5_0:1,mlx5_1:1 gpudirect_off warning");
    GIVES(16, 4, "n4=rdma_unused n7=rdma_unused",
          "n4/mlx5_0:1,mlx5_1:1 rdma_unused warning; n7/mlx5_0:1,mlx5_1:1 rdma_unused warning");
}

static void one_partner_clears_no_port_that_is_still_bad(void)
{
    static const struct {
        const char *fault, *found;
        enum fbw_code code;
    } cases[] = {{"n0:0=port_slow_inward", "n0/mlx5_0:1 port_slow warning", FBW_CODE_PORT_SLOW},
                 {"n0:0=port_unreachable", "n0/mlx5_0:1 port_unreachable critical",
                  FBW_CODE_PORT_UNREACHABLE},
                 {"", "", FBW_CODE_PORT_SLOW}};
    FBW_EACH (tried, cases, FBW_COUNT(cases)) {
        struct fbw_fleet fleet = measured(2, (struct fabric){.faults = tried->fault});
        struct fbw_past *past = &fleet.members->past;
        *FBW_APPEND(past->findings, past->finding_count) = (struct fbw_past_finding){
            tried->code, fbw_subject_of_port("n0", "mlx5_0:1"), MEASURED_AT - DAY_S};
        FINDS(&fleet, tried->found);
        fbw_fleet_clear(&fleet);
    }
}

static void partners_in_other_leaves_clear_no_port_that_still_answers_slowly(void)
{
    for (int is_mended = 0; is_mended < 2; is_mended++) {
        struct fbw_fleet fleet = measured(
            3, (struct fabric){.faults = is_mended ? "" : "n0:0=port_latency", .leaves = "abb"});
        struct fbw_past *past = &fleet.members->past;
        *FBW_APPEND(past->findings, past->finding_count) = (struct fbw_past_finding){
            FBW_CODE_PORT_SLOW, fbw_subject_of_port("n0", "mlx5_0:1"), MEASURED_AT - DAY_S};
        FINDS(&fleet, is_mended ? "" : "n0/mlx5_0:1 port_slow warning");
        fbw_fleet_clear(&fleet);
    }
}

static void a_network_run_that_measured_nothing_does_not_pass(void)
{
    struct fbw_fleet fleet = cabled(1, 1);
    fbw_results_clear(&gpu_at(&fleet, 0, 0)->results);
    fbw_set_fact_json(&node_at(&fleet, 0)->facts, FBW_FACT_TESTS, json_pack("[s]", "net.*"));
    FINDS(&fleet, "n0 not_measured unknown");
    fbw_port_add_transfer(port_at(&fleet, 0, 0))->partner = fbw_strdup("n1");
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void colliding_routes_are_no_fault(void)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        struct fbw_fleet fleet =
            measured(seed % 2 ? 64 : 24,
                     (struct fabric){seed % 2 ? 16 : 4, "n0=static_routes", .seed = seed});
        IS_OK(&fleet);
        fbw_fleet_clear(&fleet);
    }
}

static void a_slow_leaf_shows_among_colliding_routes(void)
{
    GIVES(
        96, 16, "n0=static_routes n40:0=switch_slow",
        "network: leaf2/mlx5_0:1 switch_slow warning; n[0-95]/mlx5_0:1,mlx5_1:1 switch_slow note");
}

static void a_slow_path_and_a_slow_rail_blame_no_node(void)
{
    GIVES(6, 0, "n0:1=path_slow", "network: n[0-1]/mlx5_1:1 path_slow warning");
    GIVES(6, 0, "n0:1=rail_slow", "network: n[0-5]/mlx5_1:1 port_slow warning");
    struct fbw_fleet fleet = measured(6, (struct fabric){.faults = "n0:1=rail_slow"});
    for (int node = 0; node < 6; node++)
        SET_TEXT(port_at(&fleet, node, 1), LINK_LAYER, "efa");
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);

    fleet = measured(6, (struct fabric){.faults = "n0:1=path_slow"});
    SAYS(&fleet, "--hosts n0,n1 ");
    FINDS_UNDER(&fleet, "{'waivers': {'hosts': 'n1', 'reason': 'x', 'expires': '2099-01-31'}}",
                "network: n[0-1]/mlx5_1:1 path_slow warning waived");
    struct fbw_member *member = fleet.members;
    *FBW_APPEND(member->resolutions, member->resolution_count) = (struct fbw_resolution){
        .subject = fbw_subject_of_node("n0"), .code = FBW_CODE_PATH_SLOW, .at = fleet.now};
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_dead_rail_is_one_finding(void)
{
    GIVES(4, 0, "n0:1=port_unreachable n1:1=port_unreachable n2:1=port_unreachable",
          "network: n[0-3]/mlx5_1:1 path_slow warning");
}

static void a_fallback_is_laid_at_the_node_that_causes_it(void)
{
    GIVES(6, 0, "n3=rdma_unused", "n3/mlx5_0:1,mlx5_1:1 rdma_unused warning");
    GIVES(6, 0, "n3=gpudirect_off", "n3/mlx5_0:1,mlx5_1:1 gpudirect_off warning");
    GIVES(3, 0, "n0=gpudirect_off n1=gpudirect_off n2=gpudirect_off",
          "n0/mlx5_0:1,mlx5_1:1 gpudirect_off warning; n1/mlx5_0:1,mlx5_1:1 gpudirect_off warning; "
          "n2/mlx5_0:1,mlx5_1:1 gpudirect_off warning");
    struct fbw_fleet fleet = measured(2, (struct fabric){.faults = "n1=gpudirect_off"});
    SET_TEXT(node_at(&fleet, 1), IOMMU, "translating");
    FINDS(&fleet, "n1/mlx5_0:1,mlx5_1:1 gpudirect_off warning");
    SAYS(&fleet, "iommu=pt");
    fbw_fleet_clear(&fleet);
}

static void a_gpu_on_a_slower_link_cannot_fill_its_port(void)
{
    struct fbw_fleet fleet = cabled(4, 1);
    for (int node = 0; node < 4; node++) {
        SET(gpu_at(&fleet, node, 0), PCIE_GEN, 4);
        SET(gpu_at(&fleet, node, 0), PCIE_GEN_MAX, 4);
    }
    SET(gpu_at(&fleet, 2, 0), PCIE_WIDTH, 8);
    run_network(&fleet, (struct fabric){0});
    FINDS(&fleet, "n2:0 pcie_width critical");
    fbw_fleet_clear(&fleet);
}

static void an_all_reduce_names_its_node(void)
{
    GIVES(6, 0, "n3=collective_slow", "n3 collective_slow warning");
    GIVES(6, 0, "n3=collective_slow_across", "n3 collective_slow warning");
    GIVES(6, 0, "n3=collective_hang", "n3 collective_failed critical");
    GIVES(1, 0, "n0=collective_failed", "n0 collective_failed critical");
    GIVES(6, 0, "n3=nccl_missing", "");
    GIVES(6, 0, "n3:0=port_corruption", "n3/mlx5_0:1 data_corruption critical");

    struct fbw_fleet fleet =
        measured(6, (struct fabric){.faults = "n3:0=port_unreachable", .tests = "nccl.*"});
    FINDS(&fleet, "n3 collective_failed critical");
    fbw_fleet_clear(&fleet);
    fleet = measured(6, (struct fabric){.faults = "n3:0=port_corruption", .tests = "nccl.*"});
    FINDS(&fleet, "n3 data_corruption critical");
    fbw_fleet_clear(&fleet);
}

static void spoil_all_reduces(const struct fbw_fleet *fleet, enum fbw_scope scope,
                              enum fbw_status status, double mismatches)
{
    FBW_EACH (member, fleet->members, fleet->member_count)
        FBW_EACH (collective, member->node->collectives, member->node->collective_count)
            if (collective->scope == scope) {
                collective->status = status;
                collective->mismatches = mismatches;
            }
}

static void an_all_reduce_over_all_nodes_blames_none(void)
{
    struct fbw_fleet fleet = measured(4, (struct fabric){0});
    spoil_all_reduces(&fleet, FBW_SCOPE_FLEET, FBW_STATUS_OK, 3);
    FINDS(&fleet, "network: n[0-3] data_corruption critical");
    spoil_all_reduces(&fleet, FBW_SCOPE_FLEET, FBW_STATUS_TIMEOUT, 0);
    FINDS(&fleet, "network: n[0-3] collective_failed critical");
    spoil_all_reduces(&fleet, FBW_SCOPE_GROUP, FBW_STATUS_FAILED, 0);
    FINDS(&fleet, "network: n[0-3] collective_failed critical");
    spoil_all_reduces(&fleet, FBW_SCOPE_GROUP, FBW_STATUS_OK, 0);
    gpu_at(&fleet, 2, 1)->status = FBW_STATUS_LOST;
    FINDS(&fleet, "n2:1 gpu_failed critical");
    fbw_fleet_clear(&fleet);
}

static void a_processors_pace_blames_no_port(void)
{
    struct fbw_fleet fleet = measured(
        6, (struct fabric){.faults = "n3:0=port_very_slow", .tests = "net.send,net.receive"});
    FBW_EACH (transfer, port_at(&fleet, 3, 0)->transfers, port_at(&fleet, 3, 0)->transfer_count)
        transfer->disturbed = true;
    FINDS(&fleet, "");
    struct fbw_report report;
    judge_under(&fleet, "{}", &report);
    CU_ASSERT(report.nodes[3].ports[0].verdict == FBW_UNKNOWN &&
              report.network.ports_by_verdict[FBW_OK] == 11);
    fbw_report_clear(&report);
    char *limits = limits_of(&fleet);
    CHECK_CONTAINS(limits, "Too few good partners for 1 port");
    CHECK_CONTAINS(limits, "No topology for 12 ports: switches were not judged");
    CU_ASSERT_PTR_NULL(strstr(limits, "No traffic between nodes"));
    free(limits);
    fbw_fleet_clear(&fleet);
}

static void remember_port(struct fbw_fleet *fleet, int node)
{
    struct fbw_past *past = &fleet->members[node].past;
    struct fbw_subject_past *port = FBW_APPEND(past->subjects, past->subject_count);
    port->subject = fbw_subject_of_port(node_at(fleet, node)->host, "mlx5_1:1");
    *FBW_APPEND(port->levels, port->level_count) =
        (struct fbw_level){.test = FBW_NET_SEND, .runs = 3, .earliest = 48, .recent = 48};
}

static void ports_have_a_past_and_a_floor(void)
{
    struct fbw_fleet fleet = measured(4, (struct fabric){0});
    FINDS_UNDER(&fleet, "{'expect': {'hosts': 'n1', 'floors': {'net.send': 55}}}",
                "n1/mlx5_0:1,mlx5_1:1 under_floor warning");
    for (int node = 0; node < 4; node++)
        remember_port(&fleet, node);
    FINDS(&fleet, "");
    scale_transfers(port_at(&fleet, 2, 1), FBW_HOST_MEMORY, 0.85);
    FINDS(&fleet, "n2/mlx5_1:1 regression warning");
    for (int node = 0; node < 4; node++)
        scale_transfers(port_at(&fleet, node, 1), FBW_HOST_MEMORY, node == 2 ? 1 : 0.85);
    FINDS(&fleet, "network: n[0-3]/mlx5_1:1 regression warning");
    fbw_fleet_clear(&fleet);
}

/* Any few ports may be faulty in any way, beside a slow leaf or not. */
static void just_the_faulty_ports_are_named(void)
{
    static const char *const kinds[] = {"port_slow",        "port_slow_inward", "port_very_slow",
                                        "port_unreachable", "port_latency",     "port_corruption"};
    uint64_t state = 12;
    for (unsigned seed = 0; seed < 60; seed++) {
        int nodes = 12 + (int)(30 * unit_random(&state)), leaf_size = seed % 3 ? 4 : 0;
        struct fbw_strings faults = {0};
        bool is_faulty[42] = {false};
        for (int node = 0; node < nodes; node++) {
            is_faulty[node] = faults.count < 3 && unit_random(&state) < 0.1;
            if (is_faulty[node])
                fbw_strings_take(
                    &faults, fbw_format("n%d:0=%s", node, kinds[(int)(6 * unit_random(&state))]));
        }
        bool has_slow_leaf = seed % 3 == 2 && nodes >= 20;
        if (has_slow_leaf)
            fbw_strings_add(&faults, "n8:0=switch_slow");
        char *list = fbw_strings_join(&faults, " ");
        struct fbw_fleet fleet = measured(nodes, (struct fabric){leaf_size, list, .seed = seed});
        struct fbw_report report;
        judge_under(&fleet, "{}", &report);
        bool is_right = report.network.finding_count == has_slow_leaf;
        for (int node = 0; node < nodes; node++)
            is_right &= report.nodes[node].finding_count == is_faulty[node] &&
                        (report.nodes[node].ports->verdict != FBW_OK) == is_faulty[node];
        if (!is_right) {
            printf("seed %u, %d nodes: %s\n", seed, nodes, list);
            FINDS(&fleet, list);
        }
        CU_ASSERT(is_right);
        fbw_report_clear(&report);
        fbw_fleet_clear(&fleet);
        fbw_strings_clear(&faults);
        free(list);
    }
}

const CU_TestInfo unit_cases[] = {
    CASE(healthy_fabrics_of_any_size_have_no_finding),
    CASE(a_slow_port_is_named_alone_with_its_direction),
    CASE(a_port_that_answers_slowly_is_named_in_a_leaf_of_two),
    CASE(of_three_nodes_only_the_culprit_is_named),
    CASE(errors_do_not_excuse_a_grave_loss),
    CASE(without_good_partners_nobody_is_blamed),
    CASE(a_silent_port_gets_a_second_try_even_if_no_port_is_fast),
    CASE(a_slow_leaf_is_named_once_and_drains_nobody),
    CASE(a_slow_leaf_shows_beside_small_ones_and_beside_another),
    CASE(a_lone_node_is_not_blamed_for_its_partners_uplink),
    CASE(an_earlier_run_neither_vouches_for_a_leaf_nor_is_lost),
    CASE(a_retest_of_its_partners_does_not_end_a_slow_leaf),
    CASE(a_retest_through_a_slow_uplink_blames_no_port),
    CASE(leaves_that_are_all_alike_are_a_note),
    CASE(two_leaves_are_slow_if_another_rail_is_not),
    CASE(a_port_between_two_bad_ones_is_spared),
    CASE(one_partner_clears_no_port_that_is_still_bad),
    CASE(partners_in_other_leaves_clear_no_port_that_still_answers_slowly),
    CASE(a_network_run_that_measured_nothing_does_not_pass),
    CASE(colliding_routes_are_no_fault),
    CASE(a_slow_leaf_shows_among_colliding_routes),
    CASE(a_slow_path_and_a_slow_rail_blame_no_node),
    CASE(a_dead_rail_is_one_finding),
    CASE(a_fallback_is_laid_at_the_node_that_causes_it),
    CASE(a_gpu_on_a_slower_link_cannot_fill_its_port),
    CASE(an_all_reduce_names_its_node),
    CASE(an_all_reduce_over_all_nodes_blames_none),
    CASE(a_processors_pace_blames_no_port),
    CASE(ports_have_a_past_and_a_floor),
    CASE(just_the_faulty_ports_are_named),
    CU_TEST_INFO_NULL,
};
