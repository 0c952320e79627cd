/* A finding is its code and its subjects, so it follows a card to another index or host. */
#include "coordinator/query/diff_findings.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/model/subject.h"
#include "coordinator/query/diff_figures.h"

static char *key_of(const struct fbw_finding *finding, const struct fbw_subject *subject)
{
    return fbw_format("%d %d %d %s", (int)finding->code, finding->node->source == FBW_SIMULATED,
                      (int)subject->kind, subject->id);
}

/* The set of every code and subject that the report's findings name. */
static json_t *keys_of(const struct fbw_report *report)
{
    json_t *keys = json_object();
    FBW_EACH (finding, report->findings, report->finding_count) {
        for (size_t i = 0; finding->severity != FBW_NOTE && i < finding->subject_count; i++) {
            char *key = key_of(finding, &finding->subjects[i]);
            json_object_set_new_nocheck(keys, key, json_true());
            free(key);
        }
    }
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

/* A card that vanishes takes its findings out of sight, but only another card in its slot is a
 * repair. */
static bool is_out_of_sight(const struct fbw_finding *finding, const struct fbw_report *folded)
{
    const struct fbw_node_report *later = fbw_diff_same_host(folded, finding->node);
    for (size_t i = 0; later && i < finding->gpu_count; i++) {
        const struct fbw_gpu *was = fbw_node_gpu(finding->node, finding->gpus[i]);
        if (was && !has_gpu_in_slot(later->member->node, was))
            return true;
    }
    return !later;
}

static void add_to(json_t *lists, const char *name, const struct fbw_finding *finding)
{
    json_t *object = fbw_finding_to_json(finding);
    /* Its own state is against the store's past, not the other side. */
    bool is_unknown = fbw_same_text(name, "not_measured_again");
    fbw_json_put(object, "state",
                 json_string(is_unknown ? fbw_state_names[FBW_STILL_THERE] : name));
    json_array_append_new(json_object_get(lists, name), object);
}

/* Adds the findings that only the earlier side has. */
static void add_earlier(json_t *lists, const struct fbw_report *before,
                        const struct fbw_report *after, const struct fbw_report *folded)
{
    json_t *shown = keys_of(after), *standing = keys_of(folded);
    FBW_EACH (finding, before->findings, before->finding_count) {
        if (finding->severity == FBW_NOTE || count_in(shown, finding) > 0)
            continue;
        bool stands = count_in(standing, finding) > 0;
        if (stands && finding->code == FBW_CODE_DATA_CORRUPTION)
            add_to(lists, "still_there", finding); /* No measurement ends an incident. */
        else if (stands || is_out_of_sight(finding, folded))
            add_to(lists, "not_measured_again", finding);
        else
            add_to(lists, "cleared", finding);
    }
    json_decref(standing);
    json_decref(shown);
}

json_t *fbw_diff_findings(const struct fbw_report *before, const struct fbw_report *after,
                          const struct fbw_report *folded, enum fbw_verdict *verdict)
{
    json_t *lists =
        json_pack("{s[] s[] s[] s[]}", "new", "still_there", "cleared", "not_measured_again");
    json_t *earlier = keys_of(before);
    *verdict = FBW_OK;
    FBW_EACH (finding, after->findings, after->finding_count) {
        if (finding->severity == FBW_NOTE)
            continue;
        bool is_new = count_in(earlier, finding) < finding->subject_count;
        add_to(lists, is_new ? "new" : "still_there", finding);
        if (is_new && !finding->waiver && finding->severity > *verdict)
            *verdict = finding->severity;
    }
    json_decref(earlier);
    add_earlier(lists, before, after, folded);
    return lists;
}
