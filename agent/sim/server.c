#include "agent/sim/server.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sim/faults.h"
#include "agent/xid.h"
#include "common/asset.h"
#include "common/noise.h"
#include "common/record_json.h"

/* The record of a real card, and what a lone card in a virtual machine could not record. */
extern const struct fbw_asset fbw_simulator_records[];
enum { RECORDED, ASSUMED };

enum { GPUS_A_SWITCH = 2, GPUS_A_SOCKET = 4, XID_AGE_S = 3600 };
enum slot { GPU_SLOT, ADAPTER_SLOT };

/* How far healthy cards stray from the record, at most. Runs stray by a third of that again. */
static const double card_spreads[FBW_PHASE_COUNT] = {
    [FBW_PHASE_DEVICE] = 0.005, [FBW_PHASE_HOST] = 0.02,       [FBW_PHASE_TOGETHER] = 0.06,
    [FBW_PHASE_NODE] = 0.02,    [FBW_PHASE_SUSTAINED] = 0.005, [FBW_PHASE_PEER] = 0.01,
};

/* Of a pair's rate over all its NVLinks, on the only server that has none: one with ACS on. */
static const double redirected_share = 0.035;
static const double through_host_share = 0.095;

static struct fbw_node *load(const struct fbw_asset *asset)
{
    json_t *object = NULL;
    struct fbw_node *node = NULL;
    struct fbw_error err;
    if (fbw_json_parse(asset->data, asset->size, &object, &err) < 0 ||
        fbw_node_from_json(object, &node, &err) < 0 || node->gpu_count == 0)
        abort(); /* It is compiled in. */
    json_decref(object);
    return node;
}

void fbw_sim_server_build(struct fbw_sim_server *server, const struct fbw_assignment *assignment)
{
    struct fbw_node *recorded = load(&fbw_simulator_records[RECORDED]);
    struct fbw_node *assumed = load(&fbw_simulator_records[ASSUMED]);
    struct fbw_gpu *gpu = &recorded->gpus[0];
    fbw_facts_merge(&recorded->facts, &assumed->facts);
    fbw_facts_merge(&gpu->facts, &assumed->gpus[0].facts);
    fbw_set_fact(&gpu->facts, FBW_FACT_PCIE_REPLAYS_UNDER_LOAD, NAN); /* The monitor's to say. */
    fbw_results_merge(&gpu->results, &recorded->results);
    fbw_results_merge(&gpu->results, &assumed->gpus[0].results);
    fbw_node_merge_network(recorded, assumed);
    fbw_node_destroy(assumed);

    *server = (struct fbw_sim_server){
        .plan = &assignment->plan,
        .host = assignment->host,
        .run_seed = fbw_noise_bits(fbw_noise_seed(), "pass", (uint64_t)assignment->plan.pass),
        .model = recorded};
}

void fbw_sim_server_clear(struct fbw_sim_server *server)
{
    fbw_node_destroy(server->model);
}

void fbw_sim_server_node_facts(const struct fbw_sim_server *server, struct fbw_facts *facts)
{
    fbw_facts_merge(facts, &server->model->facts);
    fbw_set_fact(facts, FBW_FACT_GPUS_EXPECTED, NAN);
    fbw_set_fact(facts, FBW_FACT_GPUS_ON_BUS, server->plan->simulated_gpus);
    uint64_t seed = fbw_noise_bits(0, server->host, UINT64_MAX);
    char *address = fbw_format("02:00:%02x:%02x:%02x:%02x", (uint8_t)seed, (uint8_t)(seed >> 8),
                               (uint8_t)(seed >> 16), (uint8_t)(seed >> 24));
    char *serial = fbw_format("SIM%07" PRIu64, seed % 10000000u);
    fbw_set_fact_text(facts, FBW_FACT_MACHINE_ID, address);
    fbw_set_fact_text(facts, FBW_FACT_CHASSIS_SERIAL, serial);
    free(address);
    free(serial);
    fbw_plant_facts(server->plan, FBW_ANY_GPU, facts);
}

static uint64_t card_seed(const struct fbw_sim_server *server, int index)
{
    return fbw_noise_bits(fbw_is_planted(server->plan, FBW_FAULT_CARD_SWAPPED, index), server->host,
                          (uint64_t)index);
}

static char *bus_id(int index, enum slot slot)
{
    return fbw_format("%08X:%02X:00.0", index / 8, 0x18 + index % 8 * 0x1c + (int)slot);
}

char *fbw_sim_server_bus_id(int index)
{
    return bus_id(index, GPU_SLOT);
}

static void identify(struct fbw_gpu *gpu, int index, uint64_t seed)
{
    uint64_t more = fbw_noise_bits(seed, "uuid", 0);
    gpu->uuid = fbw_format("GPU-%08x-%04x-%04x-%04x-%012" PRIx64, (unsigned)(seed >> 32),
                           (unsigned)(seed >> 16) & 0xffff, (unsigned)seed & 0xffff,
                           (unsigned)(more >> 48), more & 0xffffffffffffu);
    gpu->pci_bus_id = bus_id(index, GPU_SLOT);
    char *serial = fbw_format("SIM%010" PRIu64, more % 10000000000u);
    fbw_set_fact_text(&gpu->facts, FBW_FACT_SERIAL, serial);
    free(serial);
}

static void date_xids(struct fbw_facts *facts)
{
    json_t *codes = fbw_fact_to_json(facts, FBW_FACT_XID_CODES);
    for (size_t i = 0; i < json_array_size(codes); i++)
        fbw_xid_add_recent(facts, (long)json_integer_value(json_array_get(codes, i)),
                           time(NULL) - XID_AGE_S);
    json_decref(codes);
}

/* As on HGX boards, the device files are not in the order of the bus. */
void fbw_sim_server_gpu(const struct fbw_sim_server *server, int index, struct fbw_gpu *gpu)
{
    const struct fbw_gpu *model = &server->model->gpus[0];
    uint64_t seed = card_seed(server, index);
    gpu->model = fbw_strdup(model->model);
    fbw_facts_merge(&gpu->facts, &model->facts);
    identify(gpu, index, seed);

    int socket = index / GPUS_A_SOCKET;
    double warmth_c = round(6 * fbw_noise_centred(fbw_noise_bits(seed, "warmth", 0)));
    fbw_set_fact(&gpu->facts, FBW_FACT_NUMA_NODE, socket);
    fbw_set_fact(&gpu->facts, FBW_FACT_MODULE_ID, index + 1);
    fbw_set_fact_text(&gpu->facts, FBW_FACT_PCIE_BOTTLENECK, gpu->pci_bus_id);
    fbw_set_fact(&gpu->facts, FBW_FACT_DEVICE_MINOR,
                 (index ^ 2) < server->plan->simulated_gpus ? index ^ 2 : index);
    fbw_set_fact(&gpu->facts, FBW_FACT_TEMPERATURE_C,
                 fbw_fact(&model->facts, FBW_FACT_TEMPERATURE_C) + warmth_c);
    fbw_plant_facts(server->plan, index, &gpu->facts);
    date_xids(&gpu->facts);
}

void fbw_sim_server_add_ports(const struct fbw_sim_server *server, struct fbw_node *node)
{
    for (int index = 0; index < server->plan->simulated_gpus && index < FBW_PORTS_MAX; index++) {
        char *name = fbw_format("mlx5_%d:1", index);
        char *interface = fbw_format("ib%d", index);
        char *gpu = bus_id(index, GPU_SLOT);
        int socket = index / GPUS_A_SOCKET;
        struct fbw_port *port = fbw_node_add_port(node, name);
        port->pci_bus_id = bus_id(index, ADAPTER_SLOT);
        fbw_facts_merge(&port->facts, &server->model->ports[0].facts);
        fbw_set_fact_text(&port->facts, FBW_FACT_INTERFACE, interface);
        fbw_set_fact_text(&port->facts, FBW_FACT_NEAREST_GPU, gpu);
        fbw_set_fact(&port->facts, FBW_FACT_NUMA_NODE, socket);
        fbw_plant_port_facts(server->plan, index, &port->facts);
        free(name);
        free(interface);
        free(gpu);
    }
}

static double count_nvlinks(const struct fbw_sim_server *server, int index)
{
    struct fbw_facts facts = {0};
    fbw_set_fact(&facts, FBW_FACT_NVLINKS_ACTIVE,
                 fbw_fact(&server->model->gpus[0].facts, FBW_FACT_NVLINKS_ACTIVE));
    fbw_plant_facts(server->plan, index, &facts);
    double count = fbw_fact(&facts, FBW_FACT_NVLINKS_ACTIVE);
    fbw_facts_clear(&facts);
    return count;
}

void fbw_sim_server_place(const struct fbw_sim_server *server, int index,
                          struct fbw_location *location)
{
    location->root_port = fbw_format("0000:%02x:01.0", index / GPUS_A_SWITCH);
    location->socket = index / GPUS_A_SOCKET;
    location->switch_nvlinks = (int)count_nvlinks(server, index);
}

static double pair_share(const struct fbw_sim_server *server, const struct fbw_order *order)
{
    double share = fmin(fbw_planted_share(server->plan, order->gpu, order->test),
                        fbw_planted_share(server->plan, order->peer, order->test));
    double nvlinks = fmin(count_nvlinks(server, order->gpu), count_nvlinks(server, order->peer));
    if (nvlinks > 0)
        return share * nvlinks / fbw_fact(&server->model->gpus[0].facts, FBW_FACT_NVLINKS_ACTIVE);
    bool share_a_switch = order->gpu / GPUS_A_SWITCH == order->peer / GPUS_A_SWITCH;
    return share * (share_a_switch ? redirected_share : through_host_share);
}

/* A card is a little fast or slow throughout a phase, and each reading strays from that. */
static double noisy_share(const struct fbw_sim_server *server, const struct fbw_order *order)
{
    const struct fbw_test_info *test = &fbw_tests[order->test];
    if (!strstr(test->unit, "/s"))
        return 1; /* Only rates vary. */
    uint64_t card = fbw_noise_bits(card_seed(server, order->gpu), "phase", test->phase);
    uint64_t reading = fbw_noise_bits(card ^ server->run_seed, test->name, (uint64_t)order->id);
    return 1 +
           card_spreads[test->phase] * (fbw_noise_centred(card) + fbw_noise_centred(reading) / 3);
}

struct fbw_result fbw_sim_server_result(const struct fbw_sim_server *server,
                                        const struct fbw_order *order, double share)
{
    const struct fbw_results *recorded = &server->model->gpus[0].results;
    const struct fbw_result *healthy = fbw_results_find(recorded, order->test);
    if (!healthy)
        return fbw_result_unknown(order->test);

    share *= noisy_share(server, order);
    share *= order->verb == FBW_DO_PAIR ? pair_share(server, order)
                                        : fbw_planted_share(server->plan, order->gpu, order->test);
    struct fbw_result result = fbw_result_copy(healthy);
    struct fbw_result_detail detail = fbw_detail_of(&result);
    detail.revision = fbw_tests[order->test].revision;
    result.median *= share;
    detail.min *= share;
    detail.max *= share;
    for (size_t i = 0; i < detail.value_count; i++)
        detail.values[i] *= share;
    fbw_result_set_detail(&result, detail);
    fbw_plant_in_result(server->plan, order->gpu, &result);
    return result;
}
