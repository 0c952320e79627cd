/* A node's workers, the one loop that waits for them, and the deadline of the whole. */
#ifndef FBW_AGENT_WORKER_POOL_H
#define FBW_AGENT_WORKER_POOL_H

#include "agent/node.h"
#include "agent/worker.h"

struct fbw_worker_pool {
    const struct fbw_node_task *task;
    struct fbw_node *record;
    struct fbw_location locations[FBW_GPUS_MAX]; /* By GPU index. */
    int opens[FBW_GPUS_MAX]; /* Likewise: how many of our processes were told to open the GPU. */
    struct fbw_node_progress progress;
    bool halted; /* Out of time or cancelled, as the record then says. No handler runs after it. */
    void (*on_tick)(void *context); /* Or NULL. It runs throughout a wait, and may give orders. */
    void *tick_context;

    char *program;
    struct fbw_step_limits limits;
    double deadline_s, reported_s;
    struct fbw_worker **workers;
    size_t worker_count;
};

int fbw_worker_pool_init(struct fbw_worker_pool *pool, const struct fbw_node_task *task,
                         struct fbw_node *record, struct fbw_error *err);

/* Starts a worker that sees only the record's GPUs of these indices; given none, it sees what we
 * see. It lasts as long as the pool. */
struct fbw_worker *fbw_worker_pool_spawn(struct fbw_worker_pool *pool, const int *indices,
                                         size_t count, fbw_reply_handler *handler, void *context);

/* Waits until every order is answered. False if the pool has halted. */
bool fbw_worker_pool_wait(struct fbw_worker_pool *pool);

/* The same, and then offers the record to the task's caller for saving. */
bool fbw_worker_pool_end_phase(struct fbw_worker_pool *pool);

/* Waits until stopped workers have let go of their GPUs, or are abandoned. */
void fbw_worker_pool_await_exits(struct fbw_worker_pool *pool);

/* Kills the workers that are still active, waits for them, and frees all but the record. */
void fbw_worker_pool_clear(struct fbw_worker_pool *pool);

#endif
