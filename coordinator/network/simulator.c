/* What each party of a meeting would report, from the rates of the simulated fabric. */
#include "coordinator/network/simulator.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/noise.h"
#include "coordinator/network/simulated_fabric.h"

enum {
    WRONG_WORDS = 5,
    SYMBOL_ERRORS = 412,
    DAMAGED_PACKETS = 57,
};
enum { GPUS_FOR_SWITCH_SUMS = 8, ALL_REDUCE_MIB = 1024 };

/* No reading beats the wire, and a few lose this much. Their deviation is 2%. */
static const double most_lost_share = 0.07;
static const double latency_spread = 0.1;

/* Shares of a pair's copy rate: a ring's, and that of sums made in the NVSwitch. */
static const double ring_share = 0.97, switch_sums_share = 1.27;
static const double nvlink_gb_per_s = 21, without_nvlink_gb_per_s = 13;
static const double across_nodes_share = 0.9; /* Of the ports' rates. */
static const double few_channels_share = 0.6;

struct fbw_network_simulator {
    const struct fbw_plan *plan;
    struct fbw_fabric fabric;
    uint64_t seed, draws;
};

struct fbw_network_simulator *fbw_network_simulator_create(const struct fbw_plan *plan)
{
    struct fbw_network_simulator *simulator = fbw_alloc(1, sizeof *simulator);
    simulator->plan = plan;
    simulator->seed = fbw_noise_bits(fbw_noise_seed(), "pass", (uint64_t)plan->pass);
    return simulator;
}

void fbw_network_simulator_destroy(struct fbw_network_simulator *simulator)
{
    if (simulator)
        fbw_fabric_clear(&simulator->fabric);
    free(simulator);
}

void fbw_network_simulator_add_node(struct fbw_network_simulator *simulator,
                                    const struct fbw_node *node, const char *leaf)
{
    fbw_fabric_add_node(&simulator->fabric, simulator->plan, node, leaf);
}

static uint64_t draw(struct fbw_network_simulator *simulator)
{
    return fbw_noise_bits(simulator->seed, "", simulator->draws++);
}

static double reading_of(struct fbw_network_simulator *simulator, double rate)
{
    return rate * (1 - most_lost_share * pow(fbw_noise_uniform(draw(simulator)), 2));
}

static struct fbw_fabric_node *node_of(const struct fbw_network_simulator *simulator,
                                       const struct fbw_party *party)
{
    return &simulator->fabric.nodes[party->node_at];
}

static bool has(const struct fbw_fabric_node *node, enum fbw_fault_kind fault)
{
    return fbw_is_planted(&node->plan, fault, FBW_ANY_GPU);
}

static bool any_has(const struct fbw_network_simulator *simulator,
                    const struct fbw_meeting *meeting, enum fbw_fault_kind fault)
{
    FBW_EACH (party, meeting->parties, meeting->party_count)
        if (has(node_of(simulator, party), fault))
            return true;
    return false;
}

/* The parties form a ring, in which each sends to the next. */
static struct fbw_fabric_stream stream_from(const struct fbw_network_simulator *simulator,
                                            const struct fbw_meeting *meeting, size_t at, int rail,
                                            enum fbw_traffic traffic)
{
    return (struct fbw_fabric_stream){
        .from = node_of(simulator, &meeting->parties[at]),
        .to = node_of(simulator, &meeting->parties[(at + 1) % meeting->party_count]),
        .rail = rail,
        .memory = traffic == FBW_HOST_TRAFFIC ? FBW_HOST_MEMORY : FBW_GPU_MEMORY};
}

/* Two ports meet on their rail, and an all-reduce across nodes uses all rails. */
static bool uses_rail(const struct fbw_meeting *meeting, int rail)
{
    const struct fbw_party *first = meeting->parties;
    if (first->port)
        return first->port - first->node->ports == rail;
    FBW_EACH (party, meeting->parties, meeting->party_count)
        if ((size_t)rail >= party->node->port_count)
            return false;
    return meeting->party_count > 1;
}

static void start_streams(struct fbw_network_simulator *simulator,
                          const struct fbw_meeting *meeting, enum fbw_traffic traffic)
{
    for (int rail = 0; rail < FBW_PORTS_MAX; rail++) {
        size_t count = uses_rail(meeting, rail) ? meeting->party_count : 0;
        for (size_t at = 0; at < count; at++)
            fbw_fabric_start_stream(&simulator->fabric,
                                    stream_from(simulator, meeting, at, rail, traffic));
    }
}

/* Why one node's program does not take part, and what it says. The others wait for it in vain. */
static enum fbw_status own_trouble(const struct fbw_fabric_node *node, enum fbw_traffic traffic,
                                   const char **reason)
{
    if (has(node, FBW_FAULT_NETWORK_CRASH))
        return FBW_STATUS_LOST;
    if (traffic != FBW_HOST_TRAFFIC && has(node, FBW_FAULT_NCCL_MISSING)) {
        *reason = "NCCL was not found; put the folder of libnccl.so.2 in LD_LIBRARY_PATH";
        return FBW_STATUS_SKIPPED;
    }
    if (traffic != FBW_ALL_REDUCE)
        return FBW_STATUS_OK;
    bool fails = has(node, FBW_FAULT_COLLECTIVE_FAILED);
    bool hangs = has(node, FBW_FAULT_COLLECTIVE_HANG);
    FBW_EACH (link, node->record->links, node->record->link_count) {
        fails |= link->status == FBW_STATUS_FAILED;
        hangs |= link->status == FBW_STATUS_TIMEOUT;
    }
    *reason = fails ? "NCCL could not reduce: unhandled cuda error" : *reason;
    return fails ? FBW_STATUS_FAILED : hangs ? FBW_STATUS_TIMEOUT : FBW_STATUS_OK;
}

static bool is_in_trouble(const struct fbw_network_simulator *simulator,
                          const struct fbw_meeting *meeting, enum fbw_traffic traffic)
{
    const char *ignored = NULL;
    FBW_EACH (party, meeting->parties, meeting->party_count)
        if (own_trouble(node_of(simulator, party), traffic, &ignored) != FBW_STATUS_OK)
            return true;
    return false;
}

/* What a party says of a meeting that moved no data. */
static enum fbw_status fail(const struct fbw_fabric_node *node, enum fbw_traffic traffic,
                            char **reason)
{
    const char *text =
        traffic == FBW_HOST_TRAFFIC ? "the partner did not answer" : "NCCL did not finish in time";
    enum fbw_status status = own_trouble(node, traffic, &text);
    *reason = fbw_strdup(text);
    return status == FBW_STATUS_OK ? FBW_STATUS_TIMEOUT : status;
}

static json_t *risen_errors(const struct fbw_fabric_node *node, int rail)
{
    if (!fbw_is_planted(&node->plan, FBW_FAULT_PORT_ERRORS, rail) &&
        !fbw_is_planted(&node->plan, FBW_FAULT_PORT_ERRORS_WHEN_HOT, rail))
        return json_object();
    return json_pack("{sisi}", "symbol_error", SYMBOL_ERRORS, "port_rcv_errors", DAMAGED_PACKETS);
}

static void run_transfer(struct fbw_network_simulator *simulator, struct fbw_meeting *meeting,
                         enum fbw_traffic traffic)
{
    int rail = (int)(meeting->parties->port - meeting->parties->node->ports);
    struct fbw_fabric_stream streams[2];
    double rates[2];
    for (size_t at = 0; at < 2; at++) {
        streams[at] = stream_from(simulator, meeting, at, rail, traffic);
        rates[at] = reading_of(simulator,
                               fbw_fabric_rate(&simulator->fabric, streams[at], draw(simulator)));
    }
    double latency_us = fbw_fabric_latency_us(streams[0]) *
                        (1 + latency_spread * fbw_noise_centred(draw(simulator)));
    bool has_moved = rates[0] > 0 && rates[1] > 0 && !is_in_trouble(simulator, meeting, traffic);

    for (size_t at = 0; at < 2; at++) {
        const struct fbw_party *party = &meeting->parties[at];
        const struct fbw_fabric_node *node = streams[at].from;
        struct fbw_port *port = fbw_node_add_port(party->outcome, party->port->name);
        struct fbw_transfer *transfer = fbw_port_add_transfer(port);
        fbw_set_fact_json(&port->facts, FBW_FACT_PORT_ERRORS_UNDER_LOAD, risen_errors(node, rail));
        transfer->partner = fbw_strdup(streams[at].to->record->host);
        if (!has_moved) {
            transfer->status = fail(node, traffic, &transfer->reason);
            continue;
        }
        transfer->figures = (struct fbw_port_figures){
            rates[at], rates[1 - at], traffic == FBW_HOST_TRAFFIC ? latency_us : NAN};
        transfer->mismatches =
            fbw_is_planted(&node->plan, FBW_FAULT_PORT_CORRUPTION, rail) ? WRONG_WORDS : 0;
        transfer->use = fbw_fabric_uses_ip(streams[at]) ? FBW_USE_BYPASSED : FBW_USE_CONFIRMED;
        if (transfer->use == FBW_USE_BYPASSED)
            transfer->via = fbw_strdup(fbw_fact_text(&party->port->facts, FBW_FACT_INTERFACE));
    }
}

/* The slowest copy between two of the node's GPUs, which paces a ring through all of them. */
static double slowest_pair(const struct fbw_node *node)
{
    double rate = INFINITY;
    for (size_t i = 0; node->gpu_count > 1 && i < node->gpu_count; i++)
        rate = fmin(rate,
                    fmax(nvlink_gb_per_s * fbw_fact(&node->gpus[i].facts, FBW_FACT_NVLINKS_ACTIVE),
                         without_nvlink_gb_per_s));
    FBW_EACH (link, node->links, node->link_count)
        rate = fmin(rate, fbw_figure(&link->results, FBW_PEER_WRITE));
    return rate;
}

/* NCCL gives every rail an equal part of the data, so the slowest paces all. A GPU whose port is
 * down shares its neighbour's. */
static double rate_across_nodes(struct fbw_network_simulator *simulator,
                                const struct fbw_meeting *meeting)
{
    double slowest = INFINITY;
    int rails = 0;
    bool lacks_a_port = false;
    for (; rails < FBW_PORTS_MAX && uses_rail(meeting, rails); rails++)
        for (size_t at = 0; at < meeting->party_count; at++) {
            struct fbw_fabric_stream stream =
                stream_from(simulator, meeting, at, rails, FBW_ALL_REDUCE);
            if (fbw_port_is_active(&stream.from->record->ports[rails]) &&
                fbw_port_is_active(&stream.to->record->ports[rails]))
                slowest =
                    fmin(slowest, fbw_fabric_rate(&simulator->fabric, stream, draw(simulator)));
            else
                lacks_a_port = true;
        }
    return isinf(slowest) ? 0 : across_nodes_share * slowest * rails / (lacks_a_port ? 2 : 1);
}

static double bus_rate_of(struct fbw_network_simulator *simulator,
                          const struct fbw_meeting *meeting)
{
    bool crosses_nodes = meeting->party_count > 1;
    double rate = crosses_nodes ? rate_across_nodes(simulator, meeting) : INFINITY;
    FBW_EACH (party, meeting->parties, meeting->party_count) {
        bool sums_in_switch = !crosses_nodes && party->node->gpu_count >= GPUS_FOR_SWITCH_SUMS;
        rate = fmin(rate,
                    slowest_pair(party->node) * (sums_in_switch ? switch_sums_share : ring_share));
    }
    if (any_has(simulator, meeting, FBW_FAULT_COLLECTIVE_SLOW) ||
        (crosses_nodes && any_has(simulator, meeting, FBW_FAULT_COLLECTIVE_SLOW_ACROSS)))
        rate *= few_channels_share;
    return isinf(rate) ? NAN : reading_of(simulator, rate);
}

static void run_all_reduce(struct fbw_network_simulator *simulator, struct fbw_meeting *meeting)
{
    double rate = bus_rate_of(simulator, meeting);
    bool has_moved = rate != 0 && !is_in_trouble(simulator, meeting, FBW_ALL_REDUCE);
    bool is_wrong =
        meeting->party_count > 1 && any_has(simulator, meeting, FBW_FAULT_PORT_CORRUPTION);
    FBW_EACH (party, meeting->parties, meeting->party_count) {
        const struct fbw_fabric_node *node = node_of(simulator, party);
        struct fbw_collective *collective = fbw_node_add_collective(party->outcome);
        if (has_moved || (meeting->only_loads && !has(node, FBW_FAULT_NCCL_MISSING))) {
            collective->bus_rate = rate;
            collective->size_mib = ALL_REDUCE_MIB;
            collective->mismatches = is_wrong ? WRONG_WORDS : 0;
        } else {
            collective->status = fail(node, FBW_ALL_REDUCE, &collective->reason);
        }
        if (has(node, FBW_FAULT_NCCL_MISSING))
            continue;
        fbw_set_fact_text(&party->outcome->facts, FBW_FACT_NCCL_VERSION, "2.28.3");
        fbw_set_fact(&party->outcome->facts, FBW_FACT_DMA_BUF_SUPPORTED,
                     !has(node, FBW_FAULT_GPUDIRECT_OFF));
    }
}

static void run_meeting(struct fbw_network_simulator *simulator, struct fbw_meeting *meeting,
                        enum fbw_traffic traffic)
{
    FBW_EACH (party, meeting->parties, meeting->party_count)
        party->outcome = fbw_node_create(party->node->host);
    if (traffic == FBW_ALL_REDUCE)
        run_all_reduce(simulator, meeting);
    else
        run_transfer(simulator, meeting, traffic);
    FBW_EACH (party, meeting->parties, meeting->party_count)
        if (has(node_of(simulator, party), FBW_FAULT_NETWORK_CRASH)) {
            fbw_node_destroy(party->outcome);
            party->outcome = NULL;
            party->absence = fbw_strdup("it stopped answering");
            party->is_gone = true;
        }
}

/* The first round after that one, or INT_MAX. */
static int next_round(const struct fbw_meetings *meetings, int round)
{
    int next = INT_MAX;
    FBW_EACH (meeting, meetings->items, meetings->count)
        if (meeting->round > round && meeting->round < next)
            next = meeting->round;
    return next;
}

void fbw_network_simulator_run(struct fbw_network_simulator *simulator,
                               struct fbw_meetings *meetings)
{
    for (int round = -1; (round = next_round(meetings, round)) < INT_MAX;) {
        fbw_fabric_begin_round(&simulator->fabric);
        FBW_EACH (meeting, meetings->items, meetings->count)
            if (meeting->round == round)
                start_streams(simulator, meeting, meetings->traffic);
        FBW_EACH (meeting, meetings->items, meetings->count)
            if (meeting->round == round)
                run_meeting(simulator, meeting, meetings->traffic);
    }
}
