/* Rules on whether a node and its GPUs are there, and were measured. */
#include <math.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/judge/rules.h"

enum { CUDA_SYSTEM_NOT_READY = 802 };

static const struct {
    enum fbw_fact fact;
    int code;
    const char *meaning, *action;
} driver_errors[] = {
    {FBW_FACT_NVML_ERROR, 4, "no permission", "Check the permissions of /dev/nvidia*."},
    {FBW_FACT_NVML_ERROR, 9, "the driver is not loaded", "Load the NVIDIA kernel module."},
    {FBW_FACT_NVML_ERROR, 12, "libnvidia-ml.so.1 was not found", "Install the NVIDIA driver."},
    {FBW_FACT_NVML_ERROR, 15, "a GPU fell off the bus", "Power-cycle the node."},
    {FBW_FACT_NVML_ERROR, 18, "the library and the kernel module differ in version",
     "Reboot, to finish the driver's upgrade."},
    {FBW_FACT_CUDA_ERROR, 35, "the driver is missing or too old",
     "Install or upgrade the NVIDIA driver."},
    {FBW_FACT_CUDA_ERROR, 46, "a GPU is unavailable or held in exclusive mode",
     "End the process that holds the GPU, or reset it."},
    {FBW_FACT_CUDA_ERROR, 100, "no GPU is visible",
     "Check that the job was given GPUs, and that nvidia-smi lists them."},
    {FBW_FACT_CUDA_ERROR, 803, "the library and the kernel module differ in version",
     "Reboot, to finish the driver's upgrade."},
};

static void give_node_reason(struct fbw_candidate *candidate, const struct fbw_node *node)
{
    fbw_say_reason(candidate, fbw_node_status_names[node->status], node->reason);
}

static void give_gpu_reason(struct fbw_candidate *candidate, const struct fbw_gpu *gpu)
{
    fbw_say_reason(candidate, fbw_status_names[gpu->status], gpu->reason);
}

void fbw_rule_node_silent(struct fbw_node_context *context)
{
    if (context->node->status == FBW_NODE_SILENT)
        give_node_reason(fbw_raise(context, NULL, "The node never answered"), context->node);
    else if (context->node->status == FBW_NODE_PARTIAL)
        give_node_reason(fbw_raise(context, NULL, "The node was lost midway"), context->node);
}

void fbw_rule_record_unreadable(struct fbw_node_context *context)
{
    const char *cause = context->judged->member->unreadable;
    if (!cause)
        return;
    fbw_cite_text(fbw_raise(context, NULL, "A record cannot be used: %s", cause), "reason", cause);
}

static void add_driver_error(struct fbw_candidate *candidate, const struct fbw_facts *facts,
                             enum fbw_fact fact)
{
    fbw_say(candidate, "%s %s error %g", json_object_size(candidate->evidence) ? ";" : ":",
            fact == FBW_FACT_NVML_ERROR ? "NVML" : "CUDA", fbw_fact(facts, fact));
    fbw_cite_fact(candidate, facts, fact);
    for (size_t i = 0; i < FBW_COUNT(driver_errors); i++) {
        if (driver_errors[i].fact != fact || driver_errors[i].code != fbw_fact(facts, fact))
            continue;
        fbw_say(candidate, ", %s", driver_errors[i].meaning);
        if (candidate->action == fbw_rules[candidate->code].action)
            candidate->action = driver_errors[i].action;
    }
}

void fbw_rule_driver_error(struct fbw_node_context *context)
{
    static const enum fbw_fact errors[] = {FBW_FACT_NVML_ERROR, FBW_FACT_CUDA_ERROR};
    const struct fbw_facts *facts = &context->node->facts;
    struct fbw_candidate *candidate = NULL;
    for (size_t i = 0; i < FBW_COUNT(errors); i++) {
        double code = fbw_fact(facts, errors[i]);
        if (isnan(code) || code == 0 ||
            (errors[i] == FBW_FACT_CUDA_ERROR && code == CUDA_SYSTEM_NOT_READY))
            continue;
        candidate = candidate ? candidate : fbw_raise(context, NULL, "The driver does not start");
        add_driver_error(candidate, facts, errors[i]);
    }
    if (candidate) {
        fbw_cite_fact(candidate, facts, FBW_FACT_DRIVER_VERSION);
        fbw_cite_text(candidate, "reason", context->node->reason);
    }
}

void fbw_rule_fabric_not_ready(struct fbw_node_context *context)
{
    const struct fbw_facts *facts = &context->node->facts;
    if (fbw_fact(facts, FBW_FACT_CUDA_ERROR) == CUDA_SYSTEM_NOT_READY) {
        fbw_cite_fact(fbw_raise(context, NULL, "The NVSwitch fabric is not ready: CUDA error 802"),
                      facts, FBW_FACT_CUDA_ERROR);
        return;
    }
    for (size_t i = 0; i < context->node->gpu_count; i++) {
        const struct fbw_judged_gpu *card = &context->judged->cards[i];
        if (fbw_same_text(fbw_fact_text(card->facts, FBW_FACT_FABRIC), "not_ready"))
            fbw_cite_fact(fbw_raise(context, card, "The GPU has not joined the NVSwitch fabric"),
                          card->facts, FBW_FACT_FABRIC);
    }
}

void fbw_rule_gpu_busy(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    static const struct {
        enum fbw_fact fact;
        const char *unit;
    } signs[] = {{FBW_FACT_BUSY_PROCESSES, " compute process(es)"},
                 {FBW_FACT_BUSY_UTIL_PERCENT, "% utilisation"},
                 {FBW_FACT_BUSY_MEMORY_MIB, " MiB in use"}};
    if (!card->busy)
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "Something else was using the GPU");
    const char *separator = ":";
    for (size_t i = 0; i < FBW_COUNT(signs); i++) {
        double value = fbw_fact(card->facts, signs[i].fact);
        fbw_cite_fact(candidate, card->facts, signs[i].fact);
        if (value > 0) {
            fbw_say(candidate, "%s %.0f%s", separator, value, signs[i].unit);
            separator = ",";
        }
    }
}

/* The policy's count is of the whole node. */
static double asked_gpu_count(const struct fbw_node_context *context)
{
    return fbw_is_partial_view(context->node) ? NAN : context->judged->asked.gpus;
}

static double stated_gpu_count(const struct fbw_node_context *context)
{
    double asked = asked_gpu_count(context);
    return isnan(asked) ? fbw_fact(&context->node->facts, FBW_FACT_GPUS_EXPECTED) : asked;
}

void fbw_rule_node_not_measured(struct fbw_node_context *context)
{
    if (context->node->status == FBW_NODE_UNREACHED) {
        struct fbw_candidate *candidate =
            fbw_raise(context, NULL, "The run has no whole record of the node");
        give_node_reason(candidate, context->node);
        candidate->explains = FBW_GPUS_MISSING | FBW_NO_RESULTS;
        candidate->action = "Measure the node again once the run has ended; it is not to blame.";
    } else if (context->node->status == FBW_NODE_OK && context->node->gpu_count == 0 &&
               stated_gpu_count(context) == 0) {
        struct fbw_candidate *candidate =
            fbw_raise(context, NULL, "The node has no GPU, and expects none");
        fbw_cite(candidate, "expected", 0);
        candidate->severity = FBW_NOTE;
        candidate->action = "Leave it out of the run, or ask Slurm for its GPUs.";
    }
}

static bool knows_any_fact(const struct fbw_facts *facts)
{
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        if (facts->known[fact])
            return true;
    return false;
}

void fbw_rule_gpu_not_measured(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_gpu *gpu = card->gpu;
    bool has_evidence = gpu->results.count > 0 ||
                        (context->node->suite == FBW_PASSIVE && knows_any_fact(card->facts));
    if (gpu->status != FBW_STATUS_SKIPPED && (gpu->status != FBW_STATUS_OK || has_evidence))
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "The GPU %s",
                  gpu->status == FBW_STATUS_OK ? "gave no result" : "was skipped");
    give_gpu_reason(candidate, gpu);
    candidate->symptom = FBW_NO_RESULTS;
}

static void raise_missing(struct fbw_node_context *context, double expected, const char *basis,
                          const char *phrase)
{
    const struct fbw_node *node = context->node;
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "The node lists %zu of the %g GPUs that %s", node->gpu_count,
                  expected, phrase);
    double on_bus = fbw_fact(&node->facts, FBW_FACT_GPUS_ON_BUS);
    if (!isnan(on_bus))
        fbw_say(candidate, "; the PCI bus shows %g", on_bus);
    fbw_cite(candidate, "gpus", (double)node->gpu_count);
    fbw_cite(candidate, "expected", expected);
    fbw_cite_text(candidate, "compared_with", basis);
    fbw_cite(candidate, "gpus_on_bus", on_bus);
}

/* It stands in for a record that could not be read, and says nothing of the node. */
static bool is_placeholder(const struct fbw_judged_node *judged)
{
    return judged->member->unreadable && judged->node->gpu_count == 0 &&
           !judged->node->facts.known[FBW_FACT_GPUS_EXPECTED];
}

void fbw_rule_gpu_missing(struct fbw_node_context *context)
{
    const struct fbw_judged_node *judged = context->judged;
    double listed = (double)context->node->gpu_count;
    double stated = stated_gpu_count(context);
    if (is_placeholder(judged))
        return;
    if (listed < stated && isnan(asked_gpu_count(context)))
        raise_missing(context, stated, "gpus_expected", "this run should see");
    else if (listed < stated)
        raise_missing(context, stated, "policy", "the policy asks for");
    if (!isnan(stated) || (listed > 0 && fbw_is_partial_view(context->node)))
        return;

    struct fbw_peer_counts like = fbw_count_peers(
        fbw_like_group_of(&context->cohorts->groups, judged->like, FBW_BY_GPU_COUNT, 0, 0), listed);
    if (listed < judged->member->past.gpu_count)
        raise_missing(context, judged->member->past.gpu_count, "own_past", "it used to have");
    else if (listed > 0 && fbw_are_most(context, like.above, like.others))
        raise_missing(context, like.typical_above, "like_nodes", "most like nodes have");
    else if (listed == 0)
        fbw_cite(fbw_raise(context, NULL, "The node lists no GPU"), "gpus", 0);
}

void fbw_rule_gpu_failed(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    static const char *const outcomes[FBW_STATUS_COUNT] = {
        [FBW_STATUS_FAILED] = "failed",
        [FBW_STATUS_TIMEOUT] = "timed out",
        [FBW_STATUS_LOST] = "was lost",
    };
    const struct fbw_gpu *gpu = card->gpu;
    if (!outcomes[gpu->status])
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "The GPU %s", outcomes[gpu->status]);
    give_gpu_reason(candidate, gpu);
    if (gpu->status == FBW_STATUS_LOST)
        candidate->symptom = FBW_GPU_LOST;
}

static bool raise_if_stale(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                           time_t when)
{
    double age_s = difftime(context->now, when);
    double limit_s = context->cohorts->policy->max_age_s;
    if (!when)
        return false;
    if (age_s <= limit_s) {
        fbw_expect_change(&context->changes_at, when + (time_t)limit_s + 1);
        return false;
    }
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "The newest measurement is %s old; the policy allows %s",
                  fbw_format_age(age_s).text, fbw_format_age(limit_s).text);
    fbw_json_put(candidate->evidence, "measured_at", fbw_json_time(when));
    fbw_cite(candidate, "max_age_s", limit_s);
    return true;
}

void fbw_rule_stale(struct fbw_node_context *context)
{
    const struct fbw_judged_gpu *cards = context->judged->cards;
    if (isnan(context->cohorts->policy->max_age_s))
        return;
    time_t newest = context->node->gpu_count ? 0 : context->node->measured_at;
    for (size_t i = 0; i < context->node->gpu_count; i++)
        if (cards[i].loaded_at > newest)
            newest = cards[i].loaded_at;
    if (raise_if_stale(context, NULL, newest))
        return;
    for (size_t i = 0; i < context->node->gpu_count; i++)
        raise_if_stale(context, &cards[i], cards[i].loaded_at);
}
