/* One kind of traffic on all of its rails: the survey, and then the retests that blame asks for. */
#ifndef FBW_NETWORK_ROUNDS_H
#define FBW_NETWORK_ROUNDS_H

#include "coordinator/network/pass.h"
#include "coordinator/network/schedule.h"

/* The rails' nodes are the additions. For all-reduces in groups, a rail is a set of like nodes, and
 * each node has one stand-in port. */
struct fbw_rounds {
    const struct fbw_network_pass *pass;
    struct fbw_node *const *additions;
    enum fbw_traffic traffic;
    struct fbw_rail_schedule *schedules;
    size_t count;
    struct fbw_port *group_ports; /* The stand-ins, by node; else NULL. */
};

/* The new rail has no ports. Adding may move the others. */
struct fbw_rail_schedule *fbw_rounds_add_rail(struct fbw_rounds *rounds, const char *name);

/* `port` is the addition's, or NULL in an all-reduce. */
struct fbw_scheduled_port *fbw_rounds_add_port(struct fbw_rounds *rounds,
                                               struct fbw_rail_schedule *schedule, size_t node_at,
                                               const struct fbw_port *port);

/* Afterwards each port `is_settled` if it is slow, and `is_unusable` if it is worse. */
int fbw_rounds_run(struct fbw_rounds *rounds, struct fbw_error *err);

void fbw_rounds_clear(struct fbw_rounds *rounds);

#endif
