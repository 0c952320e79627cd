/* Rules on whether a node and its GPUs are there, and answer. */
#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/rules.h"

enum { SLOTS_SAID_MAX = 2 }; /* In the sentence; the evidence has them all. */

void fbw_rule_node_silent(struct fbw_node_context *context)
{
    const struct fbw_node *node = context->node;
    if (node->status == FBW_NODE_SILENT || node->status == FBW_NODE_PARTIAL)
        fbw_say_reason(
            fbw_raise(context, NULL, "The node %s",
                      node->status == FBW_NODE_SILENT ? "did not answer" : "was lost midway"),
            fbw_node_status_names[node->status], node->reason);
}

/* The policy's count is of the whole node, so it does not fit a job that has only part. */
static double asked_gpu_count(const struct fbw_node_context *context)
{
    return fbw_gpus_withheld(context->node) > 0 ? NAN : context->judged->asked.gpus;
}

static double stated_gpu_count(const struct fbw_node_context *context)
{
    double asked = asked_gpu_count(context);
    return isnan(asked) ? fbw_fact(&context->node->facts, FBW_FACT_GPUS_EXPECTED) : asked;
}

/* How many GPUs the bus shows that this run should list; NAN if that is unknown. */
static double count_on_bus(const struct fbw_node *node)
{
    return fbw_fact(&node->facts, FBW_FACT_GPUS_ON_BUS) -
           fmax(fbw_fact(&node->facts, FBW_FACT_GPUS_LEFT_OUT), 0);
}

static bool has_unlisted_card(const struct fbw_node *node)
{
    return (double)node->gpu_count < count_on_bus(node) ||
           json_array_size(fbw_fact_json(&node->facts, FBW_FACT_UNLISTED_SLOTS)) > 0;
}

/* Whether the node has just the GPUs that are expected, and a mask hid some of them from us. */
static bool are_masked(const struct fbw_node_context *context)
{
    const struct fbw_node *node = context->node;
    double on_node = (double)node->gpu_count + fbw_gpus_withheld(node);
    return fbw_gpus_withheld(node) > 0 && on_node == stated_gpu_count(context) &&
           !has_unlisted_card(node) && !(on_node < context->judged->member->past.gpu_count);
}

void fbw_rule_node_not_measured(struct fbw_node_context *context)
{
    const struct fbw_node *node = context->node;
    struct fbw_candidate *candidate;
    if (node->status == FBW_NODE_UNREACHED) {
        candidate = fbw_raise(context, NULL, "The node was not measured in full");
        fbw_say_reason(candidate, fbw_node_status_names[node->status], node->reason);
        candidate->explains = FBW_GPUS_MISSING | FBW_NO_RESULTS | FBW_IN_DOUBT;
        candidate->action = "The node is not to blame. Remove the stated obstacle, if there is "
                            "one, and measure it again once the run has ended.";
    } else if (node->status == FBW_NODE_OK && node->gpu_count == 0 &&
               stated_gpu_count(context) == 0) {
        candidate = fbw_raise(context, NULL, "The node has no GPU, and expects none");
        fbw_cite(candidate, "expected", 0);
        candidate->severity = FBW_NOTE;
        candidate->action = "Leave it out of the run, or ask Slurm for its GPUs.";
    } else if (are_masked(context)) {
        candidate =
            fbw_raise(context, NULL, "%g of the %s expected %s hidden from this run",
                      fbw_gpus_withheld(node), fbw_count(stated_gpu_count(context), "GPU").text,
                      fbw_gpus_withheld(node) == 1 ? "is" : "are");
        fbw_cite_fact(candidate, &node->facts, FBW_FACT_GPUS_LEFT_OUT);
        fbw_cite(candidate, "expected", stated_gpu_count(context));
        candidate->action =
            "Unset CUDA_VISIBLE_DEVICES, or give the job all of the node's GPUs, and "
            "measure again.";
    } else {
        fbw_raise_if_network_was_not_measured(context);
    }
    fbw_raise_if_job_lacks_cuda(context);
}

static bool lists_slot(const struct fbw_node *node, const char *pci_bus_id)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (fbw_same_text(gpu->pci_bus_id, pci_bus_id))
            return true;
    return false;
}

static void name_slot(struct fbw_candidate *candidate, json_t *slots, const char *pci_bus_id,
                      const struct fbw_slot *was)
{
    for (size_t i = 0; i < json_array_size(slots); i++)
        if (fbw_same_text(
                json_string_value(json_object_get(json_array_get(slots, i), "pci_bus_id")),
                pci_bus_id))
            return;
    json_t *slot = json_object();
    fbw_json_put(slot, "pci_bus_id", fbw_json_text(pci_bus_id));
    fbw_json_put(slot, "uuid", fbw_json_text(was ? was->uuid : NULL));
    fbw_json_put(slot, "serial", fbw_json_text(was ? was->serial : NULL));
    fbw_json_put(slot, "seen_at", fbw_json_time(was ? was->seen_at : 0));
    json_array_append_new(slots, slot);
    if (json_array_size(slots) > SLOTS_SAID_MAX)
        return;
    fbw_say(candidate, "; none is listed at %.60s", pci_bus_id);
    if (was && (was->serial || was->uuid))
        fbw_say(candidate, ", which held %.60s", was->serial ? was->serial : was->uuid);
}

/* The store knows which card a slot held. The bus shows a slot whose card the driver did not take.
 */
static void name_slots(const struct fbw_node_context *context, struct fbw_candidate *candidate)
{
    const struct fbw_node *node = context->node;
    const struct fbw_past *past = &context->judged->member->past;
    const json_t *unlisted = fbw_fact_json(&node->facts, FBW_FACT_UNLISTED_SLOTS);
    json_t *slots = json_array();
    FBW_EACH (slot, past->slots, past->slot_count)
        if (slot->pci_bus_id && fbw_gpus_withheld(node) == 0 &&
            !lists_slot(node, slot->pci_bus_id) && !fbw_node_gpu_by_uuid(node, slot->uuid))
            name_slot(candidate, slots, slot->pci_bus_id, slot);
    for (size_t i = 0; i < json_array_size(unlisted) && i < FBW_GPUS_MAX; i++)
        if (json_is_string(json_array_get(unlisted, i)))
            name_slot(candidate, slots, json_string_value(json_array_get(unlisted, i)), NULL);
    if (json_array_size(slots))
        json_object_set(candidate->evidence, "slots", slots);
    json_decref(slots);
}

static void raise_missing(struct fbw_node_context *context, double expected, const char *basis,
                          const char *phrase)
{
    const struct fbw_node *node = context->node;
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "The node lists %zu of the %s that %s", node->gpu_count,
                  fbw_count(expected, "GPU").text, phrase);
    double on_bus = fbw_fact(&node->facts, FBW_FACT_GPUS_ON_BUS);
    if (!isnan(on_bus) && !fbw_same_text(basis, "gpus_on_bus"))
        fbw_say(candidate, "; the PCI bus shows %g", on_bus);
    fbw_cite(candidate, "gpus", (double)node->gpu_count);
    fbw_cite(candidate, "expected", expected);
    fbw_cite_text(candidate, "compared_with", basis);
    fbw_cite(candidate, "gpus_on_bus", on_bus);
    fbw_cite_fact(candidate, &node->facts, FBW_FACT_GPUS_LEFT_OUT);
    name_slots(context, candidate);
    if (has_unlisted_card(node))
        candidate->action =
            "The card is on the bus, and the driver did not take it. Look for "
            "RmInitAdapter or an Xid in the kernel log and power-cycle the node; if "
            "it stays away, replace it.";
    else if (fbw_gpus_withheld(node) > 0)
        candidate->action =
            "Other GPUs are hidden from this run, so first check CUDA_VISIBLE_DEVICES "
            "and the job's allocation against nvidia-smi -L outside the job.";
}

/* It stands in for a record that could not be read, and says nothing of the node. */
static bool is_placeholder(const struct fbw_judged_node *judged)
{
    return judged->member->unreadable && judged->node->gpu_count == 0 &&
           !judged->node->facts.known[FBW_FACT_GPUS_EXPECTED];
}

/* With no count stated, the bus, the node's past and like nodes each show how many there should be.
 */
static void raise_if_fewer_than_seen(struct fbw_node_context *context)
{
    const struct fbw_judged_node *judged = context->judged;
    double listed = (double)context->node->gpu_count;
    double on_bus = count_on_bus(context->node);
    bool is_whole = listed == 0 || fbw_gpus_withheld(context->node) == 0;
    struct fbw_peer_counts like = fbw_count_peers(
        fbw_like_group_of(&context->cohorts->groups, judged->like, FBW_BY_GPU_COUNT, 0, 0), listed);
    if (is_whole && listed < judged->member->past.gpu_count)
        raise_missing(context, judged->member->past.gpu_count, "own_past", "it used to have");
    else if (listed < on_bus)
        raise_missing(context, on_bus, "gpus_on_bus", "the PCI bus shows");
    else if (is_whole && listed > 0 && fbw_are_most(context->thresholds, like.above, like.others))
        raise_missing(context, like.typical_above, "like_nodes", "most like nodes have");
    else if (listed == 0)
        fbw_cite(fbw_raise(context, NULL, "The node lists no GPU"), "gpus", 0);
}

void fbw_rule_gpu_missing(struct fbw_node_context *context)
{
    double listed = (double)context->node->gpu_count;
    double stated = stated_gpu_count(context);
    if (is_placeholder(context->judged) || are_masked(context))
        return;
    if (isnan(stated))
        raise_if_fewer_than_seen(context);
    else if (listed < stated && isnan(asked_gpu_count(context)))
        raise_missing(context, stated, "gpus_expected", "this run should see");
    else if (listed < stated)
        raise_missing(context, stated, "policy", "the policy asks for");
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
    fbw_say_reason(candidate, fbw_status_names[gpu->status], gpu->reason);
    fbw_cite_aer_counts(candidate, card->facts);
    if (gpu->status == FBW_STATUS_LOST)
        candidate->symptom = FBW_GPU_LOST;
}
