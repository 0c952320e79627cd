/* The fleet's ports sorted into rails, and each rail blamed, before any node is judged. */
#ifndef FBW_RAIL_COHORTS_H
#define FBW_RAIL_COHORTS_H

#include "coordinator/judge/cohorts.h"

/* Fills `cohorts->network`, and each node's ports and groups. The series must still be open. */
void fbw_add_rails(struct fbw_cohorts *cohorts);
void fbw_judged_network_clear(struct fbw_judged_network *network);

/* The port at that place in the rail. */
struct fbw_judged_port *fbw_port_in_rail(const struct fbw_cohorts *cohorts,
                                         const struct fbw_rail *rail, size_t at);

/* When the port's newest transfer from that memory ran; 0 if it has none. */
time_t fbw_transfers_at(const struct fbw_node *node, const struct fbw_port *port,
                        enum fbw_memory memory);

/* The tests that give a port's figures. Latency is measured from host memory alone. */
struct fbw_port_test {
    enum fbw_test test;
    enum fbw_memory memory;
    enum fbw_port_figure figure;
};
enum { FBW_PORT_TEST_COUNT = 5 };
extern const struct fbw_port_test fbw_port_tests[FBW_PORT_TEST_COUNT];
double fbw_port_figure(struct fbw_port_figures figures, enum fbw_port_figure figure);

#endif
