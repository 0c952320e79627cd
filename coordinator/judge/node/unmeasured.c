/* Rules on evidence that is lacking: it is unreadable, disturbed, absent or too old. */
#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/plan.h"
#include "coordinator/judge/rules.h"

void fbw_rule_record_unreadable(struct fbw_node_context *context)
{
    const struct fbw_member *member = context->judged->member;
    if (member->unreadable)
        fbw_cite_text(fbw_raise(context, NULL, "A record cannot be used: %s", member->unreadable),
                      "reason", member->unreadable);
    if (member->clash) {
        struct fbw_candidate *candidate = fbw_raise(context, NULL, "%s", member->clash);
        fbw_cite_text(candidate, "clash", member->clash);
        candidate->share = 0; /* Of the two, this sentence is the one to show. */
        candidate->action = "Give each machine a name of its own, or a store of its own.";
    }
}

void fbw_rule_gpu_busy(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    static const struct {
        enum fbw_fact fact;
        const char *unit;
    } signs[] = {{FBW_FACT_BUSY_PROCESSES, " compute process"},
                 {FBW_FACT_BUSY_UTIL_PERCENT, "% utilisation"},
                 {FBW_FACT_BUSY_MEMORY_MIB, " MiB in use"}};
    if (!card->busy)
        return;
    bool joined = fbw_fact(card->facts, FBW_FACT_BUSY_DURING_LOAD) == 1;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "Something else %s",
                  joined ? "began to use the GPU during our load" : "was using the GPU");
    candidate->doubts_gpus = true;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_BUSY_DURING_LOAD);
    const char *separator = ":";
    for (size_t i = 0; i < FBW_COUNT(signs); i++) {
        double value = fbw_fact(card->facts, signs[i].fact);
        fbw_cite_fact(candidate, card->facts, signs[i].fact);
        if (value > 0 && !joined) {
            fbw_say(candidate, "%s %.0f%s%s", separator, value, signs[i].unit,
                    signs[i].fact == FBW_FACT_BUSY_PROCESSES && value > 1 ? "es" : "");
            separator = ",";
        }
    }
}

static bool knows_any_fact(const struct fbw_facts *facts)
{
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        if (facts->known[fact])
            return true;
    return false;
}

static const struct fbw_doubt *doubt_about(const struct fbw_member *member, int index)
{
    FBW_EACH (doubt, member->doubts, member->doubt_count)
        if (doubt->gpu == index)
            return doubt;
    return NULL;
}

/* A passive check and a run with --tests answer only for what they were asked. The fleet view
 * answers for the GPU, so it needs a memory figure that nothing has since put in doubt. */
static void raise_if_unvouched(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_node *node = context->node;
    const struct fbw_doubt *doubt = doubt_about(context->judged->member, card->gpu->index);
    bool needs_figure =
        context->is_view || (node->suite != FBW_PASSIVE && !node->facts.known[FBW_FACT_TESTS]);
    struct fbw_candidate *candidate;
    if (doubt) {
        candidate = fbw_raise(context, card, "Since the GPU was last measured, %s", doubt->cause);
        fbw_cite_text(candidate, "reason", doubt->cause);
        candidate->measured_at = doubt->at ? doubt->at : candidate->measured_at;
    } else if (needs_figure && !fbw_memory_result(card->gpu)) {
        candidate = fbw_raise(context, card, "The GPU has no memory figure");
        fbw_cite_text(candidate, "suite", fbw_suite_names[node->suite]);
    } else {
        return;
    }
    candidate->symptom = FBW_IN_DOUBT;
    candidate->action = "Measure the GPU with the quick suite, or a fuller one.";
}

/* The phases of the tests that the run was asked for, as bits. */
static unsigned phases_asked_for(const struct fbw_node *node)
{
    const json_t *patterns = fbw_fact_json(&node->facts, FBW_FACT_TESTS);
    struct fbw_plan plan = {.suite = node->suite};
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (json_is_string(json_array_get(patterns, i)))
            fbw_strings_add(&plan.tests, json_string_value(json_array_get(patterns, i)));
    unsigned phases = 0;
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        phases |= (unsigned)fbw_plan_selects(&plan, test) << fbw_tests[test].phase;
    fbw_strings_clear(&plan.tests);
    return phases;
}

enum {
    NETWORK_PHASES = 1U << FBW_PHASE_COLLECTIVE | 1U << FBW_PHASE_NETWORK,
    SHARED_PHASES = NETWORK_PHASES | 1U << FBW_PHASE_NODE |
                    1U << FBW_PHASE_PEER, /* No GPU keeps their results. */
};

static bool has_network_evidence(const struct fbw_node *node)
{
    FBW_EACH (port, node->ports, node->port_count)
        if (port->transfer_count > 0)
            return true;
    return node->collective_count > 0;
}

/* A run of the network's tests alone must not pass for having measured nothing. */
void fbw_raise_if_network_was_not_measured(struct fbw_node_context *context)
{
    const struct fbw_node *node = context->node;
    if (context->is_view || !node->facts.known[FBW_FACT_TESTS] || node->status != FBW_NODE_OK ||
        has_network_evidence(node) || phases_asked_for(node) & ~NETWORK_PHASES)
        return;
    const json_t *limits = fbw_fact_json(&node->facts, FBW_FACT_NETWORK_LIMITS);
    const char *reason = json_string_value(json_array_get(limits, 0));
    struct fbw_candidate *candidate = fbw_raise(context, NULL, "No network test ran on the node");
    int length = reason ? (int)strnlen(reason, 400) : 0;
    if (length > 0)
        fbw_say(candidate, ": %.*s", length - (reason[length - 1] == '.'), reason);
    fbw_cite_fact(candidate, &node->facts, FBW_FACT_TESTS);
    fbw_cite_fact(candidate, &node->facts, FBW_FACT_NETWORK_LIMITS);
}

void fbw_rule_gpu_not_measured(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_gpu *gpu = card->gpu;
    bool has_evidence =
        gpu->results.count > 0 ||
        (knows_any_fact(card->facts) && (context->is_view || context->node->suite == FBW_PASSIVE ||
                                         !(phases_asked_for(context->node) & ~SHARED_PHASES)));
    if (gpu->status == FBW_STATUS_OK && has_evidence)
        raise_if_unvouched(context, card);
    if (gpu->status != FBW_STATUS_SKIPPED && (gpu->status != FBW_STATUS_OK || has_evidence))
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "The GPU %s",
                  gpu->status == FBW_STATUS_OK ? "gave no result" : "was skipped");
    fbw_say_reason(candidate, fbw_status_names[gpu->status], gpu->reason);
    candidate->symptom = FBW_NO_RESULTS;
}

/* Other tests do not vouch for a GPU, so they do not renew one that has a memory figure. */
static time_t vouched_at(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_result *result = fbw_memory_result(card->gpu);
    if (!result)
        return card->loaded_at;
    return result->measured_at ? result->measured_at : context->node->measured_at;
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
    candidate->doubts_gpus = true;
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
        if (vouched_at(context, &cards[i]) > newest)
            newest = vouched_at(context, &cards[i]);
    if (raise_if_stale(context, NULL, newest))
        return;
    for (size_t i = 0; i < context->node->gpu_count; i++)
        raise_if_stale(context, &cards[i], vouched_at(context, &cards[i]));
}
