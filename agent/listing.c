/* The listing worker identifies one GPU at a time, so that one which hangs the driver's library
 * costs only itself. The worker then stays, idle: without persistence mode the driver would shut
 * each GPU down when its last client left, and take seconds to start it again. */
#include <math.h>
#include <stdlib.h>

#include "agent/selection.h"
#include "agent/stages.h"

enum { LOST_WORKERS_MAX = 2 };
enum { NVML_TIMED_OUT = 10, NVML_UNKNOWN = 999 }; /* nvmlReturn_t */

struct listing {
    struct fbw_worker_pool *pool;
    struct fbw_worker *worker;
    int lost_workers;
    struct fbw_reply reply; /* To the last order. */
};

static void keep_reply(void *context, struct fbw_worker *worker, const struct fbw_order *order,
                       struct fbw_reply *reply)
{
    (void)order;
    struct listing *listing = context;
    listing->lost_workers += !fbw_worker_is_active(worker);
    listing->reply = *reply;
    *reply = (struct fbw_reply){0};
}

/* False if the pool has halted. */
static bool ask(struct listing *listing, enum fbw_verb verb, int index)
{
    fbw_reply_clear(&listing->reply);
    if (listing->pool->halted)
        return false;
    if (!fbw_worker_is_active(listing->worker))
        listing->worker = fbw_worker_pool_spawn(listing->pool, NULL, 0, keep_reply, listing);
    fbw_worker_order(listing->worker, (struct fbw_order){.verb = verb, .gpu = index});
    return fbw_worker_pool_wait(listing->pool);
}

static void identify(struct listing *listing, int index)
{
    struct fbw_node *node = listing->pool->record;
    struct fbw_gpu *found = &listing->reply.gpu;
    if (listing->lost_workers >= LOST_WORKERS_MAX) {
        fbw_reply_clear(&listing->reply);
        fbw_reply_fail(&listing->reply, FBW_STATUS_SKIPPED,
                       "the driver gave no answer about %d other GPUs; reboot the node",
                       LOST_WORKERS_MAX);
    } else if (!ask(listing, FBW_DO_IDENTIFY, index) ||
               (found->status == FBW_STATUS_OK && !found->uuid) ||
               (found->status == FBW_STATUS_SKIPPED && fbw_worker_is_active(listing->worker))) {
        return;
    }
    if (fbw_node_gpu_by_uuid(node, found->uuid)) {
        fbw_reply_fail(&listing->reply, FBW_STATUS_FAILED, "it has the UUID of another GPU");
        fbw_set_text(&found->uuid, NULL);
    }
    fbw_gpu_merge(fbw_node_add_gpu(node, index), found);
}

/* Without NVML there are few facts, but CUDA may still find GPUs to measure. */
static void list_without_nvml(struct listing *listing, struct fbw_selection *selection)
{
    struct fbw_node *node = listing->pool->record;
    bool timed_out = listing->reply.gpu.status == FBW_STATUS_TIMEOUT;
    if (isnan(fbw_fact(&node->facts, FBW_FACT_NVML_ERROR)))
        fbw_set_fact(&node->facts, FBW_FACT_NVML_ERROR, timed_out ? NVML_TIMED_OUT : NVML_UNKNOWN);
    if (!fbw_worker_is_active(listing->worker) || !ask(listing, FBW_DO_ASK_CUDA, 0))
        return;
    fbw_facts_merge(&node->facts, &listing->reply.node_facts);
    selection->cuda_sees = &listing->reply.uuids;
    for (size_t i = 0; i < selection->cuda_sees->count; i++)
        fbw_node_add_gpu(node, (int)i)->uuid = fbw_strdup(selection->cuda_sees->items[i]);
}

static void list_with_nvml(struct listing *listing, struct fbw_selection *selection)
{
    selection->counts = listing->reply.counts;
    for (int index = 0; index < selection->counts.listed; index++)
        identify(listing, index);
    if (fbw_mask_needs_cuda(selection->mask, getenv("CUDA_DEVICE_ORDER"), listing->pool->record) &&
        ask(listing, FBW_DO_ASK_CUDA, 0) && listing->reply.gpu.status == FBW_STATUS_OK)
        selection->cuda_sees = &listing->reply.uuids;
}

static void list(struct listing *listing)
{
    const struct fbw_node_task *task = listing->pool->task;
    struct fbw_node *node = listing->pool->record;
    fbw_facts_merge(&node->facts, &listing->reply.node_facts);
    if (!ask(listing, FBW_DO_LIST, 0))
        return;
    fbw_facts_merge(&node->facts, &listing->reply.node_facts);
    fbw_set_text(&node->reason, listing->reply.gpu.reason);

    struct fbw_selection selection = {.mask = getenv("CUDA_VISIBLE_DEVICES"),
                                      .wanted = &task->plan->gpus,
                                      .job_holds = task->gpus_expected};
    if (listing->reply.gpu.status == FBW_STATUS_SKIPPED)
        node->status = FBW_NODE_UNREACHED;
    else if (listing->reply.gpu.status == FBW_STATUS_OK)
        list_with_nvml(listing, &selection);
    else
        list_without_nvml(listing, &selection);
    fbw_select_gpus(node, &selection);
}

int fbw_list_gpus(struct fbw_worker_pool *pool, struct fbw_error *err)
{
    struct listing listing = {.pool = pool};
    int status = 0;
    /* The survey touches no driver, so a worker that cannot do it cannot run at all. */
    if (ask(&listing, FBW_DO_SURVEY, 0) && listing.reply.gpu.status != FBW_STATUS_OK)
        status =
            fbw_fail(err, "%s does not work here: %s", pool->program, listing.reply.gpu.reason);
    else
        list(&listing);
    fbw_reply_clear(&listing.reply);
    return status;
}
