/* The readings of a simulated server: a recorded H100 in each slot, with noise and faults.
 * Two GPUs share a PCIe switch, four a socket, and all an NVSwitch. */
#ifndef FBW_SIM_SERVER_H
#define FBW_SIM_SERVER_H

#include <stdint.h>

#include "agent/protocol.h"

struct fbw_sim_server {
    const struct fbw_plan *plan;
    const char *host;
    uint64_t run_seed;
    struct fbw_node *model; /* Its one GPU also holds the node's and a link's results. */
};

void fbw_sim_server_build(struct fbw_sim_server *server, const struct fbw_assignment *assignment);
void fbw_sim_server_clear(struct fbw_sim_server *server);

void fbw_sim_server_node_facts(const struct fbw_sim_server *server, struct fbw_facts *facts);

/* One InfiniBand port beside each GPU. */
void fbw_sim_server_add_ports(const struct fbw_sim_server *server, struct fbw_node *node);

/* The slot of the GPU with that index. The caller frees it. */
char *fbw_sim_server_bus_id(int index);

/* A GPU's identity, which depends only on its host and index, and all of its facts. */
void fbw_sim_server_gpu(const struct fbw_sim_server *server, int index, struct fbw_gpu *gpu);
void fbw_sim_server_place(const struct fbw_sim_server *server, int index,
                          struct fbw_location *location);

/* That share of what the order's test reads; unknown if it was not recorded. */
struct fbw_result fbw_sim_server_result(const struct fbw_sim_server *server,
                                        const struct fbw_order *order, double share);

#endif
