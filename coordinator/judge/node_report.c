#include "coordinator/judge/node_report.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/network/network_report.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/rates.h"

/* A finding about the node does not blame its GPUs, but one that it left unmeasured is not ok. */
static bool went_unmeasured(const struct fbw_node_context *context, int index)
{
    FBW_EACH (candidate, context->candidates, context->candidate_count) {
        const struct fbw_candidate *root = candidate->cause ? candidate->cause : candidate;
        if (root->gpu_count > 0)
            continue;
        if (candidate->doubts_gpus
                ? !root->waiver && root->severity != FBW_NOTE
                : candidate->symptom & FBW_NO_EVIDENCE && fbw_candidate_involves(candidate, index))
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
        reported.is_assumed[result->test] = isnan(expected.median);
        if (reported.is_assumed[result->test])
            expected.median = fbw_assumed_figure(context, card, result);
        if (expected.median > 0)
            fbw_results_put(&reported.expected, expected);
    }
    return reported;
}

/* What a finding held the pair against; else the like pairs' median; else what its links carry. */
static float healthy_pair_figure(const struct fbw_node_context *context,
                                 const struct fbw_judged_link *direction, enum fbw_test test,
                                 bool *is_assumed)
{
    const struct fbw_result *result = fbw_results_find(&direction->link->results, test);
    if (!result)
        return NAN;
    double by_finding = 0;
    FBW_EACH (candidate, context->candidates, context->candidate_count)
        if (fbw_candidate_involves(candidate, direction->link->from) &&
            fbw_candidate_involves(candidate, direction->link->to))
            by_finding = fmax(by_finding, candidate->expected.of[test]);
    double expected = by_finding > 0 ? by_finding
                                     : fbw_usual_for_slot(context->cohorts, direction->like,
                                                          direction->like_slot, result);
    *is_assumed = !(expected > 0);
    return (float)(*is_assumed ? fbw_nvlink_ceiling(context, direction->link).target.expected
                               : expected);
}

static struct fbw_link_report report_link(const struct fbw_node_context *context,
                                          const struct fbw_judged_pair *pair,
                                          const struct fbw_judged_link *direction)
{
    struct fbw_link_report reported = {.usable = !pair->implausible &&
                                                 !(pair->cards[0] && pair->cards[0]->busy) &&
                                                 !(pair->cards[1] && pair->cards[1]->busy)};
    reported.expected_write =
        healthy_pair_figure(context, direction, FBW_PEER_WRITE, &reported.write_is_assumed);
    reported.expected_read =
        healthy_pair_figure(context, direction, FBW_PEER_READ, &reported.read_is_assumed);
    return reported;
}

static void report_own_figures(const struct fbw_node_context *context,
                               struct fbw_node_report *reported)
{
    const struct fbw_node *node = context->node;
    reported->links = fbw_alloc(node->link_count, sizeof *reported->links);
    FBW_EACH (pair, context->judged->pairs, context->judged->pair_count)
        FBW_EACH (direction, pair->directions, pair->direction_count)
            reported->links[direction->link - node->links] = report_link(context, pair, direction);
    FBW_EACH (result, node->results.items, node->results.count) {
        struct fbw_result expected = fbw_result_unknown(result->test);
        expected.median = fbw_peer_median(context->cohorts,
                                          fbw_node_cohort(context->judged, result->test), result);
        if (result->test == FBW_NCCL_FLEET && context->judged->groups)
            expected.median = context->judged->groups->blame.reference.send;
        if (expected.median > 0)
            fbw_results_put(&reported->expected, expected);
    }
}

void fbw_report_add_node(const struct fbw_node_context *context, size_t from,
                         struct fbw_report *report)
{
    const struct fbw_node *node = context->node;
    struct fbw_node_report *reported = FBW_APPEND(report->nodes, report->node_count);
    reported->member = context->judged->member;
    reported->verdict = node->gpu_count ? FBW_OK : FBW_UNKNOWN;
    reported->gpus = fbw_alloc(node->gpu_count, sizeof *reported->gpus);
    report_own_figures(context, reported);
    fbw_report_ports(context, from, reported, report);
    for (size_t f = from; f < report->finding_count; f++) {
        fbw_worsen(&reported->verdict, fbw_finding_weight(&report->findings[f]));
        fbw_worsen(&report->verdict, fbw_finding_weight(&report->findings[f]));
    }
    for (size_t i = 0; i < node->gpu_count; i++) {
        struct fbw_gpu_report *gpu = &reported->gpus[i];
        *gpu = report_gpu(context, &context->judged->cards[i], report);
        for (size_t f = from; f < report->finding_count; f++)
            if (fbw_finding_names_gpu(&report->findings[f], gpu->gpu->index))
                fbw_worsen(&gpu->verdict, fbw_finding_weight(&report->findings[f]));
        if (fbw_awaits_measurement(context, gpu->gpu->index)) {
            fbw_worsen(&gpu->verdict, FBW_UNKNOWN);
            fbw_worsen(&report->verdict, FBW_UNKNOWN);
        }
        fbw_worsen(&reported->verdict, gpu->verdict);
        report->gpus_by_verdict[gpu->verdict]++;
    }
    report->gpu_count += node->gpu_count;
    report->simulated |= node->source == FBW_SIMULATED;
    if (node->measured_at && (!report->oldest_at || node->measured_at < report->oldest_at))
        report->oldest_at = node->measured_at;
    if (node->measured_at > report->newest_at)
        report->newest_at = node->measured_at;
}
