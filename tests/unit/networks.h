/* Fleets with ports, and the real network pass over the simulated fabric. It needs no CUnit. */
#ifndef FBW_UNIT_NETWORKS_H
#define FBW_UNIT_NETWORKS_H

#include "coordinator/model/fleet.h"

/* Nodes n0, n1, ... with that many GPUs, each beside an active 400 Gb/s InfiniBand port. The ports
 * are mlx5_0:1, mlx5_1:1, ..., and have had no transfer. */
struct fbw_fleet cabled(int nodes, int ports);

struct fbw_port *port_at(const struct fbw_fleet *fleet, int node, int port);

struct fabric {
    int leaf_size;      /* Nodes on each of leaf0, leaf1, ...; 0 for no topology. */
    const char *faults; /* As --fault takes them, with spaces between. */
    const char *tests;  /* NULL for all. */
    bool no_retest;
    unsigned seed;
    const char *leaves; /* In place of `leaf_size`: a letter for each node, as in leafa. */
};

/* Runs the pass, and puts what it learned into the records. It aborts on a fault's wrong name. */
void run_network(struct fbw_fleet *fleet, struct fabric fabric);

#endif
