/* Stands in for the network's program on simulated nodes. It starts no process and takes no time.
 */
#ifndef FBW_NETWORK_SIMULATOR_H
#define FBW_NETWORK_SIMULATOR_H

#include "common/plan.h"
#include "coordinator/network/meeting.h"

/* One serves a whole pass, with the plan's faults planted. It borrows all that it is given. */
struct fbw_network_simulator;

struct fbw_network_simulator *fbw_network_simulator_create(const struct fbw_plan *plan);
void fbw_network_simulator_destroy(struct fbw_network_simulator *simulator);

/* Every node of the pass comes first, in the order of `node_at`. `leaf` may be NULL. */
void fbw_network_simulator_add_node(struct fbw_network_simulator *simulator,
                                    const struct fbw_node *node, const char *leaf);

/* Gives the parties their outcomes. */
void fbw_network_simulator_run(struct fbw_network_simulator *simulator,
                               struct fbw_meetings *meetings);

#endif
