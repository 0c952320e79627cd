#include "coordinator/network/simulated_fabric.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/noise.h"

static const double wire_share = 0.975, pcie_share = 0.85; /* What the packets' headers leave. */
static const double uplink_gbit_per_s = 400;
static const double staged_share = 0.42; /* Of GPUDirect's rate, through a buffer of the host's. */
static const double ip_gb_per_s = 3.2, ip_latency_us = 21;
static const double port_latency_us = 0.6, switch_latency_us = 0.23, waking_us = 4;

/* What a faulty port still carries. */
static const struct {
    enum fbw_fault_kind fault;
    double outward, inward;
} port_shares[] = {
    {FBW_FAULT_PORT_SLOW, 0.85, 1},           {FBW_FAULT_PORT_SLOW_INWARD, 1, 0.8},
    {FBW_FAULT_PORT_SLOW_WHEN_HOT, 0.8, 0.8}, {FBW_FAULT_PORT_VERY_SLOW, 0.14, 0.14},
    {FBW_FAULT_PORT_ERRORS, 1, 0.98}, /* Damaged packets come again. */
    {FBW_FAULT_PORT_UNREACHABLE, 0, 0},
};

static size_t find_leaf(struct fbw_fabric *fabric, const char *name)
{
    size_t at = 0;
    while (at < fabric->leaf_count && strcmp(fabric->leaves[at].name, name) != 0)
        at++;
    if (at == fabric->leaf_count)
        FBW_APPEND(fabric->leaves, fabric->leaf_count)->name = name;
    return at;
}

void fbw_fabric_add_node(struct fbw_fabric *fabric, const struct fbw_plan *plan,
                         const struct fbw_node *record, const char *leaf_name)
{
    struct fbw_fabric_node *node = FBW_APPEND(fabric->nodes, fabric->node_count);
    node->record = record;
    node->plan = fbw_planted_on_host(plan, record->host);
    node->leaf = find_leaf(fabric, leaf_name ? leaf_name : "");
    struct fbw_fabric_leaf *leaf = &fabric->leaves[node->leaf];
    leaf->uplinks++;
    for (int rail = 0; rail < FBW_PORTS_MAX; rail++) {
        leaf->is_half_width[rail] |= fbw_is_planted(&node->plan, FBW_FAULT_SWITCH_SLOW, rail);
        fabric->is_slow_rail[rail] |= fbw_is_planted(&node->plan, FBW_FAULT_RAIL_SLOW, rail);
    }
    fabric->is_oversubscribed |= fbw_is_planted(&node->plan, FBW_FAULT_OVERSUBSCRIBED, FBW_ANY_GPU);
    fabric->has_static_routes |= fbw_is_planted(&node->plan, FBW_FAULT_STATIC_ROUTES, FBW_ANY_GPU);
}

void fbw_fabric_clear(struct fbw_fabric *fabric)
{
    FBW_EACH (node, fabric->nodes, fabric->node_count)
        free(node->plan.faults);
    free(fabric->nodes);
    free(fabric->leaves);
    *fabric = (struct fbw_fabric){0};
}

void fbw_fabric_begin_round(struct fbw_fabric *fabric)
{
    FBW_EACH (leaf, fabric->leaves, fabric->leaf_count)
        memset(leaf->streams, 0, sizeof leaf->streams);
}

void fbw_fabric_start_stream(struct fbw_fabric *fabric, struct fbw_fabric_stream stream)
{
    if (!stream.from->first_partners[stream.rail])
        stream.from->first_partners[stream.rail] = stream.to;
    if (stream.from->leaf != stream.to->leaf)
        fabric->leaves[stream.from->leaf].streams[stream.rail]++;
}

static bool either_has(struct fbw_fabric_stream stream, enum fbw_fault_kind fault)
{
    return fbw_is_planted(&stream.from->plan, fault, stream.rail) ||
           fbw_is_planted(&stream.to->plan, fault, stream.rail);
}

bool fbw_fabric_uses_ip(struct fbw_fabric_stream stream)
{
    return either_has(stream, FBW_FAULT_RDMA_UNUSED);
}

static double pcie_rate(const struct fbw_facts *facts)
{
    return pcie_share *
           fbw_pcie_rate(fbw_fact(facts, FBW_FACT_PCIE_GEN), fbw_fact(facts, FBW_FACT_PCIE_WIDTH));
}

/* From the node's memory to its end of the cable, or the other way. */
static double end_rate(const struct fbw_fabric_node *node, struct fbw_fabric_stream stream)
{
    const struct fbw_port *port = &node->record->ports[stream.rail];
    if (!fbw_port_is_active(port))
        return 0;
    double rate = fmin(wire_share * fbw_fact(&port->facts, FBW_FACT_RATE_GBIT_PER_S) / 8,
                       pcie_rate(&port->facts));
    const struct fbw_gpu *gpu = fbw_node_gpu(node->record, stream.rail);
    if (gpu && stream.memory == FBW_GPU_MEMORY) {
        if (fbw_is_planted(&node->plan, FBW_FAULT_GPUDIRECT_OFF, stream.rail))
            rate *= staged_share;
        rate = fmin(rate, pcie_rate(&gpu->facts));
    }
    FBW_EACH (share, port_shares, FBW_COUNT(port_shares))
        if (fbw_is_planted(&node->plan, share->fault, stream.rail))
            rate *= node == stream.from ? share->outward : share->inward;
    return rate;
}

/* Adaptive routing spreads the streams over all uplinks. Static routes give each stream one uplink
 * by chance, which it shares with any others that were given the same. */
static double uplink_rate(const struct fbw_fabric *fabric, const struct fbw_fabric_leaf *leaf,
                          int rail, uint64_t chance)
{
    double each = wire_share * uplink_gbit_per_s / 8 / (leaf->is_half_width[rail] ? 2 : 1);
    int uplinks = fabric->is_oversubscribed ? (leaf->uplinks + 1) / 2 : leaf->uplinks;
    if (!fabric->has_static_routes)
        return each * uplinks / leaf->streams[rail];
    int users = 1;
    for (int other = 1; other < leaf->streams[rail]; other++)
        users += fbw_noise_bits(chance, leaf->name, (uint64_t)other) % (uint64_t)uplinks == 0;
    return each / users;
}

/* No pair is sure to meet, so the bad route is the one to the first port that this one meets. */
static bool has_bad_route(const struct fbw_fabric_node *node, const struct fbw_fabric_node *other,
                          int rail)
{
    return fbw_is_planted(&node->plan, FBW_FAULT_PATH_SLOW, rail) &&
           node->first_partners[rail] == other;
}

double fbw_fabric_rate(const struct fbw_fabric *fabric, struct fbw_fabric_stream stream,
                       uint64_t chance)
{
    const struct fbw_fabric_node *from = stream.from, *to = stream.to;
    double rate = fmin(end_rate(from, stream), end_rate(to, stream));
    if (fabric->is_slow_rail[stream.rail])
        rate /= 2;
    if (has_bad_route(from, to, stream.rail) || has_bad_route(to, from, stream.rail))
        rate /= 2;
    if (from->leaf != to->leaf) {
        rate = fmin(rate, uplink_rate(fabric, &fabric->leaves[from->leaf], stream.rail, chance));
        rate = fmin(rate, uplink_rate(fabric, &fabric->leaves[to->leaf], stream.rail, chance));
    }
    return fbw_fabric_uses_ip(stream) ? fmin(rate, ip_gb_per_s) : rate;
}

double fbw_fabric_latency_us(struct fbw_fabric_stream stream)
{
    int switches = stream.from->leaf == stream.to->leaf ? 1 : 3;
    return 2 * port_latency_us + switches * switch_latency_us +
           (fbw_fabric_uses_ip(stream) ? ip_latency_us : 0) +
           (either_has(stream, FBW_FAULT_PORT_LATENCY) ? waking_us : 0);
}
