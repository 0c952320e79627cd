/* Rules on what the driver reports: that it cannot start, or that it wants a reset. */
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/judge/rules.h"

enum { CUDA_DEVICES_UNAVAILABLE = 46, CUDA_SYSTEM_NOT_READY = 802 };

struct start_error {
    enum fbw_fact fact;
    int code;
    const char *meaning, *action;
    bool of_the_job; /* The job's libraries or variables cause it; other jobs may run well. */
};

static const struct start_error start_errors[] = {
    {FBW_FACT_NVML_ERROR, 4, "no permission", .action = "Check the permissions of /dev/nvidia*."},
    {FBW_FACT_NVML_ERROR, 9, "the driver is not loaded",
     .action = "Load the NVIDIA kernel module."},
    {FBW_FACT_NVML_ERROR, 12, "libnvidia-ml.so.1 was not found",
     .action = "Install the NVIDIA driver."},
    {FBW_FACT_NVML_ERROR, 15, "a GPU fell off the bus", .action = "Power-cycle the node."},
    {FBW_FACT_NVML_ERROR, 16, "a GPU needs a reset", .action = "Reset the GPUs, or reboot."},
    {FBW_FACT_NVML_ERROR, 18, "the library and the kernel module differ in version",
     .action = "Reboot, to finish the driver's upgrade."},
    {FBW_FACT_CUDA_ERROR, 34, "the toolkit's stub of libcuda was loaded",
     "Take the toolkit's stubs folder out of LD_LIBRARY_PATH, and measure again.", true},
    {FBW_FACT_CUDA_ERROR, 35, "the driver is missing or too old",
     .action = "Install or upgrade the NVIDIA driver."},
    {FBW_FACT_CUDA_ERROR, CUDA_DEVICES_UNAVAILABLE, "a GPU is unavailable",
     .action = "Read the Xid messages and reset the GPUs, or reboot."},
    {FBW_FACT_CUDA_ERROR, 100, "no GPU is visible",
     .action = "Check that the job was given GPUs, and that nvidia-smi lists them."},
    {FBW_FACT_CUDA_ERROR, 304, "a system call was refused",
     "Check the job's limits and which system calls its sandbox allows, and measure again.", true},
    {FBW_FACT_CUDA_ERROR, CUDA_SYSTEM_NOT_READY, "the system is not ready",
     .action = "These cards have no NVLink fabric to wait for. If they are in confidential "
               "computing mode, attest them and set their ready state with nvidia-smi "
               "conf-compute."},
    {FBW_FACT_CUDA_ERROR, 803, "the library and the kernel module differ in version",
     .action = "Reboot, to finish the driver's upgrade."},
    {FBW_FACT_CUDA_ERROR, 804, "a forward compatibility library does not support this GPU",
     "Take the cuda-compat folder out of LD_LIBRARY_PATH, and measure again.", true},
    {FBW_FACT_CUDA_ERROR, 805, "the MPS daemon cannot be reached",
     "Start the MPS daemon or unset CUDA_MPS_PIPE_DIRECTORY, and measure again.", true},
};

/* What CUDA error 46 means when the facts show who or what keeps us out. */
static const struct start_error held_by_another = {
    FBW_FACT_CUDA_ERROR, CUDA_DEVICES_UNAVAILABLE, "another process holds a GPU in exclusive mode",
    "Measure again when the GPU is free; if no job holds it, end the stray process.", true};
static const struct start_error prohibited = {
    FBW_FACT_CUDA_ERROR, CUDA_DEVICES_UNAVAILABLE, "a GPU's compute mode is prohibited",
    "Allow compute with nvidia-smi -c 0, and measure again.", true};

static const struct start_error *why_unavailable(const struct fbw_node *node)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count) {
        const char *mode = fbw_fact_text(&gpu->facts, FBW_FACT_COMPUTE_MODE);
        bool is_open = fbw_fact(&gpu->facts, FBW_FACT_BUSY_PROCESSES) > 0 ||
                       fbw_fact(&gpu->facts, FBW_FACT_MPS_SERVER) == 1;
        if (fbw_same_text(mode, "prohibited"))
            return &prohibited;
        if (is_open && !fbw_same_text(mode, "default"))
            return &held_by_another;
    }
    return NULL;
}

/* The meaning of the node's error of that kind; NULL if it has none, or one that is not listed. */
static const struct start_error *start_error_of(const struct fbw_node *node, enum fbw_fact fact)
{
    if (fact == FBW_FACT_CUDA_ERROR && fbw_fact(&node->facts, fact) == CUDA_DEVICES_UNAVAILABLE &&
        why_unavailable(node))
        return why_unavailable(node);
    for (size_t i = 0; i < FBW_COUNT(start_errors); i++)
        if (start_errors[i].fact == fact && start_errors[i].code == fbw_fact(&node->facts, fact))
            return &start_errors[i];
    return NULL;
}

static bool is_confidential(const struct fbw_node *node)
{
    return fbw_fact(&node->facts, FBW_FACT_CONFIDENTIAL_COMPUTING) == 1;
}

/* Some models keep their links down until the fabric is ready, so a count of 0 settles nothing. */
static bool may_have_fabric(const struct fbw_node *node, const struct fbw_judged_gpu *card)
{
    enum fbw_wiring wiring = card->datasheet->wiring;
    if (card->facts->known[FBW_FACT_FABRIC])
        return true;
    if (wiring == FBW_WIRED_NEVER || wiring == FBW_WIRED_BY_BRIDGE || is_confidential(node))
        return false;
    return card->nvlinks > 0 || (node->gpu_count > 1 && wiring == FBW_WIRED_ALWAYS) ||
           (isnan(card->nvlinks) && !card->datasheet->pci_device_id);
}

static bool waits_for_fabric(const struct fbw_node_context *context)
{
    const struct fbw_node *node = context->node;
    if (fbw_fact(&node->facts, FBW_FACT_CUDA_ERROR) != CUDA_SYSTEM_NOT_READY)
        return false;
    for (size_t i = 0; i < node->gpu_count; i++)
        if (may_have_fabric(node, &context->judged->cards[i]))
            return true;
    return node->gpu_count == 0 && !is_confidential(node);
}

/* The node's CUDA error if it says nothing against the node, else NULL. */
static const struct start_error *harmless_error(const struct fbw_node_context *context)
{
    const struct start_error *error = start_error_of(context->node, FBW_FACT_CUDA_ERROR);
    if (error && error->code == CUDA_SYSTEM_NOT_READY)
        return is_confidential(context->node) && !waits_for_fabric(context) ? error : NULL;
    return error && error->of_the_job ? error : NULL;
}

static void say_start_error(const struct fbw_node_context *context, struct fbw_candidate *candidate,
                            enum fbw_fact fact)
{
    const struct fbw_facts *facts = &context->node->facts;
    const struct start_error *error = start_error_of(context->node, fact);
    fbw_say(candidate, "%s %s error %g", json_object_size(candidate->evidence) ? ";" : ":",
            fact == FBW_FACT_NVML_ERROR ? "NVML" : "CUDA", fbw_fact(facts, fact));
    fbw_cite_fact(candidate, facts, fact);
    if (error)
        fbw_say(candidate, ", %s", error->meaning);
    if (error && candidate->action == context->rule->action)
        candidate->action = error->action;
}

static bool has_error(const struct fbw_node *node, enum fbw_fact fact)
{
    return node->facts.known[fact] && fbw_fact(&node->facts, fact) != 0;
}

void fbw_rule_driver_error(struct fbw_node_context *context)
{
    bool of_nvml = has_error(context->node, FBW_FACT_NVML_ERROR);
    bool of_cuda = has_error(context->node, FBW_FACT_CUDA_ERROR) && !waits_for_fabric(context) &&
                   !harmless_error(context);
    if (!of_nvml && !of_cuda)
        return;
    struct fbw_candidate *candidate = fbw_raise(context, NULL, "The driver does not start");
    if (of_nvml)
        say_start_error(context, candidate, FBW_FACT_NVML_ERROR);
    if (of_cuda)
        say_start_error(context, candidate, FBW_FACT_CUDA_ERROR);
    fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_DRIVER_VERSION);
    fbw_cite_text(candidate, "reason", context->node->reason);
}

void fbw_raise_if_job_lacks_cuda(struct fbw_node_context *context)
{
    if (!harmless_error(context))
        return;
    struct fbw_candidate *candidate = fbw_raise(context, NULL, "This job cannot use CUDA");
    say_start_error(context, candidate, FBW_FACT_CUDA_ERROR);
    fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_CONFIDENTIAL_COMPUTING);
    candidate->explains = FBW_GPU_FAILS | FBW_NO_RESULTS | FBW_IN_DOUBT;
    if (context->node->gpu_count == 0)
        candidate->explains |= FBW_GPUS_MISSING;
}

void fbw_rule_fabric_not_ready(struct fbw_node_context *context)
{
    if (waits_for_fabric(context)) {
        fbw_cite_fact(fbw_raise(context, NULL, "The NVSwitch fabric is not ready: CUDA error 802"),
                      &context->node->facts, FBW_FACT_CUDA_ERROR);
        return;
    }
    FBW_EACH (card, context->judged->cards, context->node->gpu_count)
        if (fbw_same_text(fbw_fact_text(card->facts, FBW_FACT_FABRIC), "not_ready"))
            fbw_cite_fact(fbw_raise(context, card, "The GPU has not joined the NVSwitch fabric"),
                          card->facts, FBW_FACT_FABRIC);
}

void fbw_rule_reset_required(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    static const struct {
        const char *name, *wish, *action;
    } wishes[] = {
        {"reset", "a reset of the GPU",
         "Drain the node and reset the GPU with nvidia-smi -r, or reboot."},
        {"reboot", "a reboot of the node", "Drain the node and reboot it."},
        {"drain_p2p", "an end to the GPU's traffic with its peers",
         "Drain the node; once its jobs have ended, reset the GPU if the driver still asks."},
        {"drain_and_reset", "a reset of the GPU once its work has ended",
         "Drain the node, let its jobs end, and reset the GPU with nvidia-smi -r."},
    };
    const char *name = fbw_fact_text(card->facts, FBW_FACT_RECOVERY_ACTION);
    if (!name || strcmp(name, "none") == 0)
        return;
    size_t at = 0;
    while (at < FBW_COUNT(wishes) && strcmp(wishes[at].name, name) != 0)
        at++;
    bool is_listed = at < FBW_COUNT(wishes);
    struct fbw_candidate *candidate = fbw_raise(context, card, "The driver asks for %s",
                                                is_listed ? wishes[at].wish : "a recovery action");
    if (is_listed)
        candidate->action = wishes[at].action;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_RECOVERY_ACTION);
}
