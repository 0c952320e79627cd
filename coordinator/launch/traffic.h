/* Holds meetings on the real network. Each rail has a launch of its own, because MPI and NCCL
 * choose their port once. What a failed launch leaves undone is launched again, without the hosts
 * that a roll call shows to be the cause. */
#ifndef FBW_LAUNCH_TRAFFIC_H
#define FBW_LAUNCH_TRAFFIC_H

#include "coordinator/launch/pool.h"
#include "coordinator/network/meeting.h"

struct fbw_traffic_site {
    const struct fbw_site *site; /* The parties' `node_at` are places among its hosts. */
    const struct fbw_plan *plan;
    int patience_s;
    double deadline_s; /* It moves by any time in which we did not run. */
    int (*on_tick)(void *context, struct fbw_error *err);
    void (*on_note)(const char *note, void *context);
    void *context;
};

/* Fails when `on_tick` does or the deadline passes. No launcher is left running either way. */
int fbw_hold_meetings(struct fbw_traffic_site *where, struct fbw_meetings *meetings,
                      struct fbw_error *err);

#endif
