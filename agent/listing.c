/* The monitor identifies one GPU at a time, so that one which hangs the driver's library costs
 * only itself. */
#include <math.h>
#include <stdlib.h>

#include "agent/selection.h"
#include "agent/stages.h"

enum { NVML_NOT_LOADED = 9, NVML_TIMED_OUT = 10, NVML_UNKNOWN = 999 }; /* nvmlReturn_t */

static bool ask(struct fbw_monitor *monitor, enum fbw_verb verb, int index)
{
    return fbw_monitor_ask(monitor, (struct fbw_order){.verb = verb, .gpu = index});
}

static void identify(struct fbw_monitor *monitor, int index)
{
    struct fbw_node *node = monitor->pool->record;
    struct fbw_gpu *found = &monitor->reply.gpu;
    if (monitor->lost_workers >= FBW_MONITOR_LOSSES_MAX) {
        fbw_reply_clear(&monitor->reply);
        fbw_reply_fail(&monitor->reply, FBW_STATUS_SKIPPED,
                       "the driver gave no answer about %d other GPUs; reboot the node",
                       FBW_MONITOR_LOSSES_MAX);
    } else if (!ask(monitor, FBW_DO_IDENTIFY, index) ||
               (found->status == FBW_STATUS_OK && !found->uuid) ||
               (found->status == FBW_STATUS_SKIPPED && fbw_worker_is_active(monitor->worker))) {
        return;
    }
    if (fbw_node_gpu_by_uuid(node, found->uuid)) {
        fbw_reply_fail(&monitor->reply, FBW_STATUS_FAILED, "it has the UUID of another GPU");
        fbw_set_text(&found->uuid, NULL);
    }
    fbw_gpu_merge(fbw_node_add_gpu(node, index), found);
}

/* Without NVML there are few facts, but CUDA may still find GPUs to measure. */
static void list_without_nvml(struct fbw_monitor *monitor, struct fbw_selection *selection)
{
    struct fbw_node *node = monitor->pool->record;
    bool timed_out = monitor->reply.gpu.status == FBW_STATUS_TIMEOUT;
    if (isnan(fbw_fact(&node->facts, FBW_FACT_NVML_ERROR)))
        fbw_set_fact(&node->facts, FBW_FACT_NVML_ERROR, timed_out ? NVML_TIMED_OUT : NVML_UNKNOWN);
    bool has_driver = monitor->reply.counts.bound > 0;
    if (!fbw_worker_is_active(monitor->worker) || !ask(monitor, FBW_DO_ASK_CUDA, 0))
        return;
    fbw_facts_merge(&node->facts, &monitor->reply.node_facts);
    /* The toolkit's stubs say that no driver is loaded, and only CUDA's admits to being one. */
    if (monitor->reply.gpu.status == FBW_STATUS_SKIPPED && has_driver &&
        fbw_fact(&node->facts, FBW_FACT_NVML_ERROR) == NVML_NOT_LOADED) {
        fbw_set_fact(&node->facts, FBW_FACT_NVML_ERROR, NAN);
        fbw_set_text(&node->reason, monitor->reply.gpu.reason);
        node->status = FBW_NODE_UNREACHED;
    }
    selection->cuda_sees = &monitor->reply.uuids;
    for (size_t i = 0; i < selection->cuda_sees->count; i++)
        fbw_node_add_gpu(node, (int)i)->uuid = fbw_strdup(selection->cuda_sees->items[i]);
}

static void list_with_nvml(struct fbw_monitor *monitor, struct fbw_selection *selection)
{
    selection->counts = monitor->reply.counts;
    fbw_strings_extend(&selection->slots, &monitor->reply.slots);
    for (int index = 0; index < selection->counts.listed; index++)
        identify(monitor, index);
    if (fbw_mask_needs_cuda(selection->mask, getenv("CUDA_DEVICE_ORDER"), monitor->pool->record) &&
        ask(monitor, FBW_DO_ASK_CUDA, 0) && monitor->reply.gpu.status == FBW_STATUS_OK)
        selection->cuda_sees = &monitor->reply.uuids;
}

static void list(struct fbw_monitor *monitor)
{
    const struct fbw_node_task *task = monitor->pool->task;
    struct fbw_node *node = monitor->pool->record;
    fbw_facts_merge(&node->facts, &monitor->reply.node_facts);
    if (!ask(monitor, FBW_DO_LIST, 0))
        return;
    fbw_facts_merge(&node->facts, &monitor->reply.node_facts);
    fbw_set_text(&node->reason, monitor->reply.gpu.reason);

    struct fbw_selection selection = {.mask = getenv("CUDA_VISIBLE_DEVICES"),
                                      .wanted = &task->plan->gpus,
                                      .job_holds = task->gpus_expected,
                                      .counts.foreign = monitor->reply.counts.foreign};
    if (monitor->reply.gpu.status == FBW_STATUS_SKIPPED)
        node->status = FBW_NODE_UNREACHED;
    else if (monitor->reply.gpu.status == FBW_STATUS_OK)
        list_with_nvml(monitor, &selection);
    else
        list_without_nvml(monitor, &selection);
    fbw_select_gpus(node, &selection);
    fbw_strings_clear(&selection.slots);
}

int fbw_list_gpus(struct fbw_monitor *monitor, struct fbw_error *err)
{
    /* The survey touches no driver, so a worker that cannot do it cannot run at all. */
    if (ask(monitor, FBW_DO_SURVEY, 0) && monitor->reply.gpu.status != FBW_STATUS_OK)
        return fbw_fail(err, "%s does not work here: %s", monitor->pool->program,
                        monitor->reply.gpu.reason);
    list(monitor);
    return 0;
}
