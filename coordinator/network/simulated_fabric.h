/* The network of simulated nodes: what a stream of data gets from one port to another.
 *
 * Port N of every node is on rail N. Each rail has its own leaf switches, and a leaf has one uplink
 * for each of its nodes, so a healthy fabric holds no stream back. The figures are assumed from
 * published ones of InfiniBand. Nothing here knows of rules or verdicts. */
#ifndef FBW_NETWORK_SIMULATED_FABRIC_H
#define FBW_NETWORK_SIMULATED_FABRIC_H

#include "common/planted.h"
#include "common/record.h"

struct fbw_fabric_node {
    const struct fbw_node *record;
    struct fbw_plan plan; /* With this host's faults alone. */
    size_t leaf;
    const struct fbw_fabric_node *first_partners[FBW_PORTS_MAX];
};

struct fbw_fabric_leaf {
    const char *name;
    int uplinks;
    bool is_half_width[FBW_PORTS_MAX]; /* Its uplinks, on each rail. */
    int streams[FBW_PORTS_MAX];        /* Those that leave it in the present round. */
};

/* It borrows the records, the leaves' names and the plan's texts. A zeroed one is empty. */
struct fbw_fabric {
    struct fbw_fabric_node *nodes;
    size_t node_count;
    struct fbw_fabric_leaf *leaves;
    size_t leaf_count;
    bool is_oversubscribed, has_static_routes;
    bool is_slow_rail[FBW_PORTS_MAX];
};

struct fbw_fabric_stream {
    struct fbw_fabric_node *from, *to;
    int rail;
    enum fbw_memory memory;
};

/* Nodes without a leaf share one. All nodes are added before the first stream. */
void fbw_fabric_add_node(struct fbw_fabric *fabric, const struct fbw_plan *plan,
                         const struct fbw_node *record, const char *leaf);
void fbw_fabric_clear(struct fbw_fabric *fabric);

/* The streams of a round are all started before any is asked for its rate. */
void fbw_fabric_begin_round(struct fbw_fabric *fabric);
void fbw_fabric_start_stream(struct fbw_fabric *fabric, struct fbw_fabric_stream stream);

/* GB/s, or 0 if nothing arrives. `chance` decides which routes collide. */
double fbw_fabric_rate(const struct fbw_fabric *fabric, struct fbw_fabric_stream stream,
                       uint64_t chance);
double fbw_fabric_latency_us(struct fbw_fabric_stream stream);

/* Whether one end cannot use RDMA, so that both fall back to IP over their ports. */
bool fbw_fabric_uses_ip(struct fbw_fabric_stream stream);

#endif
