/* A rail is the ports that have one place on like nodes, and so should be alike. The planner pairs
 * ports within these rails and the judge compares them there, both against the same reference. */
#ifndef FBW_RAILS_H
#define FBW_RAILS_H

#include "common/record.h"

struct fbw_rail_port {
    size_t node_at; /* Its node's place in the list that the rails were made from. */
    const struct fbw_node *node;
    const struct fbw_port *port;
};

/* It borrows from the nodes. */
struct fbw_rail {
    const char *name;            /* That of its first port. */
    struct fbw_rail_port *ports; /* At most one a node, in the order of the nodes. */
    size_t count;
};

struct fbw_rails {
    struct fbw_rail *items;
    size_t count;
};

/* Nodes are alike if they have one platform and are all simulated or all not. A port's place is its
 * PCI address and its number on the adapter. Where no other node shares that, it is its name. */
void fbw_rails_of(const struct fbw_node *const *nodes, size_t count, struct fbw_rails *rails);
void fbw_rails_clear(struct fbw_rails *rails);

/* The host's port on the rail, or NULL. The rail's nodes must be in fbw_compare_hosts order. */
const struct fbw_rail_port *fbw_rail_port_on(const struct fbw_rail *rail, const char *host);

/* The median of the rates that are within a tenth of the upper quartile, or above it. So half of
 * them may be slow. It sorts `rates`, and is NAN for none. */
double fbw_healthy_rate(double *rates, size_t count);

/* What a healthy port reaches, from each port's best figures in the survey, both directions taken
 * together. Retests are left out, because they run on a quieter fabric. */
struct fbw_port_figures fbw_rail_reference(const struct fbw_rail *rail, enum fbw_memory memory);

#endif
