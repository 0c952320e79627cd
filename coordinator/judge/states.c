/* Whether a finding is new, still there or cleared, going by the findings that stood before. */
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/findings.h"
#include "coordinator/judge/rules.h"

static bool continues(const struct fbw_finding *finding, const struct fbw_past_finding *past)
{
    FBW_EACH (subject, finding->subjects, finding->subject_count)
        if (past->code == finding->code && fbw_subject_compare(subject, &past->subject) == 0)
            return true;
    return false;
}

void fbw_date_finding(const struct fbw_past_finding *earlier, size_t count,
                      struct fbw_finding *finding)
{
    finding->state = FBW_NEW;
    finding->since = finding->measured_at;
    FBW_EACH (past, earlier, fbw_rules[finding->code].event ? 0 : count) {
        if (!continues(finding, past))
            continue;
        if (finding->state == FBW_NEW || past->since < finding->since)
            finding->since = past->since;
        finding->state = FBW_STILL_THERE;
    }
}

/* A past finding's subject as the node has it now. */
struct located {
    const struct fbw_past_finding *past;
    const struct fbw_gpu *gpu;
    const struct fbw_port *port;
    bool is_gone; /* It was about a card that the node no longer lists. */
};

static struct located locate(const struct fbw_node *node, const struct fbw_past_finding *past)
{
    struct located found = {.past = past};
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (fbw_subject_is(&past->subject, fbw_subject_of_gpu(node->host, gpu)))
            found.gpu = gpu;
    FBW_EACH (port, node->ports, node->port_count)
        if (fbw_subject_is(&past->subject, fbw_subject_of_port(node->host, port->name)))
            found.port = port;
    found.is_gone = past->subject.kind == FBW_SUBJECT_GPU && !found.gpu;
    return found;
}

static bool still_stands(const struct fbw_node_context *context, const struct fbw_report *report,
                         const struct fbw_past_finding *past)
{
    for (size_t i = report->finding_count; i-- > 0 && report->findings[i].node == context->node;)
        if (continues(&report->findings[i], past))
            return true;
    return false;
}

static const struct fbw_resolution *resolution_of(const struct fbw_node_context *context,
                                                  const struct fbw_past_finding *past)
{
    const struct fbw_member *member = context->judged->member;
    FBW_EACH (resolution, member->resolutions, member->resolution_count)
        if (resolution->at >= past->since && !resolution->raised_again &&
            fbw_resolution_names(resolution, past->code, &past->subject))
            return resolution;
    return NULL;
}

/* A card's finding also ends when the card is gone and the node lacks none: it was replaced.
 * Where two machines share the name, it may just be in the other. */
static bool is_cleared(const struct fbw_node_context *context, struct located was)
{
    const struct fbw_node *node = context->node;
    enum fbw_code code = was.past->code;
    if (resolution_of(context, was.past))
        return true;
    if (fbw_rules[code].event || node->status != FBW_NODE_OK || node->gpu_count == 0)
        return false;
    if (was.past->subject.kind == FBW_SUBJECT_PORT)
        return was.port;
    if (fbw_find_candidate(context, code, -1))
        return false;
    if (was.is_gone)
        return fbw_gpus_withheld(node) == 0 && !context->judged->member->clash &&
               !fbw_find_candidate(context, FBW_CODE_GPU_MISSING, -1);
    return !was.gpu || !fbw_find_candidate(context, code, was.gpu->index);
}

static char *why_cleared(const struct fbw_resolution *resolution)
{
    if (!resolution)
        return fbw_strdup("The newest measurement no longer shows it");
    return fbw_format("Resolved by %.60s: %.400s", resolution->by ? resolution->by : "an operator",
                      resolution->reason ? resolution->reason : "no reason was given");
}

void fbw_mark_cleared(struct fbw_finding *finding, const struct fbw_resolution *resolution,
                      time_t at)
{
    free(finding->summary);
    finding->summary = why_cleared(resolution);
    fbw_set_text(&finding->action, finding->node
                                       ? "Nothing; resume the node if it was drained for this."
                                       : "Nothing.");
    fbw_set_text(&finding->waiver, NULL);
    json_decref(finding->evidence);
    finding->evidence = json_object();
    finding->loss_percent = 0;
    finding->state = FBW_CLEARED;
    finding->measured_at = at;
}

static struct fbw_finding cleared_finding(const struct fbw_node_context *context,
                                          struct located was)
{
    const struct fbw_past_finding *past = was.past;
    struct fbw_finding finding = {
        .code = past->code,
        .kind = fbw_rules[past->code].kind,
        .severity = fbw_rules[past->code].severity,
        .node = context->node,
        .since = past->since,
    };
    fbw_mark_cleared(&finding, resolution_of(context, past), fbw_visited_at(context));
    if (was.is_gone) {
        free(finding.summary);
        finding.summary = fbw_format("The card that had it, %.60s, is gone", past->subject.id);
        fbw_json_put(finding.evidence, "uuid", fbw_json_text(past->subject.id));
    }
    return finding;
}

/* The node's cleared finding of that code about other GPUs, or about other ports; or NULL. */
static struct fbw_finding *cleared_alike(struct fbw_report *report, size_t from, struct located was)
{
    for (size_t i = from; i < report->cleared_count; i++) {
        struct fbw_finding *finding = &report->cleared[i];
        if (finding->code == was.past->code &&
            ((was.gpu && finding->gpu_count > 0) || (was.port && finding->ports.count > 0)))
            return finding;
    }
    return NULL;
}

void fbw_add_cleared(const struct fbw_node_context *context, struct fbw_report *report)
{
    const struct fbw_past *all = &context->judged->member->past;
    size_t from = report->cleared_count;
    FBW_EACH (past, all->findings, all->finding_count) {
        struct located was = locate(context->node, past);
        if (still_stands(context, report, past) || !is_cleared(context, was))
            continue;
        struct fbw_finding *finding = cleared_alike(report, from, was);
        if (!finding) {
            finding = FBW_APPEND(report->cleared, report->cleared_count);
            *finding = cleared_finding(context, was);
        }
        if (was.gpu)
            fbw_finding_add_gpu(finding, was.gpu->index);
        if (was.port && !fbw_finding_names_port(finding, was.port->name))
            fbw_strings_add(&finding->ports, was.port->name);
        *FBW_APPEND(finding->subjects, finding->subject_count) = fbw_subject_copy(&past->subject);
        if (past->since < finding->since)
            finding->since = past->since;
    }
}
