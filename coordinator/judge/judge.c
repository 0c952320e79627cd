/* The course of a judgement: a cohorts of the fleet, a context for each node, then the verdicts. */
#include "coordinator/judge/judge.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/judge/cohort_report.h"
#include "coordinator/judge/explain.h"
#include "coordinator/judge/findings.h"
#include "coordinator/judge/limits.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

static void worsen(enum fbw_verdict *verdict, enum fbw_verdict to)
{
    if (to > *verdict)
        *verdict = to;
}

static enum fbw_verdict weight_of(const struct fbw_finding *finding)
{
    return finding->waiver ? FBW_OK : finding->severity;
}

/* A finding about the node does not blame its GPUs, but one that it left unmeasured is not ok. */
static bool went_unmeasured(const struct fbw_node_context *context, int index)
{
    for (size_t i = 0; i < context->candidate_count; i++) {
        const struct fbw_candidate *candidate = &context->candidates[i];
        if (candidate->symptom & (FBW_GPU_LOST | FBW_GPU_FAILS | FBW_NO_RESULTS) &&
            candidate->cause && candidate->cause->gpu_count == 0 &&
            fbw_candidate_involves(candidate, index))
            return true;
    }
    return false;
}

static struct fbw_gpu_report report_gpu(const struct fbw_node_context *context,
                                        const struct fbw_judged_gpu *card,
                                        const struct fbw_report *report)
{
    size_t cohort_number = card->like->cohort_number;
    struct fbw_gpu_report reported = {
        .gpu = card->gpu,
        .verdict = went_unmeasured(context, card->gpu->index) ? FBW_UNKNOWN : FBW_OK,
        .usable = !card->busy && !card->implausible,
        .cohort = cohort_number ? &report->cohorts[cohort_number - 1] : NULL,
    };
    for (size_t i = 0; i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        if (!fbw_tests[result->test].headline)
            continue;
        struct fbw_result expected = fbw_result_unknown(result->test);
        expected.median = fbw_healthy_figure(context, card, result);
        if (expected.median > 0)
            fbw_results_put(&reported.expected, expected);
    }
    return reported;
}

static double like_median(const struct fbw_node_context *context,
                          const struct fbw_like_group *group, const struct fbw_result *result)
{
    const struct fbw_spread *like =
        &fbw_result_series(&context->cohorts->groups, group, result)->spread;
    return (double)like->count >= context->thresholds->outlier_min_figures ? like->median : NAN;
}

/* What a finding held the pair against; else the like pairs' median; else what its links carry. */
static float healthy_pair_figure(const struct fbw_node_context *context,
                                 const struct fbw_judged_link *way, enum fbw_test test)
{
    const struct fbw_result *result = fbw_results_find(&way->link->results, test);
    if (!result)
        return NAN;
    double by_finding = 0;
    FBW_EACH (candidate, context->candidates, context->candidate_count)
        if (fbw_candidate_involves(candidate, way->link->from) &&
            fbw_candidate_involves(candidate, way->link->to))
            by_finding = fmax(by_finding, candidate->expected.of[test]);
    double expected = by_finding > 0 ? by_finding : like_median(context, way->like, result);
    return (float)(expected > 0 ? expected
                                : fbw_nvlink_ceiling(context, way->link).target.expected);
}

static void report_own_figures(const struct fbw_node_context *context,
                               struct fbw_node_report *reported)
{
    const struct fbw_node *node = context->node;
    reported->links = fbw_alloc(node->link_count, sizeof *reported->links);
    FBW_EACH (pair, context->judged->pairs, context->judged->pair_count)
        FBW_EACH (way, pair->ways, pair->way_count)
            reported->links[way->link - node->links] = (struct fbw_link_report){
                .usable = !pair->implausible && !(pair->cards[0] && pair->cards[0]->busy) &&
                          !(pair->cards[1] && pair->cards[1]->busy),
                .expected_write = healthy_pair_figure(context, way, FBW_PEER_WRITE),
                .expected_read = healthy_pair_figure(context, way, FBW_PEER_READ)};
    FBW_EACH (result, node->results.items, node->results.count) {
        struct fbw_result expected = fbw_result_unknown(result->test);
        expected.median = like_median(context, context->judged->like, result);
        if (expected.median > 0)
            fbw_results_put(&reported->expected, expected);
    }
}

/* The node's findings are the last of the report, from `from` on. */
static void report_node(const struct fbw_node_context *context, size_t from,
                        struct fbw_report *report)
{
    const struct fbw_node *node = context->node;
    struct fbw_node_report *reported = FBW_APPEND(report->nodes, report->node_count);
    reported->member = context->judged->member;
    reported->verdict = node->gpu_count ? FBW_OK : FBW_UNKNOWN;
    reported->gpus = fbw_alloc(node->gpu_count, sizeof *reported->gpus);
    report_own_figures(context, reported);
    for (size_t f = from; f < report->finding_count; f++) {
        worsen(&reported->verdict, weight_of(&report->findings[f]));
        worsen(&report->verdict, weight_of(&report->findings[f]));
    }
    for (size_t i = 0; i < node->gpu_count; i++) {
        struct fbw_gpu_report *gpu = &reported->gpus[i];
        *gpu = report_gpu(context, &context->judged->cards[i], report);
        for (size_t f = from; f < report->finding_count; f++)
            if (fbw_finding_names_gpu(&report->findings[f], gpu->gpu->index))
                worsen(&gpu->verdict, weight_of(&report->findings[f]));
        worsen(&reported->verdict, gpu->verdict);
        report->gpus_by_verdict[gpu->verdict]++;
    }
    report->gpu_count += node->gpu_count;
    report->simulated |= node->source == FBW_SIMULATED;
    if (node->measured_at && (!report->oldest_at || node->measured_at < report->oldest_at))
        report->oldest_at = node->measured_at;
    if (node->measured_at > report->newest_at)
        report->newest_at = node->measured_at;
}

static void judge_node(struct fbw_cohorts *cohorts, const struct fbw_judged_node *judged,
                       struct fbw_limits *limits, struct fbw_report *report)
{
    struct fbw_node_context context = {
        .cohorts = cohorts,
        .thresholds = &cohorts->policy->thresholds,
        .judged = judged,
        .node = judged->node,
        .now = report->fleet->now,
    };
    size_t from = report->finding_count;
    for (enum fbw_code code = 0; code < FBW_CODE_COUNT; code++)
        fbw_apply_rule(&context, code);
    fbw_explain(&context);
    fbw_add_findings(&context, report);
    fbw_add_cleared(&context, report);
    fbw_limits_count(&context, limits);
    report_node(&context, from, report);
    fbw_expect_change(&report->changes_at, context.changes_at);
    fbw_node_context_clear(&context);
}

static int first_gpu(const struct fbw_finding *finding)
{
    return finding->gpu_count ? finding->gpus[0] : -1;
}

static int compare_findings(const void *left, const void *right)
{
    const struct fbw_finding *a = left, *b = right;
    if (!a->waiver != !b->waiver)
        return a->waiver ? 1 : -1;
    if (a->severity != b->severity)
        return (int)b->severity - (int)a->severity;
    if (a->code != b->code)
        return (int)a->code - (int)b->code;
    if (!fbw_same_text(a->waiver, b->waiver))
        return fbw_compare_text(a->waiver, b->waiver);
    if (a->node != b->node)
        return fbw_compare_hosts(a->node->host, b->node->host);
    return (first_gpu(a) > first_gpu(b)) - (first_gpu(a) < first_gpu(b));
}

static struct fbw_node_report *node_of(struct fbw_report *report, const struct fbw_finding *finding)
{
    /* A simulated host may share its name with a real one. */
    size_t at = (size_t)(fbw_report_node(report, finding->node->host) - report->nodes);
    while (at > 0 && fbw_same_text(report->nodes[at - 1].member->node->host, finding->node->host))
        at--;
    while (report->nodes[at].member->node != finding->node)
        at++;
    return &report->nodes[at];
}

static void order_findings(struct fbw_report *report)
{
    fbw_sort(report->findings, report->finding_count, sizeof *report->findings, compare_findings);
    fbw_sort(report->cleared, report->cleared_count, sizeof *report->cleared, compare_findings);
    for (size_t i = 0; i < report->finding_count; i++) {
        struct fbw_node_report *node = node_of(report, &report->findings[i]);
        *FBW_APPEND(node->findings, node->finding_count) = &report->findings[i];
    }
}

void fbw_judge(const struct fbw_fleet *fleet, const struct fbw_policy *policy,
               struct fbw_report *report)
{
    *report = (struct fbw_report){.fleet = fleet};
    struct fbw_cohorts cohorts;
    struct fbw_limits limits = {0};
    fbw_cohorts_build(&cohorts, fleet, policy);
    report->policy_path = cohorts.policy->path;
    report->policy_checksum = cohorts.policy->checksum;
    fbw_report_cohorts(&cohorts, report);
    for (size_t i = 0; i < cohorts.node_count; i++)
        if (!cohorts.nodes[i].member->peer_only)
            judge_node(&cohorts, &cohorts.nodes[i], &limits, report);
    fbw_cohorts_clear(&cohorts);

    order_findings(report);
    fbw_limits_state(&limits, report);
    report->simulated |= fleet->run && fleet->run->simulated;
    if (report->gpus_by_verdict[FBW_UNKNOWN] == report->gpu_count)
        worsen(&report->verdict, FBW_UNKNOWN);
}
