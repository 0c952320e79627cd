#include "coordinator/judge/findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/judge/rules.h"

/* Candidates that become one finding, the worst first. */
struct batch {
    const struct fbw_candidate *const *candidates;
    size_t count;
};

/* A rule's notes, such as a VBIOS difference, stay notes when its warnings are regraded. */
enum fbw_verdict fbw_regraded(const struct fbw_policy *policy, enum fbw_code code,
                              enum fbw_verdict severity)
{
    const struct fbw_override *override = &policy->severities[code];
    return override->set && (severity != FBW_NOTE || fbw_rules[code].severity == FBW_NOTE)
               ? override->severity
               : severity;
}

const struct fbw_waiver *fbw_waiver_in_force(const struct fbw_waiver *waiver, time_t now,
                                             time_t *changes_at, json_t *evidence)
{
    if (!waiver)
        return NULL;
    if (waiver->expires < now) {
        fbw_json_put(evidence, "waiver_expired", fbw_json_time(waiver->expires));
        return NULL;
    }
    fbw_expect_change(changes_at, waiver->expires + 1);
    return waiver;
}

static void waive(struct fbw_node_context *context, struct fbw_candidate *candidate)
{
    const struct fbw_waiver *waiver = NULL;
    for (size_t i = 0; i == 0 || i < candidate->gpu_count; i++) {
        const struct fbw_gpu *gpu = candidate->gpu_count && !candidate->spared[i]
                                        ? fbw_node_gpu(context->node, candidate->gpus[i])
                                        : NULL;
        const struct fbw_waiver *found = fbw_policy_waiver(
            context->cohorts->policy,
            (struct fbw_waivable){context->node->host, .uuid = gpu ? gpu->uuid : NULL,
                                  .port = candidate->port},
            candidate->code);
        if (found && (!waiver || found->expires > waiver->expires))
            waiver = found;
    }
    candidate->waiver =
        fbw_waiver_in_force(waiver, context->now, &context->changes_at, candidate->evidence);
}

static const struct fbw_resolution *resolution_of(const struct fbw_node_context *context,
                                                  const struct fbw_candidate *candidate)
{
    const struct fbw_member *member = context->judged->member;
    FBW_EACH (resolution, member->resolutions, member->resolution_count) {
        if (resolution->code != candidate->code || resolution->raised_again)
            continue;
        if (candidate->port &&
            fbw_subject_is(&resolution->subject,
                           fbw_subject_of_port(context->node->host, candidate->port)))
            return resolution;
        for (size_t i = 0; i == 0 || i < candidate->gpu_count; i++)
            if (fbw_resolution_covers(
                    resolution, context->node,
                    candidate->gpu_count ? fbw_node_gpu(context->node, candidate->gpus[i]) : NULL))
                return resolution;
    }
    return NULL;
}

static int compare_batches(const struct fbw_candidate *a, const struct fbw_candidate *b)
{
    if (a->code != b->code)
        return (int)a->code - (int)b->code;
    if (a->waiver != b->waiver)
        return !a->waiver ? -1 : !b->waiver ? 1 : a->waiver < b->waiver ? -1 : 1;
    if (a->severity != b->severity)
        return (int)b->severity - (int)a->severity;
    if (a->kind != b->kind)
        return (int)b->kind - (int)a->kind;
    if (!a->port != !b->port)
        return a->port ? 1 : -1;
    return (a->gpu_count > 0) - (b->gpu_count > 0);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct fbw_candidate *a = *(const struct fbw_candidate *const *)left;
    const struct fbw_candidate *b = *(const struct fbw_candidate *const *)right;
    double share_a = fmin(a->share, INFINITY), share_b = fmin(b->share, INFINITY);
    int order = compare_batches(a, b);
    if (order == 0)
        order = (share_a > share_b) - (share_a < share_b);
    return order ? order : (a > b) - (a < b);
}

static bool is_named(const struct fbw_report *report, size_t from, enum fbw_code code, int index)
{
    for (size_t i = from; i < report->finding_count; i++)
        if (report->findings[i].code == code && fbw_finding_names_gpu(&report->findings[i], index))
            return true;
    return false;
}

/* A GPU is named once for a code, in the worst finding. The node's findings start at `from`. */
static void name_gpus(struct fbw_finding *finding, struct batch batch,
                      const struct fbw_report *report, size_t from)
{
    json_t *by_gpu = json_object();
    for (size_t i = 0; i < batch.count; i++) {
        const struct fbw_candidate *candidate = batch.candidates[i];
        for (size_t end = 0; end < candidate->gpu_count; end++) {
            int index = candidate->gpus[end];
            if (candidate->spared[end] || fbw_finding_names_gpu(finding, index) ||
                is_named(report, from, candidate->code, index))
                continue;
            fbw_finding_add_gpu(finding, index);
            char key[16];
            snprintf(key, sizeof key, "%d", index);
            if (candidate->gpu_count == 1)
                json_object_set(by_gpu, key, candidate->evidence);
        }
    }
    if (json_object_size(by_gpu) > 1)
        json_object_set(finding->evidence, "by_gpu", by_gpu);
    json_decref(by_gpu);
}

static int compare_port_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void name_ports(struct fbw_finding *finding, struct batch batch)
{
    json_t *by_port = json_object();
    FBW_EACH (candidate, batch.candidates, batch.count) {
        if (!(*candidate)->port || fbw_finding_names_port(finding, (*candidate)->port))
            continue;
        fbw_strings_add(&finding->ports, (*candidate)->port);
        json_object_set(by_port, (*candidate)->port, (*candidate)->evidence);
    }
    fbw_sort(finding->ports.items, finding->ports.count, sizeof(char *), compare_port_names);
    if (json_object_size(by_port) > 1)
        json_object_set(finding->evidence, "by_port", by_port);
    json_decref(by_port);
}

static void name_subjects(struct fbw_finding *finding)
{
    const struct fbw_node *node = finding->node;
    FBW_EACH (index, finding->gpus, finding->gpu_count) {
        const struct fbw_gpu unlisted = {.index = *index}, *gpu = fbw_node_gpu(node, *index);
        *FBW_APPEND(finding->subjects, finding->subject_count) =
            fbw_subject_of_gpu(node->host, gpu ? gpu : &unlisted);
    }
    FBW_EACH (name, finding->ports.items, finding->ports.count)
        *FBW_APPEND(finding->subjects, finding->subject_count) =
            fbw_subject_of_port(node->host, *name);
    if (finding->subject_count == 0)
        *FBW_APPEND(finding->subjects, finding->subject_count) = fbw_subject_of_node(node->host);
}

static json_t *gpus_of(const struct fbw_candidate *candidate)
{
    json_t *gpus = json_array();
    for (size_t i = 0; i < candidate->gpu_count; i++)
        json_array_append_new(gpus, json_integer(candidate->gpus[i]));
    return gpus;
}

static void append_to(json_t *evidence, const char *key, json_t *item)
{
    if (!json_object_get(evidence, key))
        json_object_set_new(evidence, key, json_array());
    json_array_append_new(json_object_get(evidence, key), item);
}

static bool have_one_subject(const struct fbw_candidate *a, const struct fbw_candidate *b)
{
    return a->gpus[0] == b->gpus[0] && a->gpus[1] == b->gpus[1] && fbw_same_text(a->port, b->port);
}

/* The worst candidate's sentence, saying whose it is unless it fits them all. */
static char *summary_of(struct batch batch)
{
    const struct fbw_candidate *worst = batch.candidates[0];
    bool fits_all = true;
    for (size_t i = 1; i < batch.count; i++)
        fits_all &= have_one_subject(batch.candidates[i], worst) ||
                    strcmp(batch.candidates[i]->summary, worst->summary) == 0;
    if (fits_all)
        return fbw_strdup(worst->summary);
    if (worst->port)
        return fbw_format("%s (for %.80s)", worst->summary, worst->port);
    if (worst->gpu_count == 2)
        return fbw_format("%s (and other pairs)", worst->summary);
    return fbw_format("%s (%s GPU %d)", worst->summary,
                      worst->share < batch.candidates[batch.count - 1]->share ? "the worst is"
                                                                              : "for",
                      worst->gpus[0]);
}

/* If a cause that rests on a rate recovers, its symptoms need their second reading too. */
static void add_candidate(struct fbw_finding *finding, const struct fbw_candidate *candidate,
                          struct fbw_test_set *retest)
{
    if (candidate->cause)
        append_to(finding->evidence, "explains",
                  json_pack("{sssoso}", "code", fbw_code_names[candidate->code], "gpus",
                            gpus_of(candidate), "summary", fbw_json_text(candidate->summary)));
    else if (candidate->gpu_count == 2)
        append_to(finding->evidence, "pairs", gpus_of(candidate));
    finding->loss_percent = fmax(finding->loss_percent, 100 * (1 - candidate->share));
    if (!candidate->cause && candidate->measured_at > finding->measured_at)
        finding->measured_at = candidate->measured_at;
    for (enum fbw_test test = 0; fbw_rules[finding->code].on_rates && test < FBW_TEST_COUNT; test++)
        retest->has[test] |= candidate->retest.has[test];
}

static struct fbw_finding finding_of(const struct fbw_node_context *context, struct batch batch)
{
    const struct fbw_candidate *worst = batch.candidates[0];
    struct fbw_finding finding = {
        .code = worst->code,
        .kind = worst->kind,
        .severity = worst->severity,
        .node = context->node,
        .crosses_nodes = worst->crosses_nodes,
        .summary = summary_of(batch),
        .action = fbw_strdup(worst->action),
        .evidence = json_copy(worst->evidence),
        .waiver = worst->waiver ? fbw_strdup(worst->waiver->reason) : NULL,
        .waiver_expires = worst->waiver ? worst->waiver->expires : 0,
    };
    if (finding.kind == FBW_DEGRADED)
        fbw_json_put(finding.evidence, fbw_fact_table[FBW_FACT_CHASSIS_SERIAL].name,
                     fbw_fact_to_json(&context->node->facts, FBW_FACT_CHASSIS_SERIAL));
    struct fbw_test_set retest = {0};
    for (size_t i = 0; i < context->candidate_count; i++) {
        const struct fbw_candidate *candidate = &context->candidates[i];
        const struct fbw_candidate *root = candidate->cause ? candidate->cause : candidate;
        if (!root->resolution && compare_batches(root, worst) == 0)
            add_candidate(&finding, candidate, &retest);
    }
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (retest.has[test] && !finding.waiver)
            fbw_strings_add(&finding.retest, fbw_tests[test].name);
    return finding;
}

static void keep_offer(struct fbw_judged_network *network, struct fbw_retest_offer offer,
                       size_t finding)
{
    offer.finding = finding;
    *FBW_APPEND(network->offers, network->offer_count) = offer;
}

void fbw_add_findings(struct fbw_node_context *context, struct fbw_report *report)
{
    const struct fbw_candidate **standing =
        fbw_alloc(context->candidate_count, sizeof(struct fbw_candidate *));
    size_t count = 0;
    for (size_t i = 0; i < context->candidate_count; i++) {
        context->candidates[i].resolution = resolution_of(context, &context->candidates[i]);
        if (context->candidates[i].cause || context->candidates[i].resolution)
            continue;
        context->candidates[i].severity = fbw_regraded(
            context->cohorts->policy, context->candidates[i].code, context->candidates[i].severity);
        waive(context, &context->candidates[i]);
        standing[count++] = &context->candidates[i];
    }
    fbw_sort(standing, count, sizeof(struct fbw_candidate *), compare_candidates);

    size_t from = report->finding_count;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && compare_batches(standing[first], standing[end]) == 0)
            end++;
        struct batch batch = {standing + first, end - first};
        struct fbw_finding finding = finding_of(context, batch);
        name_gpus(&finding, batch, report, from);
        name_ports(&finding, batch);
        name_subjects(&finding);
        const struct fbw_past *past = &context->judged->member->past;
        fbw_date_finding(past->findings, past->finding_count, &finding);
        if (standing[first]->offer.tests)
            keep_offer(&context->cohorts->network, standing[first]->offer, report->finding_count);
        if (finding.gpu_count > 0 || standing[first]->gpu_count == 0)
            *FBW_APPEND(report->findings, report->finding_count) = finding;
        else
            fbw_finding_clear(&finding);
    }
    free(standing);
}
