#include "agent/node.h"

#include "agent/stages.h"
#include "agent/xid.h"

static void load_gpus(struct fbw_worker_pool *pool, struct fbw_monitor *monitor)
{
    fbw_monitor_watch(monitor);
    fbw_start_listing_ports(pool);
    fbw_measure_gpus(pool, monitor);
    fbw_measure_pairs(pool, monitor);
    fbw_monitor_read_counters(monitor);
}

/* The agent reads the kernel log itself, and last: the codes that matter are those of a GPU that
 * has just failed, and may have taken every worker with it. */
static int measure(struct fbw_worker_pool *pool, struct fbw_error *err)
{
    struct fbw_node *node = pool->record;
    struct fbw_monitor monitor = {.pool = pool};
    int status = fbw_list_gpus(&monitor, err);
    if (status == 0) {
        fbw_worker_pool_end_phase(pool);
        int log_fd = node->source == FBW_MEASURED ? fbw_xid_follow_log() : -1;
        load_gpus(pool, &monitor);
        fbw_xid_conclude(node, log_fd, pool->opens);
    }
    fbw_monitor_clear(&monitor);
    return status;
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
    if (task->plan->tests.count > 0)
        fbw_set_fact_json(&node->facts, FBW_FACT_TESTS, fbw_json_strings(&task->plan->tests));

    struct fbw_worker_pool pool;
    int status = fbw_worker_pool_init(&pool, task, node, err) < 0 ? -1 : measure(&pool, err);
    fbw_worker_pool_clear(&pool);
    if (status < 0)
        fbw_node_destroy(node);
    else
        *record = node;
    return status;
}
