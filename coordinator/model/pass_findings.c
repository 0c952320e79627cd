#include "coordinator/model/pass_findings.h"

#include <stdlib.h>

#include "common/memory.h"

enum { NUMBERS_MAX = 32, HIDDEN_MAX = 10 };

bool fbw_is_pass_finding(const struct fbw_finding *finding)
{
    return finding->severity >= FBW_WARNING;
}

static const char *text_at(const json_t *entry, const char *key)
{
    return json_string_value(json_object_get(entry, key));
}

static json_int_t count_of(const json_t *entry)
{
    return json_integer_value(json_object_get(entry, "count"));
}

static bool is_critical(const json_t *entry)
{
    return fbw_same_text(text_at(entry, "severity"), fbw_severity_names[FBW_CRITICAL]);
}

static json_t *find(const json_t *list, const char *code, const char *subject)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = json_array_get(list, i);
        if (fbw_same_text(text_at(entry, "code"), code) &&
            fbw_same_text(text_at(entry, "subject"), subject))
            return entry;
    }
    return NULL;
}

/* A finding that blames no node is counted for each host that it concerns. */
static const char *subject_at(const struct fbw_finding *finding, const char *host, size_t at)
{
    if (!finding->node)
        return at == 0 ? host : NULL;
    return at < finding->subject_count ? finding->subjects[at].id : NULL;
}

void fbw_pass_findings_add(json_t *list, const char *host, const struct fbw_finding *finding,
                           int pass)
{
    const char *code = fbw_code_names[finding->code], *subject;
    for (size_t at = 0; (subject = subject_at(finding, host, at)); at++)
        if (!find(list, code, subject))
            json_array_append_new(list, json_pack("{ss so ss si s[i]}", "code", code, "subject",
                                                  fbw_json_text(subject), "severity",
                                                  fbw_severity_names[finding->severity], "count", 1,
                                                  "passes", pass));
}

bool fbw_pass_findings_are_among(const json_t *some, const json_t *all)
{
    for (size_t i = 0; i < json_array_size(some); i++) {
        const json_t *was = json_array_get(some, i);
        const json_t *is = find(all, text_at(was, "code"), text_at(was, "subject"));
        if (!is || is_critical(was) > is_critical(is) ||
            fbw_same_text(text_at(was, "code"), fbw_code_names[FBW_CODE_DATA_CORRUPTION]))
            return false;
    }
    return true;
}

void fbw_pass_findings_merge(json_t *list, const json_t *later)
{
    for (size_t i = 0; i < json_array_size(later); i++) {
        const json_t *news = json_array_get(later, i);
        json_t *entry = find(list, text_at(news, "code"), text_at(news, "subject"));
        if (!entry) {
            json_array_append_new(list, json_deep_copy(news));
            continue;
        }
        json_t *numbers = json_object_get(entry, "passes");
        json_object_set_new(entry, "count", json_integer(count_of(entry) + 1));
        if (json_array_size(numbers) < NUMBERS_MAX)
            json_array_extend(numbers, json_object_get(news, "passes"));
        if (is_critical(news))
            json_object_set(entry, "severity", json_object_get(news, "severity"));
    }
}

/* Keeps them rising, each once. */
static void add_numbers(json_t *numbers, const json_t *more)
{
    for (size_t i = 0; i < json_array_size(more) && i < NUMBERS_MAX; i++) {
        json_int_t number = json_integer_value(json_array_get(more, i));
        size_t at = 0;
        while (at < json_array_size(numbers) &&
               json_integer_value(json_array_get(numbers, at)) < number)
            at++;
        if (json_integer_value(json_array_get(numbers, at)) != number)
            json_array_insert_new(numbers, at, json_integer(number));
    }
}

static void cite(struct fbw_finding *finding, const struct fbw_node *node)
{
    const json_t *list = fbw_fact_json(&node->facts, FBW_FACT_PASS_FINDINGS);
    if (!list)
        return;
    json_t *numbers = json_array();
    json_int_t count = 0;
    const char *subject;
    for (size_t at = 0; (subject = subject_at(finding, node->host, at)); at++) {
        const json_t *entry = find(list, fbw_code_names[finding->code], subject);
        add_numbers(numbers, json_object_get(entry, "passes"));
        count = count_of(entry) > count ? count_of(entry) : count;
    }
    /* Of several subjects, each may have failed in other passes. */
    if ((json_int_t)json_array_size(numbers) > count)
        count = (json_int_t)json_array_size(numbers);
    while (json_array_size(numbers) > NUMBERS_MAX)
        json_array_remove(numbers, NUMBERS_MAX);
    if (count > 0) {
        fbw_json_put(finding->evidence, "passes", fbw_fact_to_json(&node->facts, FBW_FACT_PASSES));
        fbw_json_put(finding->evidence, "failed_passes", json_integer(count));
        fbw_json_put(finding->evidence, "failed_in", json_incref(numbers));
    }
    json_decref(numbers);
}

static bool shows(const struct fbw_report *report, const struct fbw_node_report *node,
                  const char *code)
{
    for (size_t i = 0; i < node->finding_count; i++)
        if (fbw_same_text(fbw_code_names[node->findings[i]->code], code))
            return true;
    FBW_EACH (finding, report->network.findings, report->network.finding_count)
        if (fbw_same_text(fbw_code_names[finding->code], code))
            return true;
    return false;
}

/* One record cannot hold two values of a fact, so one pass's fault may hide another's. In the fleet
 * view, a later run may rightly have ended the finding. */
static void name_hidden(struct fbw_report *report)
{
    size_t named = 0;
    FBW_EACH (node, report->nodes, report->fleet->is_view ? 0 : report->node_count) {
        const json_t *list = fbw_fact_json(&node->member->node->facts, FBW_FACT_PASS_FINDINGS);
        for (size_t i = 0; i < json_array_size(list) && named < HIDDEN_MAX; i++) {
            const json_t *entry = json_array_get(list, i);
            const char *code = text_at(entry, "code");
            if (!code || shows(report, node, code))
                continue;
            char *sentence = fbw_format(
                "%.60s showed on %s in pass %lld, and its record of all passes does not show it.",
                code, node->member->node->host,
                json_integer_value(json_array_get(json_object_get(entry, "passes"), 0)));
            if (!fbw_strings_contain(&report->limits, sentence)) {
                fbw_strings_add(&report->limits, sentence);
                named++;
            }
            free(sentence);
        }
    }
}

void fbw_cite_passes(struct fbw_report *report)
{
    name_hidden(report);
    FBW_EACH (finding, report->findings, report->finding_count)
        cite(finding, finding->node);
    FBW_EACH (finding, report->network.findings, report->network.finding_count) {
        const struct fbw_node_report *first =
            finding->hosts.count ? fbw_report_node(report, finding->hosts.items[0]) : NULL;
        if (first)
            cite(finding, first->member->node);
    }
}
