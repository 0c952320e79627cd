/* The one worker that opens all of a node's GPUs, for copies between them. A failure spoils its
 * whole process, so it is started again after each, without any GPU that would not open. */
#ifndef FBW_AGENT_PEER_WORKER_H
#define FBW_AGENT_PEER_WORKER_H

#include "agent/worker_pool.h"

/* Start with the members down to `gpu_count` set, and the rest zeroed. */
struct fbw_peer_worker {
    struct fbw_worker_pool *pool;
    fbw_reply_handler *handler; /* For the caller's own orders. */
    void *context;
    int indices[FBW_GPUS_MAX]; /* The GPUs to open. One that will not is taken out. */
    size_t gpu_count;

    struct fbw_worker *worker;
    char *refusal; /* Why no more workers will be started, or NULL. */
    int starts;
    bool has_opened; /* Some worker of ours has had the GPUs open. */
    bool opens_singly;
    struct fbw_gpu started, opened[FBW_GPUS_MAX]; /* The last replies, the latter by GPU index. */
};

/* Starts a worker and opens its GPUs, unless one is running. False if there will be no more. A GPU
 * that never opens has that failure put in its record. */
bool fbw_peer_worker_ensure(struct fbw_peer_worker *peers);

bool fbw_peer_worker_has(const struct fbw_peer_worker *peers, int index);

/* Stops the worker too. */
void fbw_peer_worker_clear(struct fbw_peer_worker *peers);

#endif
