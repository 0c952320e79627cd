/* The rules on a port's facts, which need no transfer. */
#include <stdlib.h>

#include "common/memory.h"
#include "tests/unit/fleets.h"
#include "tests/unit/networks.h"

static void unplug(struct fbw_port *port)
{
    SET_TEXT(port, PORT_STATE, "down");
    SET(port, RATE_GBIT_PER_S, NAN);
}

/* Takes away the node's last port. */
static void remove_port(const struct fbw_fleet *fleet, int node)
{
    fbw_port_clear(&node_at(fleet, node)->ports[--node_at(fleet, node)->port_count]);
}

static void remember_ports(struct fbw_fleet *fleet, int node)
{
    struct fbw_past *past = &fleet->members[node].past;
    FBW_EACH (port, node_at(fleet, node)->ports, node_at(fleet, node)->port_count)
        *FBW_APPEND(past->ports_up, past->port_up_count) =
            (struct fbw_past_port){fbw_strdup(port->name), fbw_strdup(port->pci_bus_id)};
}

static void ask_for_ports(const struct fbw_fleet *fleet, int node, const char *glob)
{
    fbw_set_fact_json(&node_at(fleet, node)->facts, FBW_FACT_PORT_PATTERNS, json_pack("[s]", glob));
}

static void a_port_is_down_only_where_others_have_it_up(void)
{
    struct fbw_fleet fleet = cabled(4, 3);
    for (int node = 0; node < 4; node++)
        unplug(port_at(&fleet, node, 2));
    FINDS(&fleet, "");
    unplug(port_at(&fleet, 1, 0));
    unplug(port_at(&fleet, 1, 1));
    FINDS(&fleet, "n1/mlx5_0:1,mlx5_1:1 port_down critical");
    SAYS(&fleet, "fleetbw run --hosts n1,n0,n2 --tests 'net.*'");

    struct fbw_report report;
    judge_under(&fleet, "{}", &report);
    CU_ASSERT(report.network.port_count == 8 && report.network.ports_by_verdict[FBW_CRITICAL] == 2);
    CU_ASSERT(report.gpus_by_verdict[FBW_OK] == 12 && report.nodes[1].verdict == FBW_CRITICAL);
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

static void of_two_nodes_the_better_one_sets_the_rule(void)
{
    struct fbw_fleet fleet = cabled(2, 2);
    unplug(port_at(&fleet, 0, 0));
    SET(port_at(&fleet, 1, 1), RATE_GBIT_PER_S, 100);
    FINDS(&fleet, "n0/mlx5_0:1 port_down critical; n1/mlx5_1:1 port_degraded critical");
    fbw_fleet_clear(&fleet);
}

static void a_missing_port_is_named_if_it_was_looked_for(void)
{
    struct fbw_fleet fleet = cabled(4, 2);
    remove_port(&fleet, 3);
    FINDS(&fleet, "n3/mlx5_1:1 port_down critical");
    SAYS(&fleet, "missing from slot 00000000:13:00.0");
    ask_for_ports(&fleet, 3, "mlx5_0");
    FINDS(&fleet, "");
    ask_for_ports(&fleet, 3, "mlx5_*");
    SAYS(&fleet, "--tests 'net.*' --ports 'mlx5_*'");
    fbw_set_fact_json(&node_at(&fleet, 3)->facts, FBW_FACT_PORT_PATTERNS, NULL);
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_smaller_guest_and_a_moved_adapter_miss_nothing(void)
{
    struct fbw_fleet fleet = cabled(6, 2);
    fbw_set_text(&port_at(&fleet, 4, 1)->pci_bus_id, "00000000:99:00.0");
    fbw_set_text(&port_at(&fleet, 4, 1)->name, "ibp153s0:1");
    FINDS(&fleet, "");
    for (int node = 0; node < 6; node++)
        SET(node_at(&fleet, node), VIRTUALIZED, 1);
    remove_port(&fleet, 5);
    fbw_gpu_clear(&node_at(&fleet, 5)->gpus[--node_at(&fleet, 5)->gpu_count]);
    SET(node_at(&fleet, 5), GPUS_EXPECTED, 1);
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_lone_nodes_ports_are_held_to_their_past(void)
{
    struct fbw_fleet fleet = cabled(1, 3);
    remember_ports(&fleet, 0);
    fbw_set_text(&port_at(&fleet, 0, 0)->name, "ibp17s0:1");
    FINDS(&fleet, "");
    SET_TEXT(port_at(&fleet, 0, 1), PORT_STATE, "init");
    SAYS(&fleet, "waits for a subnet manager, and it used to be up");
    SAYS(&fleet, "--hosts n0,GOOD1,GOOD2");
    remove_port(&fleet, 0);
    FINDS(&fleet, "n0/mlx5_1:1,mlx5_2:1 port_down critical");
    fbw_fleet_clear(&fleet);
}

static void the_policy_states_count_rate_and_mtu(void)
{
    struct fbw_fleet fleet = cabled(1, 2);
    FINDS_UNDER(&fleet,
                "{'expect': {'ports': 2, 'port_rate_gbit_per_s': '400 Gb/s', 'port_mtu': 4092}}",
                "");
    FINDS_UNDER(&fleet, "{'expect': {'ports': 3}}", "n0 port_down critical");
    FINDS_UNDER(&fleet, "{'expect': {'port_rate_gbit_per_s': 800}}",
                "n0/mlx5_0:1,mlx5_1:1 port_degraded critical");
    FINDS_UNDER(&fleet, "{'expect': {'port_mtu': 2044}}",
                "n0/mlx5_0:1,mlx5_1:1 config_drift warning");
    ask_for_ports(&fleet, 0, "mlx5_[01]");
    FINDS_UNDER(&fleet, "{'expect': {'ports': 3}}", "");
    FINDS_UNDER(&fleet, "{'ports': 'mlx5_[01]', 'expect': {'ports': 3}}", "n0 port_down critical");
    ask_for_ports(&fleet, 0, "mlx5_*");
    unplug(port_at(&fleet, 0, 1));
    FINDS(&fleet, "");
    FINDS_UNDER(&fleet, "{'expect': {'ports': 2}}", "n0/mlx5_1:1 port_down critical");
    fbw_fleet_clear(&fleet);
}

static void the_interface_that_stands_in_is_not_counted(void)
{
    struct fbw_fleet fleet = cabled(1, 1);
    unplug(port_at(&fleet, 0, 0));
    struct fbw_port *interface = fbw_node_add_port(node_at(&fleet, 0), "eno1");
    SET_TEXT(interface, PORT_STATE, "active");
    SET(interface, RATE_GBIT_PER_S, 25);
    FINDS_UNDER(&fleet, "{'expect': {'ports': 1, 'port_rate_gbit_per_s': 400}}",
                "n0/mlx5_0:1 port_down critical");
    remember_ports(&fleet, 0);
    remove_port(&fleet, 0);
    SET_TEXT(port_at(&fleet, 0, 0), PORT_STATE, "active");
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_link_is_held_to_its_rail_and_its_slot(void)
{
    struct fbw_fleet fleet = cabled(5, 2);
    for (int node = 0; node < 5; node++) {
        SET(port_at(&fleet, node, 1), RATE_GBIT_PER_S, 200);
        SET(port_at(&fleet, node, 1), PCIE_GEN, 4);
        SET(port_at(&fleet, node, 1), PCIE_PATH_GEN_MAX, 4);
    }
    FINDS(&fleet, "");
    SET(port_at(&fleet, 0, 0), RATE_GBIT_PER_S, 200);
    SAYS(&fleet, "runs at 200 Gb/s where most of its rail has 400 Gb/s");
    SET(port_at(&fleet, 1, 1), LANES, 2);
    SET(port_at(&fleet, 2, 0), PCIE_WIDTH, 8);
    SET(port_at(&fleet, 3, 0), PCIE_GEN, 4);
    SET(port_at(&fleet, 3, 0), PCIE_PATH_GEN_MAX, NAN);
    FINDS(&fleet, "n0/mlx5_0:1 port_degraded critical; n1/mlx5_1:1 port_degraded critical; "
                  "n2/mlx5_0:1 port_degraded critical; n3/mlx5_0:1 port_degraded critical");
    fbw_fleet_clear(&fleet);
}

static void other_firmware_counts_among_like_adapters(void)
{
    struct fbw_fleet fleet = cabled(4, 1);
    SET_TEXT(port_at(&fleet, 2, 0), FIRMWARE, "28.41.1000");
    FINDS(&fleet, "n2/mlx5_0:1 config_drift warning");
    SET_TEXT(port_at(&fleet, 2, 0), ADAPTER, "MT_0000000970");
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_link_flaps_only_beyond_its_rails_habit(void)
{
    struct fbw_fleet fleet = cabled(4, 1);
    for (int node = 0; node < 4; node++)
        SET(port_at(&fleet, node, 0), LINK_DOWNS, node == 1 ? 39 : 30);
    FINDS(&fleet, "");
    SET(port_at(&fleet, 1, 0), LINK_DOWNS, 40);
    FINDS(&fleet, "n1/mlx5_0:1 port_errors warning");
    fbw_set_fact_json(&port_at(&fleet, 0, 0)->facts, FBW_FACT_PORT_ERRORS_UNDER_LOAD,
                      json_pack("{si}", "symbol_error", 3));
    SAYS(&fleet, "symbol_error rose by 3");
    FINDS_UNDER(&fleet, "{'thresholds': {'port_errors_allowed': 3, 'port_link_downs': 11}}", "");
    fbw_fleet_clear(&fleet);
}

static void a_waiver_or_a_resolution_takes_one_port(void)
{
    struct fbw_fleet fleet = cabled(4, 11);
    unplug(port_at(&fleet, 0, 1));
    unplug(port_at(&fleet, 0, 10));
    FINDS_UNDER(
        &fleet,
        "{'waivers': {'hosts': 'n0', 'port': 'MLX5_1', 'reason': 'x', 'expires': '2099-01-31'}}",
        "n0/mlx5_10:1 port_down critical; n0/mlx5_1:1 port_down critical waived");
    struct fbw_member *member = fleet.members;
    *FBW_APPEND(member->resolutions, member->resolution_count) =
        (struct fbw_resolution){.subject = fbw_subject_of_port("n0", "mlx5_10:1"),
                                .code = FBW_CODE_PORT_DOWN,
                                .at = fleet.now};
    FINDS(&fleet, "n0/mlx5_1:1 port_down critical");
    fbw_fleet_clear(&fleet);
}

const CU_TestInfo unit_cases[] = {
    CASE(a_port_is_down_only_where_others_have_it_up),
    CASE(of_two_nodes_the_better_one_sets_the_rule),
    CASE(a_missing_port_is_named_if_it_was_looked_for),
    CASE(a_smaller_guest_and_a_moved_adapter_miss_nothing),
    CASE(a_lone_nodes_ports_are_held_to_their_past),
    CASE(the_policy_states_count_rate_and_mtu),
    CASE(the_interface_that_stands_in_is_not_counted),
    CASE(a_link_is_held_to_its_rail_and_its_slot),
    CASE(other_firmware_counts_among_like_adapters),
    CASE(a_link_flaps_only_beyond_its_rails_habit),
    CASE(a_waiver_or_a_resolution_takes_one_port),
    CU_TEST_INFO_NULL,
};
