#include "agent/peer_worker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

enum { STARTS_MAX = 10 };

static void keep_outcome(struct fbw_gpu *outcome, const struct fbw_reply *reply)
{
    outcome->status = reply->gpu.status;
    fbw_set_text(&outcome->reason, reply->gpu.reason);
}

static void take_reply(void *context, struct fbw_worker *worker, const struct fbw_order *order,
                       struct fbw_reply *reply)
{
    struct fbw_peer_worker *peers = context;
    if (order->verb == FBW_DO_ASK_CUDA)
        keep_outcome(worker == peers->worker ? &peers->started : &peers->opened[order->gpu], reply);
    else if (order->verb == FBW_DO_OPEN_PEER)
        keep_outcome(&peers->opened[order->gpu], reply);
    else
        peers->handler(peers->context, worker, order, reply);
}

static bool has_failed(const struct fbw_peer_worker *peers, size_t at)
{
    return peers->opened[peers->indices[at]].status != FBW_STATUS_OK;
}

/* After a pair has failed, a worker that we had to abandon may still hold its GPUs. So only a GPU
 * that never opened for pairs is blamed. */
static void leave_out(struct fbw_peer_worker *peers, size_t at)
{
    const struct fbw_gpu *outcome = &peers->opened[peers->indices[at]];
    struct fbw_gpu *gpu = fbw_node_gpu(peers->pool->record, peers->indices[at]);
    if (!peers->has_opened) {
        gpu->status = outcome->status;
        fbw_set_text(&gpu->reason, outcome->reason);
    }
    peers->gpu_count--;
    memmove(&peers->indices[at], &peers->indices[at + 1],
            (peers->gpu_count - at) * sizeof *peers->indices);
}

/* CUDA starts for all of its GPUs or for none, so a worker for each tells which is in the way. */
static void leave_out_unstartable(struct fbw_peer_worker *peers)
{
    size_t count_before = peers->gpu_count;
    for (size_t at = 0; at < peers->gpu_count;) {
        struct fbw_worker *probe =
            fbw_worker_pool_spawn(peers->pool, &peers->indices[at], 1, take_reply, peers);
        fbw_worker_order(probe,
                         (struct fbw_order){.verb = FBW_DO_ASK_CUDA, .gpu = peers->indices[at]});
        if (!fbw_worker_pool_wait(peers->pool))
            return;
        fbw_worker_stop(probe);
        if (has_failed(peers, at))
            leave_out(peers, at);
        else
            at++;
    }
    if (peers->gpu_count == count_before)
        peers->refusal = fbw_format("CUDA starts for each GPU, but not for all at once (%s)",
                                    peers->started.reason);
}

static void order_open(struct fbw_peer_worker *peers, int index)
{
    double numa_node =
        fbw_fact(&fbw_node_gpu(peers->pool->record, index)->facts, FBW_FACT_NUMA_NODE);
    peers->pool->opens[index]++;
    fbw_worker_order(peers->worker,
                     (struct fbw_order){.verb = FBW_DO_OPEN_PEER,
                                        .gpu = index,
                                        .numa_node = isnan(numa_node) ? -1 : (int)numa_node});
}

/* All GPUs open at once. One that hangs or crashes the worker takes the others with it, so when
 * several fail they are opened singly from then on, up to the first that fails. */
static bool open_gpus(struct fbw_peer_worker *peers)
{
    size_t ordered = 0, failures = 0, failed_at = 0;
    while (ordered < peers->gpu_count) {
        order_open(peers, peers->indices[ordered++]);
        if (peers->opens_singly &&
            (!fbw_worker_pool_wait(peers->pool) || has_failed(peers, ordered - 1)))
            break;
    }
    if (!fbw_worker_pool_wait(peers->pool))
        return false;
    for (size_t at = 0; at < ordered; at++) {
        if (has_failed(peers, at)) {
            failures++;
            failed_at = at;
        }
    }
    if (failures == 1)
        leave_out(peers, failed_at);
    peers->opens_singly |= failures > 1;
    return failures == 0;
}

static void start(struct fbw_peer_worker *peers)
{
    peers->worker =
        fbw_worker_pool_spawn(peers->pool, peers->indices, peers->gpu_count, take_reply, peers);
    fbw_worker_order(peers->worker, (struct fbw_order){.verb = FBW_DO_ASK_CUDA});
    /* CUDA starts while earlier workers exit. Contexts must wait for that, since those workers
     * hold nearly all device memory, and exclusive-process mode allows a GPU only one. */
    fbw_worker_pool_await_exits(peers->pool);
    if (!fbw_worker_pool_wait(peers->pool))
        return;
    if (peers->started.status != FBW_STATUS_OK) {
        fbw_worker_stop(peers->worker);
        leave_out_unstartable(peers);
    } else if (open_gpus(peers)) {
        peers->has_opened = true;
    } else {
        fbw_worker_stop(peers->worker);
    }
}

bool fbw_peer_worker_ensure(struct fbw_peer_worker *peers)
{
    while (!fbw_worker_is_active(peers->worker) && !peers->refusal) {
        if (peers->pool->halted)
            peers->refusal = fbw_strdup(peers->pool->record->reason);
        else if (peers->gpu_count < 2)
            peers->refusal = fbw_strdup("fewer than two GPUs could be opened");
        else if (++peers->starts > STARTS_MAX)
            peers->refusal = fbw_strdup(peers->has_opened ? "too many other pairs failed"
                                                          : "too many other GPUs failed to open");
        else
            start(peers);
    }
    return !peers->refusal;
}

bool fbw_peer_worker_has(const struct fbw_peer_worker *peers, int index)
{
    for (size_t at = 0; at < peers->gpu_count; at++)
        if (peers->indices[at] == index)
            return true;
    return false;
}

void fbw_peer_worker_clear(struct fbw_peer_worker *peers)
{
    fbw_worker_stop(peers->worker);
    free(peers->refusal);
    fbw_gpu_clear(&peers->started);
    for (size_t i = 0; i < FBW_GPUS_MAX; i++)
        fbw_gpu_clear(&peers->opened[i]);
}
