/* Rules on copies between a GPU and its host, and on the host memory behind them. */
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/causes.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/node/guests.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

static const struct fbw_result *result_of(const struct fbw_judged_gpu *card, enum fbw_test test)
{
    return fbw_results_find(&card->gpu->results, test);
}

/* A guest is rarely told its GPUs' sockets. Two-socket servers give each half of the GPUs one. */
static double socket_of(const struct fbw_judged_node *judged, const struct fbw_judged_gpu *card)
{
    if (card->facts->known[FBW_FACT_NUMA_NODE] ||
        fbw_fact(&judged->node->facts, FBW_FACT_VIRTUALIZED) != 1)
        return fbw_fact(card->facts, FBW_FACT_NUMA_NODE);
    return 2 * (size_t)(card - judged->cards) >= judged->node->gpu_count;
}

/* Whether the card is only as slow as its whole socket, another socket of the node is faster, and
 * no like node shows that this socket can do better. */
static bool is_on_slower_socket(const struct fbw_node_context *context,
                                const struct fbw_judged_gpu *card, const struct fbw_result *result,
                                double expected)
{
    const struct fbw_judged_node *judged = context->judged;
    double loss_percent = context->thresholds->host_loss_percent;
    double socket = socket_of(judged, card);
    double fastest_here = result->median, fastest_elsewhere = 0;
    if (isnan(socket) || fbw_slot_is_known(context->cohorts, card->linked_slot, result))
        return false;
    FBW_EACH (other, judged->cards, judged->node->gpu_count) {
        double *fastest = socket_of(judged, other) == socket ? &fastest_here : &fastest_elsewhere;
        if (other->is_usable && other->linked == card->linked)
            *fastest = fmax(*fastest, fbw_figure(&other->gpu->results, result->test));
    }
    if (card->linked_slot)
        fastest_here = fmax(
            fastest_here,
            fbw_result_series(&context->cohorts->groups, card->linked_slot, result)->spread.max);
    return fbw_under_by(fastest_here, fmin(expected, fastest_elsewhere), loss_percent / 2) &&
           !fbw_under_by(result->median, fastest_here, loss_percent);
}

static struct fbw_target against_peers(const struct fbw_node_context *context,
                                       const struct fbw_judged_gpu *card,
                                       const struct fbw_result *result, double measured)
{
    struct fbw_target target =
        fbw_outlier_for_slot(context->cohorts, card->linked, card->linked_slot, result, measured);
    if (isnan(target.expected))
        return FBW_NO_TARGET;
    if (fbw_is_usual_for_guest(context, card, measured) &&
        !fbw_guests_are_steady(context, card, result, target))
        return FBW_NO_TARGET;
    target.note_only = is_on_slower_socket(context, card, result, target.expected);
    target.disturbed = !fbw_was_alone(context->judged, result);
    return target;
}

/* Behind a hidden path there may be a slower hop, or other people's traffic. */
static struct fbw_target against_link(const struct fbw_node_context *context,
                                      const struct fbw_judged_gpu *card, double measured)
{
    struct fbw_ceiling ceiling = fbw_link_ceiling(context, card);
    if (!fbw_under_share(measured, ceiling.floor_rate, 100))
        return FBW_NO_TARGET;
    ceiling.target.note_only = fbw_path_is_hidden(card->facts) &&
                               !fbw_under_share(measured, fbw_host_link_rate(card->facts),
                                                context->thresholds->hidden_floor_percent);
    return ceiling.target;
}

static struct fbw_slowness host_slowness(const struct fbw_node_context *context,
                                         const struct fbw_judged_gpu *card)
{
    struct fbw_slowness slowness = {0};
    FBW_EACH (result, card->gpu->results.items, card->gpu->results.count) {
        if (fbw_tests[result->test].family != FBW_FAMILY_HOST)
            continue;
        double measured = fbw_reading(context, result);
        fbw_falls_short(context, &slowness, result, measured,
                        against_peers(context, card, result, measured));
        fbw_falls_short(context, &slowness, result, measured,
                        against_link(context, card, measured));
    }
    return slowness;
}

static bool raise_if_far_memory_wins(struct fbw_node_context *context,
                                     const struct fbw_judged_gpu *card)
{
    const struct fbw_result *near = result_of(card, FBW_HOST_H2D);
    const struct fbw_result *far = result_of(card, FBW_HOST_H2D_REMOTE);
    if (!near || !far)
        return false;
    double near_rate = fbw_reading(context, near);
    double far_rate = far->median;
    if (!fbw_far_memory_wins(context->cohorts->policy, near_rate, far_rate))
        return false;
    struct fbw_candidate *candidate =
        fbw_raise(context, card,
                  "Uploads run at %.1f GB/s from the GPU's own NUMA node, and %.1f from another",
                  near_rate, far_rate);
    candidate->share = near_rate / far_rate;
    candidate->retest.has[FBW_HOST_H2D] = isnan(fbw_detail_of(near).first);
    fbw_cite_result(candidate, far);
    fbw_cite(candidate, fbw_tests[near->test].name, near_rate);
    fbw_cite(candidate, fbw_tests[far->test].name, far_rate);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NUMA_NODE);
    return true;
}

void fbw_rule_numa_misplaced(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (raise_if_far_memory_wins(context, card) || fbw_fact(card->facts, FBW_FACT_NUMA_LOCAL) != 0)
        return;
    struct fbw_slowness slowness = host_slowness(context, card);
    if (!slowness.worst ||
        (slowness.severity == FBW_NOTE && slowness.target.basis == FBW_LINK_RATE))
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "Host buffers lay on the wrong NUMA node");
    fbw_describe_slowness(candidate, &slowness);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NUMA_LOCAL);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_NUMA_NODE);
}

void fbw_rule_host_memory_slow(struct fbw_node_context *context)
{
    struct fbw_slowness slowness = {0};
    FBW_EACH (result, context->node->results.items, context->node->results.count) {
        double measured = fbw_reading(context, result);
        if (fbw_tests[result->test].family == FBW_FAMILY_HOST_MEMORY &&
            fbw_was_alone(context->judged, result))
            fbw_falls_short(context, &slowness, result, measured,
                            fbw_outlier(context->cohorts, context->judged->like, result, measured));
    }
    if (slowness.worst)
        fbw_describe_slowness(fbw_raise(context, NULL, "The host's memory is slow"), &slowness);
}

void fbw_rule_host_link_slow(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    static const enum fbw_test evidence[] = {FBW_HOST_DUPLEX_H2D,     FBW_HOST_DUPLEX_D2H,
                                             FBW_HOST_H2D_CONCURRENT, FBW_HOST_D2H_CONCURRENT,
                                             FBW_HOST_H2D_PAGEABLE,   FBW_HOST_D2H_PAGEABLE};
    struct fbw_slowness slowness = host_slowness(context, card);
    if (!slowness.worst)
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "The host link is slow");
    fbw_grade_slowness(candidate, &slowness);
    for (size_t i = 0; i < FBW_COUNT(evidence); i++)
        fbw_cite_figure(candidate, &card->gpu->results, evidence[i]);
    fbw_cite_aer_counts(candidate, card->facts);
    if (slowness.severity == FBW_NOTE)
        candidate->action =
            "Nothing, if the host is shared or built that way; a floor in the policy "
            "says what you need.";
    else if (fbw_fact(&context->node->facts, FBW_FACT_VIRTUALIZED) == 1)
        candidate->action = "Measure again later, since other guests share the host's links; if it "
                            "stays slow, ask for another host.";
    else if (card->c2c)
        candidate->action =
            "Check the C2C links with nvidia-smi c2c -s, and power-cycle the node; if "
            "it stays slow, return the module.";
}

static void blame_environment(struct fbw_candidate *candidate, const struct fbw_facts *facts)
{
    const json_t *environment = fbw_fact_json(facts, FBW_FACT_ENVIRONMENT);
    const char *blocking = json_string_value(json_object_get(environment, "CUDA_LAUNCH_BLOCKING"));
    if (json_object_size(environment))
        fbw_cite_fact(candidate, facts, FBW_FACT_ENVIRONMENT);
    if (blocking && *blocking && strcmp(blocking, "0") != 0) {
        fbw_say(candidate, "; CUDA_LAUNCH_BLOCKING=%.20s is set", blocking);
        candidate->action =
            "Unset CUDA_LAUNCH_BLOCKING: look in modules, profiles and task prologs.";
    }
}

void fbw_rule_overlap_lost(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_result *result = result_of(card, FBW_OVERLAP_EFFICIENCY);
    double percent = fbw_reading(context, result);
    double floor_percent = context->thresholds->overlap_floor_percent;
    if (!result || !(percent < floor_percent))
        return;
    struct fbw_candidate *candidate = fbw_raise(
        context, card, "Copies and kernels overlap with %.1f%% efficiency, under the floor of %g%%",
        percent, floor_percent);
    candidate->share = percent / floor_percent;
    candidate->retest.has[result->test] = isnan(fbw_detail_of(result).first);
    fbw_cite_result(candidate, result);
    fbw_cite(candidate, "measured", percent);
    fbw_cite(candidate, "expected", floor_percent);
    blame_environment(candidate, &context->node->facts);
}
