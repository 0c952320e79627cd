/* How figures are compared: slow groups, sockets, slots, guests and hidden paths. */
#include "common/memory.h"
#include "tests/unit/fleets.h"

static void scale_gpus(const struct fbw_fleet *fleet, int node, int from, int to, const char *glob,
                       double factor)
{
    for (int gpu = from; gpu <= to; gpu++)
        scale(&gpu_at(fleet, node, gpu)->results, glob, factor);
}

static struct fbw_fleet guests(int nodes, int gpus)
{
    struct fbw_fleet fleet = healthy(nodes, gpus);
    FBW_EACH (member, fleet.members, fleet.member_count) {
        SET(member->node, VIRTUALIZED, 1);
        FBW_EACH (gpu, member->node->gpus, member->node->gpu_count) {
            SET(gpu, PCIE_PATH_GEN_MAX, NAN);
            SET(gpu, PCIE_PATH_WIDTH_MAX, NAN);
        }
    }
    return fleet;
}

static void most_of_a_fleet_can_be_slow(void)
{
    struct fbw_fleet fleet = healthy(4, 3);
    for (int node = 1; node < 4; node++)
        scale_gpus(&fleet, node, 0, 2, "memory.*", 0.96);
    FINDS(
        &fleet,
        "n1:0,1,2 memory_slow warning; n2:0,1,2 memory_slow warning; n3:0,1,2 memory_slow warning");
    SAYS(&fleet, "median of 3 faster peers");
    FINDS_UNDER(&fleet, "{'thresholds': {'gap_faster_percent': 30}}", "");
    scale_gpus(&fleet, 0, 0, 0, "memory.*", 1.025);
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void two_fast_figures_take_a_wide_gap(void)
{
    struct fbw_fleet fleet = healthy(1, 8);
    scale_gpus(&fleet, 0, 2, 7, "memory.*", 0.92);
    FINDS(&fleet, "");
    scale_gpus(&fleet, 0, 2, 7, "memory.*", 0.98);
    FINDS(&fleet, "n0:2,3,4,5,6,7 memory_slow warning");
    fbw_fleet_clear(&fleet);
}

static void a_slower_socket_is_a_fault_only_beside_like_nodes(void)
{
    struct fbw_fleet fleet = healthy(1, 8);
    scale_gpus(&fleet, 0, 4, 7, "host.*", 0.8);
    for (int gpu = 0; gpu < 8; gpu++)
        SET(gpu_at(&fleet, 0, gpu), NUMA_NODE, gpu >= 4);
    FINDS(&fleet, "n0:4,5,6,7 host_link_slow note");
    add_nodes(&fleet, 3, 8);
    FINDS(&fleet, "n0:4,5,6,7 host_link_slow warning");
    for (int node = 1; node < 4; node++)
        scale_gpus(&fleet, node, 4, 7, "host.*", 0.8);
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

/* Our own guests gave 43% to 87% of their link's rate. All GPUs of a guest may share its luck. */
static void guests_that_vary_as_ours_did_have_no_finding(void)
{
    static const int shapes[][2] = {{1, 4}, {1, 8}, {2, 8},  {3, 8}, {4, 1},
                                    {4, 8}, {8, 1}, {32, 1}, {16, 8}};
    uint64_t seed = 1;
    FBW_EACH (shape, shapes, FBW_COUNT(shapes))
        for (int round = 0; round < 20; round++) {
            struct fbw_fleet fleet = guests((*shape)[0], (*shape)[1]);
            FBW_EACH (member, fleet.members, fleet.member_count) {
                double up = 0, down = 0;
                FBW_EACH (gpu, member->node->gpus, member->node->gpu_count) {
                    if (round % 2 || gpu->index == 0) {
                        up = 17 + 9.5 * unit_random(&seed);
                        down = 13.5 + 14 * unit_random(&seed);
                    }
                    measure(&gpu->results, FBW_HOST_H2D, up);
                    measure(&gpu->results, FBW_HOST_D2H, down);
                }
            }
            IS_OK(&fleet);
            fbw_fleet_clear(&fleet);
        }
}

static void steady_guests_show_a_slow_one(void)
{
    struct fbw_fleet fleet = guests(2, 4);
    scale_gpus(&fleet, 1, 0, 3, "host.*", 0.8);
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);

    fleet = guests(5, 4);
    scale_gpus(&fleet, 1, 0, 3, "host.*", 0.8);
    FINDS(&fleet, "n1:0,1,2,3 host_link_slow warning");
    fbw_fleet_clear(&fleet);

    fleet = guests(1, 4);
    scale_gpus(&fleet, 0, 2, 2, "host.h2d", 0.6);
    FINDS(&fleet, "n0:2 host_link_slow note");
    scale_gpus(&fleet, 0, 2, 2, "host.d2h", 0.6);
    FINDS(&fleet, "n0:2 host_link_slow critical");
    fbw_fleet_clear(&fleet);

    fleet = guests(1, 1);
    scale_gpus(&fleet, 0, 0, 0, "host.*", 0.4);
    FINDS(&fleet, "n0:0 host_link_slow warning");
    fbw_fleet_clear(&fleet);
}

static void hidden_paths_single_out_a_gpu_or_a_pair_but_no_group(void)
{
    struct fbw_fleet fleet = guests(1, 8);
    struct fbw_node *node = node_at(&fleet, 0);
    connect_all(node, FBW_PATH_UNKNOWN, 26);
    FBW_EACH (link, node->links, node->link_count)
        scale(&link->results, "*", link->from / 4 == link->to / 4 ? 1 : 0.7);
    FINDS(&fleet, "");
    scale_pairs(node, 1, 2, 0.5);
    FINDS(&fleet, "n0:1,2 peer_slow critical");
    scale_pairs(node, 1, 2, 2);
    scale_pairs(node, 5, -1, 0.4);
    FINDS(&fleet, "n0:5 peer_slow critical");
    fbw_fleet_clear(&fleet);
}

static void a_pair_keeps_what_its_slots_have_on_like_nodes(void)
{
    struct fbw_fleet fleet = healthy(4, 2);
    for (int node = 0; node < 4; node++)
        connect_all(node_at(&fleet, node), FBW_PATH_SWITCH, 24);
    link_at(&fleet, 1, 0, 1)->path = link_at(&fleet, 1, 1, 0)->path = FBW_PATH_HOST_BRIDGE;
    SAYS(&fleet, "have lost the path");
    link_at(&fleet, 1, 0, 1)->path = link_at(&fleet, 1, 1, 0)->path = FBW_PATH_SWITCH;
    link_at(&fleet, 2, 0, 1)->direct = link_at(&fleet, 2, 1, 0)->direct = 0;
    FINDS(&fleet, "n2:0,1 peer_slow warning");
    SAYS(&fleet, "have lost the peer access");
    fbw_fleet_clear(&fleet);
}

static void a_rate_is_critical_only_if_seen_undisturbed_and_read_twice(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    scale_gpus(&fleet, 0, 0, 0, "host.*", 0.3);
    FINDS(&fleet, "n0:0 host_link_slow warning");
    add_nodes(&fleet, 4, 1);
    FINDS(&fleet, "n0:0 host_link_slow critical");
    FBW_EACH (result, gpu_at(&fleet, 0, 0)->results.items, gpu_at(&fleet, 0, 0)->results.count)
        result->read_once = true;
    FINDS(&fleet, "n0:0 host_link_slow warning");
    fbw_fleet_clear(&fleet);

    fleet = healthy(4, 2);
    scale_gpus(&fleet, 0, 0, 0, "host.*", 0.3);
    SET(gpu_at(&fleet, 0, 1), BUSY_DURING_LOAD, 1);
    FINDS(&fleet, "n0:0 host_link_slow warning; n0:1 gpu_busy unknown");
    fbw_fleet_clear(&fleet);
}

static void slow_host_memory_explains_its_copies(void)
{
    struct fbw_fleet fleet = healthy(4, 2);
    for (int node = 0; node < 4; node++)
        measure(&node_at(&fleet, node)->results, FBW_NUMA_READ, node == 2 ? 150 : 200);
    scale_gpus(&fleet, 2, 0, 1, "host.*", 0.7);
    FINDS(&fleet, "n2 host_memory_slow warning");
    measure(&node_at(&fleet, 2)->results, FBW_NUMA_READ, 151);
    FINDS(&fleet, "n2:0,1 host_link_slow critical");
    fbw_fleet_clear(&fleet);
}

const CU_TestInfo unit_cases[] = {
    CASE(most_of_a_fleet_can_be_slow),
    CASE(two_fast_figures_take_a_wide_gap),
    CASE(a_slower_socket_is_a_fault_only_beside_like_nodes),
    CASE(guests_that_vary_as_ours_did_have_no_finding),
    CASE(steady_guests_show_a_slow_one),
    CASE(hidden_paths_single_out_a_gpu_or_a_pair_but_no_group),
    CASE(a_pair_keeps_what_its_slots_have_on_like_nodes),
    CASE(a_rate_is_critical_only_if_seen_undisturbed_and_read_twice),
    CASE(slow_host_memory_explains_its_copies),
    CU_TEST_INFO_NULL,
};
