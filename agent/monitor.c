#include "agent/monitor.h"

#include <math.h>

#include "common/clock.h"
#include "common/memory.h"

/* Once something has hung, the driver may answer no more, and the verdict should not wait long. */
static const double limit_after_hang_s = 3;
static const double collect_every_s = 1, collect_limit_s = 10;

/* Each fact on the left is how far the sum of the two on the right has grown. */
static const enum fbw_fact growths[][3] = {
    {FBW_FACT_PCIE_REPLAYS_UNDER_LOAD, FBW_FACT_PCIE_REPLAYS_TOTAL, FBW_FACT_COUNT},
    {FBW_FACT_PCIE_AER_UNDER_LOAD, FBW_FACT_PCIE_AER_CORRECTABLE, FBW_FACT_PCIE_AER_UNCORRECTABLE},
    {FBW_FACT_NVLINK_ERRORS_UNDER_LOAD, FBW_FACT_NVLINK_REPLAYS, FBW_FACT_NVLINK_RECOVERIES},
};

/* A request for a reset stands even if a later reading does not repeat it. */
static void take_facts(struct fbw_gpu *gpu, struct fbw_facts *read)
{
    const char *action = fbw_fact_text(&gpu->facts, FBW_FACT_RECOVERY_ACTION);
    if (action && !fbw_same_text(action, "none") &&
        fbw_same_text(fbw_fact_text(read, FBW_FACT_RECOVERY_ACTION), "none"))
        fbw_set_fact_text(read, FBW_FACT_RECOVERY_ACTION, action);
    fbw_facts_merge(&gpu->facts, read);
}

/* Each of our workers that opens a GPU is one new process on it, so any more are someone else's.
 * If not even ours were listed, it stays unknown whether there were others. */
static void take_collection(struct fbw_worker_pool *pool, int index, struct fbw_reply *reply)
{
    struct fbw_gpu *gpu = fbw_node_gpu(pool->record, index);
    take_facts(gpu, &reply->gpu.facts);
    if (reply->arrivals > 0 && !(fbw_fact(&gpu->facts, FBW_FACT_BUSY_DURING_LOAD) > 0))
        fbw_set_fact(&gpu->facts, FBW_FACT_BUSY_DURING_LOAD, reply->arrivals > pool->opens[index]);
}

static void take_reply(void *context, struct fbw_worker *worker, const struct fbw_order *order,
                       struct fbw_reply *reply)
{
    struct fbw_monitor *monitor = context;
    if (!fbw_worker_is_active(worker) && monitor->worker) {
        monitor->worker = NULL;
        monitor->lost_workers++;
    }
    if (order->verb == FBW_DO_COLLECT) {
        take_collection(monitor->pool, order->gpu, reply);
    } else {
        monitor->reply = *reply;
        *reply = (struct fbw_reply){0};
    }
}

bool fbw_monitor_ask(struct fbw_monitor *monitor, struct fbw_order order)
{
    fbw_reply_clear(&monitor->reply);
    if (monitor->pool->halted)
        return false;
    if (!fbw_worker_is_active(monitor->worker))
        monitor->worker = fbw_worker_pool_spawn(monitor->pool, NULL, 0, take_reply, monitor);
    fbw_worker_order(monitor->worker, order);
    return fbw_worker_pool_wait(monitor->pool);
}

static bool has_nvml(const struct fbw_monitor *monitor)
{
    return !monitor->pool->record->facts.known[FBW_FACT_NVML_ERROR] &&
           monitor->lost_workers < FBW_MONITOR_LOSSES_MAX;
}

static bool has_hung(const struct fbw_node *node)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (gpu->status == FBW_STATUS_TIMEOUT || gpu->status == FBW_STATUS_LOST)
            return true;
    FBW_EACH (link, node->links, node->link_count)
        if (link->status == FBW_STATUS_TIMEOUT)
            return true;
    return false;
}

static void order_collection(struct fbw_monitor *monitor)
{
    struct fbw_worker_pool *pool = monitor->pool;
    struct fbw_order order = {.verb = FBW_DO_COLLECT,
                              .limit_s =
                                  has_hung(pool->record) ? limit_after_hang_s : collect_limit_s};
    monitor->collected_at_s = fbw_now_s();
    FBW_EACH (gpu, pool->record->gpus, pool->record->gpu_count) {
        order.gpu = gpu->index;
        if (pool->opens[gpu->index] > 0 && has_nvml(monitor))
            fbw_worker_order(monitor->worker, order);
    }
}

/* A phase can last minutes, and a run that is cut short in it keeps only what was collected. */
static void collect_when_due(void *context)
{
    struct fbw_monitor *monitor = context;
    if (!fbw_worker_is_active(monitor->worker) || monitor->worker->order_count > 0)
        monitor->collected_at_s = fbw_now_s();
    else if (fbw_now_s() >= monitor->collected_at_s + collect_every_s)
        order_collection(monitor);
}

/* A GPU that hangs the monitor here would hang its own worker in the same way. The watches of the
 * others end with that monitor, so the next one starts them again. */
void fbw_monitor_watch(struct fbw_monitor *monitor)
{
    struct fbw_node *node = monitor->pool->record;
    if (!fbw_plan_selects_any(monitor->pool->task->plan))
        return;
    for (size_t i = 0; i < node->gpu_count && has_nvml(monitor);) {
        struct fbw_gpu *gpu = &node->gpus[i++];
        if (gpu->status != FBW_STATUS_OK ||
            !fbw_monitor_ask(monitor, (struct fbw_order){.verb = FBW_DO_WATCH, .gpu = gpu->index}))
            continue;
        if (!fbw_worker_is_active(monitor->worker)) {
            fbw_gpu_merge(gpu, &monitor->reply.gpu);
            i = 0;
        }
    }
    monitor->collected_at_s = fbw_now_s();
    monitor->pool->on_tick = collect_when_due;
    monitor->pool->tick_context = monitor;
}

void fbw_monitor_collect(struct fbw_monitor *monitor)
{
    order_collection(monitor);
    fbw_worker_pool_wait(monitor->pool);
}

/* A counter that has fallen was reset, and then says nothing. */
static void note_growth(const struct fbw_facts *before, struct fbw_facts *after)
{
    for (size_t i = 0; i < FBW_COUNT(growths); i++) {
        double sum = NAN;
        for (size_t k = 1; k < FBW_COUNT(growths[i]) && growths[i][k] != FBW_FACT_COUNT; k++) {
            double growth = fbw_fact(after, growths[i][k]) - fbw_fact(before, growths[i][k]);
            if (growth >= 0)
                sum = fmax(sum, 0) + growth;
        }
        fbw_set_fact(after, growths[i][0], sum);
    }
}

/* One stuck GPU can hold a lock of the whole driver, so after a hang no other GPU is blamed for
 * the monitor's silence. A new worker may number the GPUs anew if one has left the bus. */
static void read_counters(struct fbw_monitor *monitor, struct fbw_gpu *gpu)
{
    bool is_after_hang = has_hung(monitor->pool->record);
    struct fbw_order order = {.verb = FBW_DO_READ_COUNTERS,
                              .gpu = gpu->index,
                              .limit_s = is_after_hang ? limit_after_hang_s : 0};
    struct fbw_gpu *read = &monitor->reply.gpu;
    if (!has_nvml(monitor) || !fbw_monitor_ask(monitor, order) ||
        (read->uuid && !fbw_same_text(read->uuid, gpu->uuid)))
        return;
    note_growth(&gpu->facts, &read->facts);
    take_facts(gpu, &read->facts);

    bool had_no_fault = gpu->status == FBW_STATUS_OK || gpu->status == FBW_STATUS_SKIPPED;
    bool is_fault =
        read->status == FBW_STATUS_LOST ||
        (!is_after_hang && read->status != FBW_STATUS_OK && read->status != FBW_STATUS_SKIPPED);
    if (is_fault && had_no_fault)
        fbw_set_text(&gpu->reason, read->reason);
    if (is_fault && (had_no_fault || read->status == FBW_STATUS_LOST))
        gpu->status = read->status;
}

/* GPUs that have hung come last, as they are the likeliest to hang the monitor. */
void fbw_monitor_read_counters(struct fbw_monitor *monitor)
{
    struct fbw_worker_pool *pool = monitor->pool;
    pool->on_tick = NULL;
    struct fbw_gpu *hung[FBW_GPUS_MAX];
    size_t hung_count = 0;
    FBW_EACH (gpu, pool->record->gpus, pool->record->gpu_count) {
        if (pool->opens[gpu->index] > 0 && gpu->status == FBW_STATUS_TIMEOUT)
            hung[hung_count++] = gpu;
        else if (pool->opens[gpu->index] > 0)
            read_counters(monitor, gpu);
    }
    for (size_t i = 0; i < hung_count; i++)
        read_counters(monitor, hung[i]);
}

void fbw_monitor_clear(struct fbw_monitor *monitor)
{
    fbw_reply_clear(&monitor->reply);
}
