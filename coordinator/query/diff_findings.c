/* A finding is its code and its subjects, so it follows a card to another index or host. */
#include "coordinator/query/diff_findings.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/model/subject.h"
#include "coordinator/query/diff_figures.h"
#include "coordinator/query/finding_order.h"

static char *key_of(const struct fbw_finding *finding, const struct fbw_subject *subject)
{
    enum fbw_source source = finding->node ? finding->node->source : finding->source;
    return fbw_format("%d %d %d %s", (int)finding->code, source == FBW_SIMULATED,
                      (int)subject->kind, subject->id);
}

/* The findings other than notes, worst first. */
static const struct fbw_finding **faults_of(const struct fbw_report *report, size_t *count)
{
    size_t all;
    const struct fbw_finding **findings = fbw_standing_findings(report, &all);
    *count = 0;
    for (size_t i = 0; i < all; i++)
        if (findings[i]->severity != FBW_NOTE)
            findings[(*count)++] = findings[i];
    return findings;
}

/* The set of every code and subject that the report's findings name. */
static json_t *keys_of(const struct fbw_report *report)
{
    json_t *keys = json_object();
    size_t count;
    const struct fbw_finding **findings = faults_of(report, &count);
    for (size_t i = 0; i < count; i++) {
        FBW_EACH (subject, findings[i]->subjects, findings[i]->subject_count) {
            char *key = key_of(findings[i], subject);
            json_object_set_new_nocheck(keys, key, json_true());
            free(key);
        }
    }
    free(findings);
    return keys;
}

/* For how many of its subjects the set has the finding too. */
static size_t count_in(const json_t *keys, const struct fbw_finding *finding)
{
    size_t count = 0;
    FBW_EACH (subject, finding->subjects, finding->subject_count) {
        char *key = key_of(finding, subject);
        count += json_object_get(keys, key) != NULL;
        free(key);
    }
    return count;
}

static bool has_gpu_in_slot(const struct fbw_node *node, const struct fbw_gpu *was)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (gpu->pci_bus_id && was->pci_bus_id ? fbw_same_text(gpu->pci_bus_id, was->pci_bus_id)
                                               : gpu->index == was->index)
            return true;
    return false;
}

static bool has_every_host(const struct fbw_report *report, const struct fbw_strings *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (!fbw_report_node(report, hosts->items[i]))
            return false;
    return true;
}

/* A card that vanishes takes its findings out of sight, but only another card in its slot is a
 * repair. */
static bool is_out_of_sight(const struct fbw_finding *finding, const struct fbw_report *folded)
{
    if (!finding->node)
        return !has_every_host(folded, &finding->hosts);
    const struct fbw_node_report *later = fbw_diff_same_host(folded, finding->node);
    for (size_t i = 0; later && i < finding->gpu_count; i++) {
        const struct fbw_gpu *was = fbw_node_gpu(finding->node, finding->gpus[i]);
        if (was && !has_gpu_in_slot(later->member->node, was))
            return true;
    }
    return !later;
}

static void add_to(json_t *diff, const char *name, const struct fbw_finding *finding)
{
    json_t *object = fbw_finding_to_json(finding);
    /* Its own state is against the store's past, not the other side. */
    bool is_unknown = fbw_same_text(name, "not_measured_again");
    fbw_json_put(object, "state",
                 json_string(is_unknown ? fbw_state_names[FBW_STILL_THERE] : name));
    json_t *of_nodes = json_object_get(json_object_get(diff, "findings"), name);
    json_t *of_network = json_object_get(json_object_get(diff, "network_findings"), name);
    size_t position = json_array_size(of_nodes) + json_array_size(of_network);
    if (!finding->node)
        fbw_json_put(object, "position", json_integer((json_int_t)position));
    json_array_append_new(finding->node ? of_nodes : of_network, object);
}

/* Adds the findings that only the earlier side has. */
static void add_earlier(json_t *diff, const struct fbw_report *before,
                        const struct fbw_report *after, const struct fbw_report *folded)
{
    json_t *shown = keys_of(after), *standing = keys_of(folded);
    size_t count;
    const struct fbw_finding **findings = faults_of(before, &count);
    for (size_t i = 0; i < count; i++) {
        const struct fbw_finding *finding = findings[i];
        if (count_in(shown, finding) > 0)
            continue;
        bool stands = count_in(standing, finding) > 0;
        if (stands && finding->code == FBW_CODE_DATA_CORRUPTION)
            add_to(diff, "still_there", finding); /* No measurement ends an incident. */
        else if (stands || is_out_of_sight(finding, folded))
            add_to(diff, "not_measured_again", finding);
        else
            add_to(diff, "cleared", finding);
    }
    free(findings);
    json_decref(standing);
    json_decref(shown);
}

enum fbw_verdict fbw_diff_put_findings(json_t *diff, const struct fbw_report *before,
                                       const struct fbw_report *after,
                                       const struct fbw_report *folded)
{
    json_t *lists =
        json_pack("{s[] s[] s[] s[]}", "new", "still_there", "cleared", "not_measured_again");
    fbw_json_put(diff, "network_findings", json_deep_copy(lists));
    fbw_json_put(diff, "findings", lists);
    json_t *earlier = keys_of(before);
    enum fbw_verdict verdict = FBW_OK;
    size_t count;
    const struct fbw_finding **findings = faults_of(after, &count);
    for (size_t i = 0; i < count; i++) {
        const struct fbw_finding *finding = findings[i];
        bool is_new = count_in(earlier, finding) < finding->subject_count;
        add_to(diff, is_new ? "new" : "still_there", finding);
        if (is_new && fbw_finding_weight(finding) > verdict)
            verdict = finding->severity;
    }
    free(findings);
    json_decref(earlier);
    add_earlier(diff, before, after, folded);
    return verdict;
}
