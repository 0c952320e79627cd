/* Whether a finding is new, still there or cleared, going by the findings that stood before. */
#include "common/memory.h"
#include "coordinator/judge/findings.h"
#include "coordinator/judge/rules.h"

static bool continues(const struct fbw_finding *finding, const struct fbw_past_finding *past)
{
    if (past->code != finding->code)
        return false;
    const struct fbw_gpu *gpu = fbw_node_gpu_by_uuid(finding->node, past->uuid);
    return past->uuid ? gpu && fbw_finding_names_gpu(finding, gpu->index) : finding->gpu_count == 0;
}

void fbw_date_finding(const struct fbw_node_context *context, struct fbw_finding *finding)
{
    const struct fbw_past *past = &context->judged->member->past;
    finding->state = FBW_NEW;
    finding->since = finding->measured_at;
    for (size_t i = 0; i < past->finding_count && !fbw_rules[finding->code].event; i++) {
        if (!continues(finding, &past->findings[i]))
            continue;
        if (finding->state == FBW_NEW || past->findings[i].since < finding->since)
            finding->since = past->findings[i].since;
        finding->state = FBW_STILL_THERE;
    }
}

/* A card's finding also ends when the card is gone and the node lacks none: it was replaced. */
static bool is_cleared(const struct fbw_node_context *context, const struct fbw_past_finding *past,
                       const struct fbw_gpu *gpu)
{
    const struct fbw_node *node = context->node;
    if (fbw_rules[past->code].event || node->status != FBW_NODE_OK || node->gpu_count == 0 ||
        fbw_find_candidate(context, past->code, -1))
        return false;
    if (!gpu)
        return !past->uuid || (fbw_gpus_withheld(node) == 0 &&
                               !fbw_find_candidate(context, FBW_CODE_GPU_MISSING, -1));
    return !fbw_find_candidate(context, past->code, gpu->index);
}

static char *why_cleared(const struct fbw_node_context *context,
                         const struct fbw_past_finding *past, bool replaced)
{
    const struct fbw_member *member = context->judged->member;
    const struct fbw_gpu *gpu = fbw_node_gpu_by_uuid(context->node, past->uuid);
    if (replaced)
        return fbw_format("The card that had it, %.60s, is gone", past->uuid);
    FBW_EACH (resolution, member->resolutions, member->resolution_count)
        if (resolution->code == past->code && resolution->at >= past->since &&
            !resolution->raised_again && fbw_resolution_covers(resolution, context->node, gpu))
            return fbw_format("Resolved by %.60s: %.400s",
                              resolution->by ? resolution->by : "an operator",
                              resolution->reason ? resolution->reason : "no reason was given");
    return fbw_strdup("The newest measurement no longer shows it");
}

static struct fbw_finding cleared_finding(const struct fbw_node_context *context,
                                          const struct fbw_past_finding *past, bool replaced)
{
    struct fbw_finding finding = {
        .code = past->code,
        .kind = fbw_rules[past->code].kind,
        .severity = fbw_rules[past->code].severity,
        .node = context->node,
        .summary = why_cleared(context, past, replaced),
        .action = fbw_strdup("Nothing; resume the node if it was drained for this."),
        .evidence = json_object(),
        .state = FBW_CLEARED,
        .since = past->since,
        .measured_at = fbw_visited_at(context),
    };
    fbw_json_put(finding.evidence, "uuid", fbw_json_text(replaced ? past->uuid : NULL));
    return finding;
}

/* The node's cleared finding of that code about GPUs, or NULL. */
static struct fbw_finding *cleared_on_gpus(struct fbw_report *report, size_t from,
                                           enum fbw_code code)
{
    for (size_t i = from; i < report->cleared_count; i++)
        if (report->cleared[i].code == code && report->cleared[i].gpu_count > 0)
            return &report->cleared[i];
    return NULL;
}

void fbw_add_cleared(const struct fbw_node_context *context, struct fbw_report *report)
{
    const struct fbw_past *past = &context->judged->member->past;
    size_t from = report->cleared_count;
    for (size_t i = 0; i < past->finding_count; i++) {
        const struct fbw_past_finding *was = &past->findings[i];
        const struct fbw_gpu *gpu = fbw_node_gpu_by_uuid(context->node, was->uuid);
        if (!is_cleared(context, was, gpu))
            continue;
        struct fbw_finding *finding = gpu ? cleared_on_gpus(report, from, was->code) : NULL;
        if (!finding) {
            finding = FBW_APPEND(report->cleared, report->cleared_count);
            *finding = cleared_finding(context, was, was->uuid && !gpu);
        }
        if (gpu)
            fbw_finding_add_gpu(finding, gpu->index);
        if (was->since < finding->since)
            finding->since = was->since;
    }
}
