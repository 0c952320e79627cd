#include "coordinator/judge/past_passes.h"

#include <stdlib.h>

#include "common/hash.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/judge/findings.h"
#include "coordinator/judge/rules.h"
#include "coordinator/model/pass_findings.h"

unsigned fbw_rules_checksum(const struct fbw_policy *policy)
{
    static const char *const keys[] = {"thresholds", "expect", "references"};
    uint64_t hash = 0;
    FBW_EACH (key, keys, sizeof keys / sizeof *keys) {
        char *text = json_dumps(json_object_get(policy ? policy->document : NULL, *key),
                                JSON_COMPACT | JSON_SORT_KEYS);
        hash = fbw_hash_text(hash, text ? text : "");
        free(text);
    }
    return (unsigned)hash;
}

/* The record may have a cause from another pass, which must not explain it. */
static bool mark_if_raised(struct fbw_node_context *context, const struct fbw_pass_finding *past)
{
    bool is_raised = false;
    FBW_EACH (candidate, context->candidates, context->candidate_count)
        if (candidate->code == past->code &&
            (candidate->severity >= FBW_WARNING ||
             fbw_regraded(context->cohorts->policy, past->code, candidate->severity) >=
                 FBW_WARNING) &&
            (past->gpu < 0 || fbw_candidate_involves(candidate, past->gpu)) &&
            (!past->port || fbw_same_text(candidate->port, past->port)))
            is_raised = candidate->stood_alone = true;
    return is_raised;
}

void fbw_raise_past_passes(struct fbw_node_context *context)
{
    const json_t *list = fbw_fact_json(&context->node->facts, FBW_FACT_PASS_FINDINGS);
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct fbw_pass_finding past;
        if (!fbw_pass_finding_read(json_array_get(list, i), &past) || past.hosts ||
            past.rules != fbw_rules_checksum(context->cohorts->policy) ||
            mark_if_raised(context, &past))
            continue;
        context->code = past.code;
        context->rule = &fbw_rules[past.code];
        struct fbw_candidate *candidate = fbw_raise(context, NULL, "%s", past.summary);
        candidate->severity = past.severity;
        candidate->symptom = candidate->explains = 0; /* The others are of other passes. */
        candidate->gpus[0] = past.gpu < 0 ? 0 : past.gpu;
        candidate->gpu_count = past.gpu >= 0;
        candidate->port = past.port;
        candidate->action = past.action;
        candidate->measured_at = past.measured_at;
        json_object_update_new(candidate->evidence, json_deep_copy(past.evidence));
    }
}

static bool is_reported(const struct fbw_network_report *network, size_t count, const char *host,
                        const struct fbw_pass_finding *past)
{
    FBW_EACH (finding, network->findings, count)
        if (finding->code == past->code && fbw_same_text(finding->leaf, past->leaf) &&
            fbw_strings_contain(&finding->hosts, host))
            return true;
    return false;
}

static void add_on_rail(struct fbw_network_context *context, const struct fbw_pass_finding *past,
                        const struct fbw_strings *hosts, const char *rail)
{
    struct fbw_network_candidate candidate = {.code = past->code,
                                              .severity = past->severity,
                                              .is_path = !past->leaf && hosts->count == 2,
                                              .rail = rail,
                                              .leaf = past->leaf,
                                              .action = past->action,
                                              .measured_at = past->measured_at};
    for (size_t at = 0; at < context->cohorts->node_count; at++)
        if (fbw_strings_contain(hosts, context->cohorts->nodes[at].node->host))
            *FBW_APPEND(candidate.nodes.items, candidate.nodes.count) = at;
    candidate.summary = fbw_strdup(past->summary);
    candidate.evidence = json_deep_copy(past->evidence);
    fbw_add_network_finding(context, candidate);
}

void fbw_add_past_network_passes(struct fbw_network_context *context)
{
    const struct fbw_cohorts *cohorts = context->cohorts;
    size_t of_records = context->report->network.finding_count;
    FBW_EACH (judged, cohorts->nodes, cohorts->node_count) {
        const json_t *list = fbw_fact_json(&judged->node->facts, FBW_FACT_PASS_FINDINGS);
        for (size_t i = 0; !judged->member->peer_only && i < json_array_size(list); i++) {
            struct fbw_pass_finding past;
            if (!fbw_pass_finding_read(json_array_get(list, i), &past) || !past.hosts ||
                is_reported(&context->report->network, of_records, judged->node->host, &past) ||
                past.rules != fbw_rules_checksum(cohorts->policy))
                continue;
            struct fbw_strings hosts = {0};
            struct fbw_error ignored;
            fbw_hostlist_expand(past.hosts, &hosts, &ignored);
            for (size_t rail = 0; rail == 0 || rail < json_array_size(past.rails); rail++)
                add_on_rail(context, &past, &hosts,
                            json_string_value(json_array_get(past.rails, rail)));
            fbw_strings_clear(&hosts);
        }
    }
}
