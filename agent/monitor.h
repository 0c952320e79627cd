/* The monitor is the worker that lists the node's GPUs and then watches them while other workers
 * load them. It makes no CUDA context, so it outlives a GPU's failure and can tell what the driver
 * said about it. It also keeps the driver awake: without persistence mode the driver would shut
 * each GPU down when its last client left, and take seconds to start it again. */
#ifndef FBW_AGENT_MONITOR_H
#define FBW_AGENT_MONITOR_H

#include "agent/worker_pool.h"

/* Two workers that hang or crash show that the whole driver is stuck, and not just one GPU. */
enum { FBW_MONITOR_LOSSES_MAX = 2 };

/* Start with `pool` set and the rest zeroed. It must not move, and the pool ends its worker. */
struct fbw_monitor {
    struct fbw_worker_pool *pool;
    struct fbw_worker *worker;
    int lost_workers;
    double collected_at_s;
    struct fbw_reply reply; /* To the last order. */
};

/* Gives one order and waits for `reply`, starting a worker if there is none. False if the pool has
 * halted. */
bool fbw_monitor_ask(struct fbw_monitor *monitor, struct fbw_order order);

/* Begins to watch each GPU that the plan may load, and to collect once a second. */
void fbw_monitor_watch(struct fbw_monitor *monitor);

/* Records the Xids and the other processes that it has seen so far on the GPUs that were opened.
 * Call it before our workers let go of them, so that it is sure to have seen those too. */
void fbw_monitor_collect(struct fbw_monitor *monitor);

/* Reads those GPUs' counters again, and records how far our load has moved them. */
void fbw_monitor_read_counters(struct fbw_monitor *monitor);

void fbw_monitor_clear(struct fbw_monitor *monitor);

#endif
