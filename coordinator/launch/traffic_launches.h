/* Runs launches of the network's program side by side, and finds the hosts that keep one from
 * working. */
#ifndef FBW_LAUNCH_TRAFFIC_LAUNCHES_H
#define FBW_LAUNCH_TRAFFIC_LAUNCHES_H

#include "common/orders.h"
#include "coordinator/launch/pool.h"

struct fbw_traffic_launcher {
    const struct fbw_site *site;
    const struct fbw_plan *plan;
    const char *program;
    int patience_s;
    struct fbw_pool pool;
};

/* A host that could not be started even in a small company. */
struct fbw_absentee {
    char *host, *reason;
    bool is_gone; /* Nothing starts on it, though it does on others. */
};

/* The caller sets `orders` and zeroes the rest. */
struct fbw_traffic_launch {
    struct fbw_orders orders;
    char *failure;                 /* NULL if every member finished. */
    struct fbw_strings doubtful;   /* The hosts that may be why. */
    bool has_started, has_witness; /* On any host. */
    bool was_our_fault;
    struct fbw_absentee *absentees;
    size_t absentee_count;
};

/* Fails only when the pool's listener does, or its deadline passes. */
int fbw_run_traffic_launches(struct fbw_traffic_launcher *launcher,
                             struct fbw_traffic_launch *launches, size_t count,
                             struct fbw_error *err);

/* Calls the roll of each launch's doubtful hosts in ever smaller groups, and lists its absentees.
 */
int fbw_find_absentees(struct fbw_traffic_launcher *launcher, struct fbw_traffic_launch *launches,
                       size_t count, struct fbw_error *err);

void fbw_traffic_launch_clear(struct fbw_traffic_launch *launch);

#endif
