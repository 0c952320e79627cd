#include "tests/unit/networks.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/network/pass.h"
#include "coordinator/network/simulator.h"

static const time_t measured_at = 1798192800;

static void set_link(struct fbw_facts *facts)
{
    static const enum fbw_fact gens[] = {FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_GEN_MAX,
                                         FBW_FACT_PCIE_PATH_GEN_MAX};
    static const enum fbw_fact widths[] = {FBW_FACT_PCIE_WIDTH, FBW_FACT_PCIE_WIDTH_MAX,
                                           FBW_FACT_PCIE_PATH_WIDTH_MAX};
    for (size_t i = 0; i < FBW_COUNT(gens); i++) {
        fbw_set_fact(facts, gens[i], 5);
        fbw_set_fact(facts, widths[i], 16);
    }
}

static void add_gpu_and_port(struct fbw_node *node, int index)
{
    struct fbw_gpu *gpu = fbw_node_add_gpu(node, index);
    struct fbw_result memory = fbw_result_unknown(FBW_MEMORY_READ);
    memory.median = 3000;
    gpu->pci_bus_id = fbw_format("00000000:%02X:00.0", 0x10 + 2 * index);
    fbw_results_put(&gpu->results, memory);
    fbw_set_fact(&gpu->facts, FBW_FACT_NVLINKS_ACTIVE, 18);
    set_link(&gpu->facts);

    char name[32];
    snprintf(name, sizeof name, "mlx5_%d:1", index);
    struct fbw_port *port = fbw_node_add_port(node, name);
    port->pci_bus_id = fbw_format("00000000:%02X:00.0", 0x11 + 2 * index);
    fbw_set_fact_text(&port->facts, FBW_FACT_PORT_STATE, "active");
    fbw_set_fact_text(&port->facts, FBW_FACT_LINK_LAYER, "infiniband");
    fbw_set_fact_text(&port->facts, FBW_FACT_INTERFACE, "ib0");
    fbw_set_fact_text(&port->facts, FBW_FACT_FIRMWARE, "28.39.1002");
    fbw_set_fact_text(&port->facts, FBW_FACT_NEAREST_GPU, gpu->pci_bus_id);
    fbw_set_fact_text(&port->facts, FBW_FACT_NEAREST_GPU_PATH, "switch");
    fbw_set_fact(&port->facts, FBW_FACT_RDMA, 1);
    fbw_set_fact(&port->facts, FBW_FACT_RATE_GBIT_PER_S, 400);
    fbw_set_fact(&port->facts, FBW_FACT_LANES, 4);
    fbw_set_fact(&port->facts, FBW_FACT_MTU, 4092);
    fbw_set_fact(&port->facts, FBW_FACT_LINK_DOWNS, 0);
    set_link(&port->facts);
}

struct fbw_fleet cabled(int nodes, int ports)
{
    struct fbw_fleet fleet = {.now = measured_at};
    for (int n = 0; n < nodes; n++) {
        char host[32];
        snprintf(host, sizeof host, "n%d", n);
        struct fbw_node *node = fbw_fleet_add(&fleet, fbw_node_create(host))->node;
        node->measured_at = measured_at;
        fbw_set_fact_json(&node->facts, FBW_FACT_PORT_PATTERNS, json_array());
        for (int index = 0; index < ports; index++)
            add_gpu_and_port(node, index);
    }
    return fleet;
}

struct fbw_port *port_at(const struct fbw_fleet *fleet, int node, int port)
{
    return &fleet->members[node].node->ports[port];
}

static int hold(struct fbw_meetings *meetings, void *simulator, struct fbw_error *err)
{
    (void)err;
    fbw_network_simulator_run(simulator, meetings);
    return 0;
}

static void abort_if_failed(int status, const struct fbw_error *err)
{
    if (status < 0) {
        fprintf(stderr, "%s\n", err->text);
        abort();
    }
}

static struct fbw_plan plan_of(struct fabric fabric)
{
    struct fbw_plan plan = {.suite = FBW_STANDARD, .simulated_gpus = 1};
    struct fbw_strings faults = {0};
    struct fbw_error err;
    fbw_strings_split(&faults, fabric.faults ? fabric.faults : "", " ");
    for (size_t i = 0; i < faults.count; i++)
        abort_if_failed(fbw_plan_add_fault(&plan, faults.items[i], &err), &err);
    if (fabric.tests)
        abort_if_failed(fbw_plan_add_tests(&plan, fabric.tests, &err), &err);
    fbw_strings_clear(&faults);
    return plan;
}

void run_network(struct fbw_fleet *fleet, struct fabric fabric)
{
    char seed[16];
    snprintf(seed, sizeof seed, "%u", fabric.seed);
    setenv("FLEETBW_SIM_SEED", seed, 1);
    struct fbw_plan plan = plan_of(fabric);
    struct fbw_network_simulator *simulator = fbw_network_simulator_create(&plan);
    size_t count = fleet->member_count;
    const struct fbw_node **nodes = fbw_alloc(count, sizeof(struct fbw_node *));
    struct fbw_node **additions = fbw_alloc(count, sizeof(struct fbw_node *));
    char **leaves = fbw_alloc(count, sizeof *leaves);
    for (size_t i = 0; i < count; i++) {
        nodes[i] = fleet->members[i].node;
        leaves[i] = fabric.leaf_size ? fbw_format("leaf%zu", i / (size_t)fabric.leaf_size) : NULL;
        if (fabric.leaves)
            leaves[i] = fbw_format("leaf%c", fabric.leaves[i]);
        fbw_network_simulator_add_node(simulator, nodes[i], leaves[i]);
    }
    struct fbw_network_pass pass = {.plan = &plan,
                                    .nodes = nodes,
                                    .leaves = leaves,
                                    .count = count,
                                    .retest = !fabric.no_retest,
                                    .hold = hold,
                                    .context = simulator};
    struct fbw_error err;
    abort_if_failed(fbw_measure_network(&pass, additions, &err), &err);
    fbw_network_simulator_destroy(simulator);
    for (size_t i = 0; i < count; i++) {
        fbw_add_network(fleet->members[i].node, additions[i]);
        fbw_node_destroy(additions[i]);
        free(leaves[i]);
    }
    free(leaves);
    free(additions);
    free(nodes);
    fbw_plan_clear(&plan);
}
