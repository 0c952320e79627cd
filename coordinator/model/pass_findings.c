#include "coordinator/model/pass_findings.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/hostlist.h"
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

static json_t *words_of(const struct fbw_finding *finding, size_t at, unsigned rules)
{
    json_t *evidence = json_deep_copy(finding->evidence);
    json_object_del(evidence, "by_gpu");
    json_object_del(evidence, "by_port");
    json_t *words =
        json_pack("{sI so so so so}", "rules", (json_int_t)rules, "measured_at",
                  fbw_json_time(finding->measured_at), "summary", fbw_json_text(finding->summary),
                  "action", fbw_json_text(finding->action), "evidence", evidence);
    if (!finding->node) {
        char *hosts = fbw_hostlist_fold(&finding->hosts);
        fbw_json_put(words, "hosts", fbw_json_text(hosts));
        fbw_json_put(words, "switch", fbw_json_text(finding->leaf));
        fbw_json_put(words, "ports", fbw_json_strings(&finding->ports));
        free(hosts);
    } else if (at < finding->gpu_count) {
        fbw_json_put(words, "gpu", json_integer(finding->gpus[at]));
    } else if (at - finding->gpu_count < finding->ports.count) {
        fbw_json_put(words, "port", fbw_json_text(finding->ports.items[at - finding->gpu_count]));
    }
    return words;
}

void fbw_pass_findings_add(json_t *list, const char *host, const struct fbw_finding *finding,
                           int pass, unsigned rules)
{
    const char *code = fbw_code_names[finding->code], *subject;
    for (size_t at = 0; (subject = subject_at(finding, host, at)); at++) {
        json_t *entry = find(list, code, subject);
        if (!entry) {
            entry = json_pack("{ss so ss si s[i]}", "code", code, "subject", fbw_json_text(subject),
                              "severity", fbw_severity_names[finding->severity], "count", 1,
                              "passes", pass);
            json_array_append_new(list, entry);
        }
        if (!json_object_get(entry, "finding") &&
            (finding->node || fbw_same_text(host, finding->hosts.items[0])))
            fbw_json_put(entry, "finding", words_of(finding, at, rules));
    }
}

bool fbw_pass_finding_read(json_t *entry, struct fbw_pass_finding *finding)
{
    *finding = (struct fbw_pass_finding){
        .severity = is_critical(entry) ? FBW_CRITICAL : FBW_WARNING, .gpu = -1};
    while (finding->code < FBW_CODE_COUNT &&
           !fbw_same_text(fbw_code_names[finding->code], text_at(entry, "code")))
        finding->code++;
    json_int_t rules = 0;
    const char *measured_at;
    struct fbw_error ignored;
    bool is_whole =
        json_unpack(json_object_get(entry, "finding"), "{sI ss ss ss so s?i s?s s?s s?s s?o}",
                    "rules", &rules, "measured_at", &measured_at, "summary", &finding->summary,
                    "action", &finding->action, "evidence", &finding->evidence, "gpu",
                    &finding->gpu, "port", &finding->port, "hosts", &finding->hosts, "switch",
                    &finding->leaf, "ports", &finding->rails) == 0;
    finding->rules = (unsigned)rules;
    return is_whole && finding->code < FBW_CODE_COUNT && json_is_object(finding->evidence) &&
           fbw_parse_time(measured_at, &finding->measured_at, &ignored) == 0;
}

static bool lacks_traffic_of(const struct fbw_node *record, const struct fbw_pass_finding *past)
{
    bool has_transfers = false, has_all_reduces = false;
    bool is_within = !past->hosts && !past->port &&
                     fbw_same_text(text_at(past->evidence, "test"), fbw_tests[FBW_NCCL_NODE].name);
    FBW_EACH (port, record->ports, record->port_count)
        has_transfers |=
            port->transfer_count > 0 && (!past->port || fbw_same_text(port->name, past->port));
    FBW_EACH (sum, record->collectives, record->collective_count)
        has_all_reduces |= (sum->scope == FBW_SCOPE_NODE) == is_within;
    switch (past->code) {
    case FBW_CODE_COLLECTIVE_FAILED:
    case FBW_CODE_COLLECTIVE_SLOW:
        return !has_all_reduces;
    case FBW_CODE_PORT_DOWN:
    case FBW_CODE_PORT_DEGRADED:
    case FBW_CODE_CONFIG_DRIFT:
    case FBW_CODE_PORT_ERRORS:
    case FBW_CODE_DATA_CORRUPTION:
        return false; /* The facts tell of these, or the fold keeps their evidence. */
    default:
        return (past->port || past->hosts) && !has_transfers;
    }
}

json_t *fbw_pass_findings_outdate(struct fbw_facts *facts, const struct fbw_node *record)
{
    json_t *list = json_deep_copy(fbw_fact_json(facts, FBW_FACT_PASS_FINDINGS)), *standing = NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = json_array_get(list, i);
        struct fbw_pass_finding past;
        if (!fbw_pass_finding_read(entry, &past) || !lacks_traffic_of(record, &past)) {
            json_object_del(entry, "finding");
            continue;
        }
        if (!json_object_get(entry, "of_passes"))
            fbw_json_put(entry, "of_passes", fbw_fact_to_json(facts, FBW_FACT_PASSES));
        standing = standing ? standing : json_array();
        json_array_append(standing, entry);
    }
    if (list)
        fbw_set_fact_json(facts, FBW_FACT_PASS_FINDINGS, list);
    return standing;
}

void fbw_pass_findings_restore(struct fbw_facts *facts, json_t *standing)
{
    if (!standing)
        return;
    const json_t *known = fbw_fact_json(facts, FBW_FACT_PASS_FINDINGS);
    json_t *list = known ? json_deep_copy(known) : json_array();
    for (size_t i = 0; i < json_array_size(standing); i++) {
        json_t *entry = json_array_get(standing, i);
        if (!find(list, text_at(entry, "code"), text_at(entry, "subject")))
            json_array_append(list, entry);
    }
    fbw_set_fact_json(facts, FBW_FACT_PASS_FINDINGS, list);
    json_decref(standing);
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
        if (is_critical(news) > is_critical(entry) || !json_object_get(entry, "finding"))
            json_object_set(entry, "finding", json_object_get(news, "finding"));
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

/* A card that has fallen off the bus gives no UUID, so later passes know it only by its slot. */
static const json_t *find_by_slot(const json_t *list, const struct fbw_finding *finding, size_t at)
{
    const struct fbw_gpu *gpu = finding->node && at < finding->gpu_count
                                    ? fbw_node_gpu(finding->node, finding->gpus[at])
                                    : NULL;
    if (!gpu || !gpu->uuid)
        return NULL;
    struct fbw_subject slot = fbw_subject_of_gpu(
        finding->node->host, &(struct fbw_gpu){.index = gpu->index, .pci_bus_id = gpu->pci_bus_id});
    const json_t *entry = find(list, fbw_code_names[finding->code], slot.id);
    fbw_subject_clear(&slot);
    return entry;
}

static void cite(struct fbw_finding *finding, const struct fbw_node *node)
{
    const json_t *list = fbw_fact_json(&node->facts, FBW_FACT_PASS_FINDINGS);
    if (!list)
        return;
    json_t *numbers = json_array(), *of_passes = NULL;
    json_int_t count = 0;
    const char *subject;
    for (size_t at = 0; (subject = subject_at(finding, node->host, at)); at++) {
        const json_t *entry = find(list, fbw_code_names[finding->code], subject);
        const json_t *of_slot = find_by_slot(list, finding, at);
        add_numbers(numbers, json_object_get(entry, "passes"));
        add_numbers(numbers, json_object_get(of_slot, "passes"));
        json_int_t own = count_of(entry) + count_of(of_slot);
        count = own > count ? own : count;
        of_passes = of_passes ? of_passes : json_object_get(entry, "of_passes");
    }
    /* Of several subjects, each may have failed in other passes. */
    if ((json_int_t)json_array_size(numbers) > count)
        count = (json_int_t)json_array_size(numbers);
    while (json_array_size(numbers) > NUMBERS_MAX)
        json_array_remove(numbers, NUMBERS_MAX);
    if (count > 0) {
        fbw_json_put(finding->evidence, "passes",
                     of_passes ? json_copy(of_passes)
                               : fbw_fact_to_json(&node->facts, FBW_FACT_PASSES));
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

/* Under another policy, a pass's finding cannot be judged again unless the record shows it. In the
 * fleet view, a later run may rightly have ended the finding. */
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
