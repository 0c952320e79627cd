#include "coordinator/judge/context.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/outliers.h"
#include "coordinator/judge/rules.h"

__attribute__((format(printf, 2, 0))) static void append(struct fbw_candidate *candidate,
                                                         const char *format, va_list args)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fputs(candidate->summary ? candidate->summary : "", out);
    vfprintf(out, format, args);
    free(candidate->summary);
    candidate->summary = fbw_string_end(&stream);
}

time_t fbw_visited_at(const struct fbw_node_context *context)
{
    time_t visited_at = context->judged->member->visited_at;
    return visited_at ? visited_at : context->node->measured_at;
}

struct fbw_candidate *fbw_raise(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                                const char *format, ...)
{
    const struct fbw_rule *rule = context->rule;
    struct fbw_candidate *candidate = FBW_APPEND(context->candidates, context->candidate_count);
    *candidate = (struct fbw_candidate){
        .code = context->code,
        .kind = rule->kind,
        .severity = rule->severity,
        .symptom = rule->symptom,
        .explains = rule->explains,
        .gpus = {card ? card->gpu->index : 0},
        .gpu_count = card != NULL,
        .share = NAN,
        .action = rule->action,
        .evidence = json_object(),
        .measured_at = card && rule->under_load ? card->loaded_at : fbw_visited_at(context),
    };
    va_list args;
    va_start(args, format);
    append(candidate, format, args);
    va_end(args);
    if (card && json_array_size(fbw_fact_json(card->facts, FBW_FACT_XID_CODES)))
        fbw_cite_fact(candidate, card->facts, FBW_FACT_XID_CODES);
    return candidate;
}

void fbw_candidate_is_about(struct fbw_candidate *candidate, const struct fbw_judged_pair *pair)
{
    candidate->gpus[0] = pair->ends[0];
    candidate->gpus[1] = pair->ends[1];
    candidate->gpu_count = 2;
}

void fbw_say(struct fbw_candidate *candidate, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(candidate, format, args);
    va_end(args);
}

void fbw_say_reason(struct fbw_candidate *candidate, const char *status, const char *reason)
{
    if (reason)
        fbw_say(candidate, ": %.400s", reason);
    fbw_cite_text(candidate, "status", status);
    fbw_cite_text(candidate, "reason", reason);
}

bool fbw_candidate_involves(const struct fbw_candidate *candidate, int index)
{
    return (candidate->gpu_count > 0 && candidate->gpus[0] == index) ||
           (candidate->gpu_count > 1 && candidate->gpus[1] == index);
}

void fbw_cite(struct fbw_candidate *candidate, const char *key, double number)
{
    double scale = fabs(number) < 1 ? 1e5 : 100;
    fbw_json_put(candidate->evidence, key, fbw_json_number(round(number * scale) / scale));
}

void fbw_cite_text(struct fbw_candidate *candidate, const char *key, const char *text)
{
    fbw_json_put(candidate->evidence, key, fbw_json_text(text));
}

void fbw_cite_result(struct fbw_candidate *candidate, const struct fbw_result *result)
{
    fbw_cite_text(candidate, "test", fbw_tests[result->test].name);
    fbw_cite(candidate, "buffer_mib", result->buffer_mib ? (double)result->buffer_mib : NAN);
    fbw_cite(candidate, "first", fbw_detail_of(result).first);
    candidate->conditions = result->conditions;
    if (result->measured_at)
        candidate->measured_at = result->measured_at;
}

void fbw_cite_fact(struct fbw_candidate *candidate, const struct fbw_facts *facts,
                   enum fbw_fact fact)
{
    fbw_json_put(candidate->evidence, fbw_fact_table[fact].name, fbw_fact_to_json(facts, fact));
}

void fbw_cite_figure(struct fbw_candidate *candidate, const struct fbw_results *results,
                     enum fbw_test test)
{
    fbw_cite(candidate, fbw_tests[test].name, fbw_figure(results, test));
}

void fbw_cite_aer_counts(struct fbw_candidate *candidate, const struct fbw_facts *facts)
{
    fbw_cite_fact(candidate, facts, FBW_FACT_PCIE_AER_UNDER_LOAD);
    fbw_cite_fact(candidate, facts, FBW_FACT_PCIE_AER_CORRECTABLE);
    fbw_cite_fact(candidate, facts, FBW_FACT_PCIE_AER_UNCORRECTABLE);
}

const struct fbw_candidate *fbw_find_candidate(const struct fbw_node_context *context,
                                               enum fbw_code code, int index)
{
    for (size_t i = 0; i < context->candidate_count; i++) {
        const struct fbw_candidate *candidate = &context->candidates[i];
        if (candidate->code == code && !candidate->resolution &&
            (index < 0 ? candidate->gpu_count == 0 && !candidate->port
                       : fbw_candidate_involves(candidate, index)))
            return candidate;
    }
    return NULL;
}

const struct fbw_candidate *fbw_find_port_candidate(const struct fbw_node_context *context,
                                                    enum fbw_code code, const char *name)
{
    FBW_EACH (candidate, context->candidates, context->candidate_count)
        if (candidate->code == code && !candidate->resolution &&
            fbw_same_text(candidate->port, name))
            return candidate;
    return NULL;
}

bool fbw_awaits_measurement(const struct fbw_node_context *context, int index)
{
    FBW_EACH (candidate, context->candidates, context->candidate_count) {
        const struct fbw_candidate *root = candidate->cause ? candidate->cause : candidate;
        bool is_its = fbw_candidate_involves(candidate, index);
        if (root->resolution &&
            (candidate->doubts_gpus ? is_its || candidate->gpu_count == 0
                                    : is_its && candidate->symptom & FBW_NO_EVIDENCE))
            return true;
    }
    return false;
}

int fbw_decimals_for(double figure)
{
    return figure >= 100 ? 0 : figure >= 1 ? 1 : figure >= 0.1 ? 3 : 4;
}

struct fbw_peer_counts fbw_count_peers_by_fact(const struct fbw_node_context *context,
                                               const struct fbw_like_group *group,
                                               const struct fbw_facts *facts, enum fbw_fact fact)
{
    if (!group)
        return (struct fbw_peer_counts){.typical_above = NAN};
    return fbw_count_peers(fbw_fact_series(&context->cohorts->groups, group, fact),
                           fbw_cohorts_fact(context->cohorts, facts, fact));
}

double fbw_usual_value(const struct fbw_node_context *context, const struct fbw_like_group *group,
                       const struct fbw_facts *facts, enum fbw_fact fact)
{
    struct fbw_peer_counts counts = fbw_count_peers_by_fact(context, group, facts, fact);
    if (!fbw_are_most(context->thresholds, counts.usual, counts.others))
        return NAN;
    return fbw_fact_series(&context->cohorts->groups, group, fact)->spread.median;
}

const struct fbw_slot *fbw_past_slot(const struct fbw_node_context *context,
                                     const struct fbw_judged_gpu *card)
{
    const struct fbw_past *past = &context->judged->member->past;
    FBW_EACH (slot, past->slots, past->slot_count)
        if (slot->pci_bus_id && fbw_same_text(slot->pci_bus_id, card->gpu->pci_bus_id))
            return slot;
    return NULL;
}

bool fbw_resolution_covers(const struct fbw_resolution *resolution, const struct fbw_node *node,
                           const struct fbw_gpu *gpu)
{
    if (resolution->subject.kind != FBW_SUBJECT_GPU || !gpu)
        return resolution->subject.kind == FBW_SUBJECT_NODE;
    return fbw_subject_is(&resolution->subject, fbw_subject_of_gpu(node->host, gpu));
}

void fbw_expect_change(time_t *changes_at, time_t when)
{
    if (when && (!*changes_at || when < *changes_at))
        *changes_at = when;
}

void fbw_node_context_clear(struct fbw_node_context *context)
{
    for (size_t i = 0; i < context->candidate_count; i++) {
        free(context->candidates[i].summary);
        json_decref(context->candidates[i].evidence);
    }
    free(context->candidates);
    context->candidates = NULL;
    context->candidate_count = 0;
}
