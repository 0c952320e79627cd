/* The course of a judgement: the fleet's cohorts, each node's rules, and then the verdicts. */
#include "coordinator/judge/judge.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/judge/cohort_report.h"
#include "coordinator/judge/explain.h"
#include "coordinator/judge/findings.h"
#include "coordinator/judge/limits.h"
#include "coordinator/judge/network/fabric.h"
#include "coordinator/judge/network/network_limits.h"
#include "coordinator/judge/network/network_report.h"
#include "coordinator/judge/network/rail_cohorts.h"
#include "coordinator/judge/network/retest_offers.h"
#include "coordinator/judge/node_report.h"
#include "coordinator/judge/past_passes.h"
#include "coordinator/judge/recovered.h"
#include "coordinator/judge/rules.h"
#include "coordinator/model/pass_findings.h"

static void judge_node(struct fbw_cohorts *cohorts, struct fbw_judged_node *judged,
                       struct fbw_limits *limits, struct fbw_report *report)
{
    struct fbw_node_context context = {
        .cohorts = cohorts,
        .thresholds = &cohorts->policy->thresholds,
        .judged = judged,
        .node = judged->node,
        .is_view = report->fleet->is_view,
        .now = report->fleet->now,
    };
    size_t from = report->finding_count;
    for (enum fbw_code code = 0; code < FBW_CODE_COUNT; code++)
        fbw_apply_rule(&context, code);
    fbw_raise_recovered(&context);
    fbw_raise_past_passes(&context);
    fbw_explain(&context);
    fbw_note_network_causes(&context, judged);
    fbw_add_findings(&context, report);
    fbw_add_cleared(&context, report);
    fbw_limits_count(&context, limits);
    fbw_report_add_node(&context, from, report);
    fbw_expect_change(&report->changes_at, context.changes_at);
    fbw_node_context_clear(&context);
}

static int first_gpu(const struct fbw_finding *finding)
{
    return finding->gpu_count ? finding->gpus[0] : -1;
}

static const char *first_of(const struct fbw_strings *names)
{
    return names->count ? names->items[0] : NULL;
}

/* Of findings that blame no node. */
static int compare_places(const struct fbw_finding *a, const struct fbw_finding *b)
{
    for (size_t i = 0; i < a->hosts.count && i < b->hosts.count; i++)
        if (!fbw_same_text(a->hosts.items[i], b->hosts.items[i]))
            return fbw_compare_hosts(a->hosts.items[i], b->hosts.items[i]);
    return fbw_compare_text(a->summary, b->summary);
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
    if (!a->node)
        return compare_places(a, b);
    if (a->node != b->node)
        return fbw_compare_hosts(a->node->host, b->node->host);
    if (a->ports.count > 0 || b->ports.count > 0)
        return fbw_compare_text(first_of(&a->ports), first_of(&b->ports));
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
    fbw_sort(report->network.findings, report->network.finding_count, sizeof *report->findings,
             compare_findings);
    fbw_sort(report->cleared, report->cleared_count, sizeof *report->cleared, compare_findings);
    for (size_t i = 0; i < report->finding_count; i++) {
        struct fbw_node_report *node = node_of(report, &report->findings[i]);
        *FBW_APPEND(node->findings, node->finding_count) = &report->findings[i];
    }
}

/* Every record can be whole when a run is cut short between its nodes and its network. */
static bool was_cut_short(const struct fbw_fleet *fleet)
{
    return fleet->run && fleet->run->state == FBW_RUN_INCOMPLETE;
}

void fbw_judge(const struct fbw_fleet *fleet, const struct fbw_policy *policy,
               struct fbw_report *report)
{
    *report = (struct fbw_report){.fleet = fleet};
    struct fbw_cohorts cohorts;
    struct fbw_limits limits = {0};
    fbw_cohorts_build(&cohorts, fleet, policy);
    fbw_add_rails(&cohorts);
    fbw_like_groups_close(&cohorts.groups);
    report->policy_path = cohorts.policy->path;
    report->policy_checksum = cohorts.policy->checksum;
    report->max_age_s = cohorts.policy->max_age_s;
    fbw_report_cohorts(&cohorts, report);
    fbw_report_rails(&cohorts, report);
    for (size_t i = 0; i < cohorts.node_count; i++)
        if (!cohorts.nodes[i].member->peer_only)
            judge_node(&cohorts, &cohorts.nodes[i], &limits, report);
    fbw_make_retest_offers(&cohorts, report);
    fbw_judge_fabric(&cohorts, report);
    FBW_EACH (finding, report->network.findings, report->network.finding_count)
        fbw_date_finding(fleet->network_findings, fleet->network_finding_count, finding);
    order_findings(report);
    fbw_cite_passes(report);
    fbw_report_switches(&cohorts, report);
    fbw_limits_state(&limits, report);
    fbw_state_network_limits(&cohorts, report);
    fbw_judged_network_clear(&cohorts.network);
    fbw_cohorts_clear(&cohorts);

    report->simulated |= fleet->run && fleet->run->simulated;
    if (report->gpus_by_verdict[FBW_UNKNOWN] == report->gpu_count || was_cut_short(fleet))
        fbw_worsen(&report->verdict, FBW_UNKNOWN);
}
