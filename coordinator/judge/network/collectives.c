/* Rules on the all-reduces for which one node is to blame: its own, and those of its groups. */
#include <math.h>
#include <stdint.h>

#include "common/memory.h"
#include "coordinator/judge/network/port_evidence.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

static struct fbw_candidate *raise_for_groups(struct fbw_node_context *context, const char *words)
{
    const struct fbw_judged_node *judged = context->judged;
    struct fbw_candidate *candidate = fbw_raise(context, NULL, "%s", words);
    candidate->crosses_nodes = true;
    fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_NCCL_VERSION);
    candidate->offer =
        (struct fbw_retest_offer){"nccl.*", &judged->groups->rail, &judged->groups->blame,
                                  .at = (size_t)(judged->in_groups - judged->groups->blame.ports)};
    return candidate;
}

static bool is_on_slow_leaf(const struct fbw_judged_node *judged)
{
    FBW_EACH (port, judged->ports, judged->node->port_count) {
        const struct fbw_leaves *leaves = &port->rail->blame[FBW_HOST_MEMORY].leaves;
        if (leaves->of_port[port->at] != SIZE_MAX &&
            leaves->items[leaves->of_port[port->at]].is_slow)
            return true;
    }
    return false;
}

static void take_date(struct fbw_candidate *candidate, const struct fbw_node *node,
                      const struct fbw_collective *collective)
{
    candidate->measured_at = collective->measured_at ? collective->measured_at : node->measured_at;
}

void fbw_rule_collective_failed(struct fbw_node_context *context)
{
    const struct fbw_judged_node *judged = context->judged;
    FBW_EACH (own, context->node->collectives, context->node->collective_count) {
        if (own->scope != FBW_SCOPE_NODE || !fbw_collective_has_failed(own))
            continue;
        struct fbw_candidate *candidate =
            fbw_raise(context, NULL, "The all-reduce among the node's GPUs %s",
                      own->status == FBW_STATUS_FAILED ? "failed" : "hung");
        fbw_say_reason(candidate, fbw_status_names[own->status], own->reason);
        fbw_cite_text(candidate, "test", fbw_tests[FBW_NCCL_NODE].name);
        fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_NCCL_VERSION);
        take_date(candidate, context->node, own);
        return;
    }
    if (!judged->in_groups || !judged->in_groups->unreachable || is_on_slow_leaf(judged))
        return;
    struct fbw_candidate *candidate = raise_for_groups(
        context, "All-reduces with this node fail or hang, and its partners pass with others");
    fbw_cite_text(candidate, "test", fbw_tests[FBW_NCCL_FLEET].name);
    fbw_cite_transfers(context->node, candidate, &judged->all_reduces, FBW_HOST_MEMORY);
}

static bool raise_if_slow_within(struct fbw_node_context *context)
{
    const struct fbw_result *result = fbw_results_find(&context->node->results, FBW_NCCL_NODE);
    struct fbw_slowness slowness = {0};
    if (result && fbw_was_alone(context->judged, result))
        fbw_falls_short(
            context, &slowness, result, result->median,
            fbw_outlier(context->cohorts, context->judged->of_same_size, result, result->median));
    if (!slowness.worst)
        return false;
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "The all-reduce among the node's GPUs is slow");
    fbw_describe_slowness(candidate, &slowness);
    fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_NCCL_VERSION);
    return true;
}

void fbw_rule_collective_slow(struct fbw_node_context *context)
{
    const struct fbw_judged_node *judged = context->judged;
    if (raise_if_slow_within(context) || !judged->in_groups || !judged->in_groups->slow[FBW_SEND] ||
        is_on_slow_leaf(judged))
        return;
    struct fbw_result result = fbw_result_unknown(FBW_NCCL_FLEET);
    struct fbw_slowness slowness = {0};
    fbw_falls_short(
        context, &slowness, &result, judged->in_groups->best.send,
        (struct fbw_target){judged->groups->blame.reference.send, .basis = FBW_OTHER_GROUPS});
    struct fbw_candidate *candidate =
        raise_for_groups(context, "All-reduces with this node are slow");
    fbw_describe_slowness(candidate, &slowness);
    fbw_cite_transfers(context->node, candidate, &judged->all_reduces, FBW_HOST_MEMORY);
}

/* Only the node's own all-reduce has a past that is the node's alone. */
void fbw_raise_if_all_reduce_regressed(struct fbw_node_context *context)
{
    const struct fbw_result *result = fbw_results_find(&context->node->results, FBW_NCCL_NODE);
    if (!result || !fbw_was_alone(context->judged, result))
        return;
    const struct fbw_subject_past *past =
        fbw_find_past(context, fbw_subject_of_node(context->node->host));
    struct fbw_slowness slowness = {0};
    fbw_falls_short(context, &slowness, result, result->median,
                    fbw_against_past(context->cohorts, past, result->test, result->median));
    if (!slowness.worst)
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "The all-reduce among the node's GPUs is slower than it was");
    candidate->symptom = FBW_SLOW_ALL_REDUCE;
    fbw_describe_slowness(candidate, &slowness);
    fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_NCCL_VERSION);
}

void fbw_raise_if_sums_are_wrong(struct fbw_node_context *context)
{
    static const char action[] =
        "Drain the node now and distrust its recent jobs. Run the deep suite to find the "
        "part, and end this with fleetbw resolve once it is replaced.";
    const struct fbw_judged_node *judged = context->judged;
    struct fbw_candidate *candidate = NULL;
    FBW_EACH (own, context->node->collectives, context->node->collective_count) {
        if (candidate || own->scope != FBW_SCOPE_NODE || !(own->mismatches > 0))
            continue;
        candidate =
            fbw_raise(context, NULL, "%s came out wrong in %s",
                      fbw_count(own->mismatches, "sum").text, fbw_tests[FBW_NCCL_NODE].name);
        fbw_cite_text(candidate, "test", fbw_tests[FBW_NCCL_NODE].name);
        fbw_cite(candidate, "mismatches", own->mismatches);
        take_date(candidate, context->node, own);
    }
    if (!candidate && judged->in_groups && judged->in_groups->corrupt) {
        candidate = raise_for_groups(context, "All-reduces with this node were wrong");
        fbw_cite_text(candidate, "test", fbw_tests[FBW_NCCL_FLEET].name);
        fbw_say_wrong_transfers(context->node, candidate, &judged->all_reduces, FBW_HOST_MEMORY);
    }
    if (candidate) {
        candidate->action = action;
        candidate->offer.tests = NULL;
        candidate->symptom = FBW_WRONG_SUMS;
    }
}
