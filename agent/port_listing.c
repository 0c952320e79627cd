/* An adapter's firmware can hang, and so can DNS, so the ports have a worker of their own. */
#include "agent/stages.h"

static const double limit_s = 10;

static void take_ports(void *context, struct fbw_worker *worker, const struct fbw_order *order,
                       struct fbw_reply *reply)
{
    (void)order;
    const struct fbw_worker_pool *pool = context;
    struct fbw_node *node = pool->record;
    fbw_worker_stop(worker);
    if (reply->gpu.status != FBW_STATUS_OK || !reply->network) {
        fbw_set_fact_text(&node->facts, FBW_FACT_PORTS_ERROR, reply->gpu.reason);
        return;
    }
    fbw_node_merge_network(node, reply->network);
    fbw_facts_merge(&node->facts, &reply->network->facts);
    fbw_set_fact_json(&node->facts, FBW_FACT_PORT_PATTERNS,
                      fbw_json_strings(&pool->task->plan->ports));
}

void fbw_start_listing_ports(struct fbw_worker_pool *pool)
{
    if (!pool->halted)
        fbw_worker_order(fbw_worker_pool_spawn(pool, NULL, 0, take_ports, pool),
                         (struct fbw_order){.verb = FBW_DO_LIST_PORTS, .limit_s = limit_s});
}
