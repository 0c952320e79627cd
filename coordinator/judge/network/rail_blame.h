/* Says which ports, leaves and pairs of one rail are at fault. It is a pure function of the ports'
 * transfers. The network pass asks it whom to measure again, and the rules turn it into findings.
 */
#ifndef FBW_RAIL_BLAME_H
#define FBW_RAIL_BLAME_H

#include "coordinator/judge/network/leaf_blame.h"
#include "coordinator/model/rails.h"

enum fbw_port_figure { FBW_SEND, FBW_RECEIVE, FBW_LATENCY, FBW_PORT_FIGURE_COUNT };

struct fbw_port_verdict {
    struct fbw_port_figures best;
    size_t partners; /* Those with which it has an undisturbed figure. */
    /* Each of these rests on two partners that are well with others. */
    bool slow[FBW_PORT_FIGURE_COUNT];
    bool unreachable, corrupt;
    bool bypassed;   /* Whatever it moved went another way. */
    bool is_good;    /* Fast both ways and never wrong, so a partner to test others with. */
    bool is_suspect; /* Measuring it with good partners would tell more. */
};

enum fbw_path_fault { FBW_PATH_IS_SLOW, FBW_PATH_IS_DEAD, FBW_PATH_IS_CORRUPT };

/* Trouble between two ports that neither of them, and no leaf, explains. Each pair comes once. */
struct fbw_path_verdict {
    size_t port;                         /* One end's place in the rail. */
    size_t partner;                      /* The other's; SIZE_MAX if the rail lacks it. */
    const struct fbw_transfer *transfer; /* That of `port` which shows it best. */
    enum fbw_path_fault fault;
    bool is_confirmed; /* It is wrong data, or showed when the pair had the rail to itself. */
};

/* It borrows from the rail's nodes. */
struct fbw_rail_blame {
    struct fbw_port_figures reference; /* What a healthy port gives. */
    double floor;                      /* The rate from which a port is fast. */
    double ceiling_us;                 /* The latency under which it is quick. */
    bool is_processor_bound; /* Nearly every transfer is disturbed, so another would be too. */
    struct fbw_port_verdict *ports; /* As the rail's. */
    struct fbw_leaves leaves;
    struct fbw_path_verdict *paths;
    size_t path_count;
};

void fbw_blame_rail(const struct fbw_rail *rail, const struct fbw_rail_rules *rules,
                    struct fbw_rail_blame *blame);
void fbw_rail_blame_clear(struct fbw_rail_blame *blame);

/* How well a port would do as a partner with which to measure another again: 0 if not at all, and
 * more if it shares the other's leaf. */
enum { FBW_PARTNER_MERIT_MOST = 3 };
int fbw_partner_merit(const struct fbw_rail_blame *blame, size_t port, size_t partner);

/* A node's all-reduces in groups as the transfers of a port, each with its bus rate as both `send`
 * and `receive`. A rail of these is blamed like any other. The caller clears the port. */
struct fbw_port fbw_groups_as_port(const struct fbw_node *node);

#endif
