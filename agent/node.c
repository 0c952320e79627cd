#include "agent/node.h"

#include "agent/stages.h"
#include "agent/xid.h"

static int measure(struct fbw_worker_pool *pool, struct fbw_error *err)
{
    if (fbw_list_gpus(pool, err) < 0)
        return -1;
    fbw_worker_pool_end_phase(pool);
    fbw_measure_gpus(pool);
    fbw_measure_pairs(pool);
    /* Last, and not by a worker: the codes that matter are those of a GPU that has just failed. */
    if (pool->record->source == FBW_MEASURED)
        fbw_read_xids(pool->record);
    return 0;
}

int fbw_measure_node(const struct fbw_node_task *task, struct fbw_node **record,
                     struct fbw_error *err)
{
    *record = NULL;
    if (task->plan->simulated_gpus > FBW_GPUS_MAX)
        return fbw_fail(err, "a node can have at most %d GPUs", FBW_GPUS_MAX);
    struct fbw_node *node = fbw_node_create(task->host);
    node->source = task->plan->simulated_gpus ? FBW_SIMULATED : FBW_MEASURED;
    node->suite = task->plan->suite;
    node->measured_at = time(NULL);

    struct fbw_worker_pool pool;
    int status = fbw_worker_pool_init(&pool, task, node, err) < 0 ? -1 : measure(&pool, err);
    fbw_worker_pool_clear(&pool);
    if (status < 0)
        fbw_node_destroy(node);
    else
        *record = node;
    return status;
}
