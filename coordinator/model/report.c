#include "coordinator/model/report.h"

#include <stdlib.h>

#include "common/host_map.h"
#include "common/hostlist.h"
#include "common/memory.h"

const char *const fbw_verdict_names[FBW_VERDICT_COUNT] = {"ok", "unknown", "warning", "critical"};
const char *const fbw_severity_names[FBW_VERDICT_COUNT] = {"note", "unknown", "warning",
                                                           "critical"};
const char *const fbw_kind_names[FBW_KIND_COUNT] = {"misconfigured", "degraded", "unmeasured"};
const char *const fbw_state_names[FBW_STATE_COUNT] = {"new", "still_there", "cleared"};

void fbw_worsen(enum fbw_verdict *verdict, enum fbw_verdict to)
{
    if (to > *verdict)
        *verdict = to;
}

enum fbw_verdict fbw_finding_weight(const struct fbw_finding *finding)
{
    return finding->waiver ? FBW_OK : finding->severity;
}

static int compare_to_host(const void *host, const void *node)
{
    return fbw_compare_hosts(host, ((const struct fbw_node_report *)node)->member->node->host);
}

const struct fbw_node_report *fbw_report_node(const struct fbw_report *report, const char *host)
{
    if (report->node_count == 0)
        return NULL;
    return bsearch(host, report->nodes, report->node_count, sizeof *report->nodes, compare_to_host);
}

void fbw_report_respell_hosts(const struct fbw_report *report, struct fbw_strings *hosts)
{
    struct fbw_host_map *recorded = fbw_host_map_create();
    for (size_t i = 0; i < report->node_count; i++)
        fbw_host_map_put(recorded, report->nodes[i].member->node->host, i);
    for (size_t i = 0; i < hosts->count; i++) {
        long place = fbw_host_map_find(recorded, hosts->items[i]);
        if (place >= 0)
            fbw_set_text(&hosts->items[i], report->nodes[place].member->node->host);
    }
    fbw_host_map_destroy(recorded);
}

bool fbw_finding_names_gpu(const struct fbw_finding *finding, int index)
{
    for (size_t i = 0; i < finding->gpu_count; i++)
        if (finding->gpus[i] == index)
            return true;
    return false;
}

bool fbw_finding_names_port(const struct fbw_finding *finding, const char *name)
{
    return fbw_strings_contain(&finding->ports, name);
}

void fbw_finding_add_gpu(struct fbw_finding *finding, int index)
{
    if (fbw_finding_names_gpu(finding, index))
        return;
    int *place = FBW_APPEND(finding->gpus, finding->gpu_count);
    for (; place > finding->gpus && place[-1] > index; place--)
        place[0] = place[-1];
    *place = index;
}

static void put_host_and_gpus(json_t *object, const struct fbw_finding *finding)
{
    json_t *gpus = json_array();
    for (size_t i = 0; i < finding->gpu_count; i++)
        json_array_append_new(gpus, json_integer(finding->gpus[i]));

    json_t *serials = json_object();
    FBW_EACH (index, finding->gpus, finding->gpu_count) {
        const struct fbw_gpu *gpu = fbw_node_gpu(finding->node, *index);
        char key[16];
        snprintf(key, sizeof key, "%d", *index);
        fbw_json_put(serials, key, gpu ? fbw_fact_to_json(&gpu->facts, FBW_FACT_SERIAL) : NULL);
    }

    fbw_json_put(object, "host", fbw_json_text(finding->node->host));
    fbw_json_put(object, "gpus", gpus);
    if (json_object_size(serials) > 0)
        json_object_set(object, "serials", serials);
    json_decref(serials);
}

json_t *fbw_finding_to_json(const struct fbw_finding *finding)
{
    json_t *object = json_object();
    fbw_json_put(object, "code", json_string(fbw_code_names[finding->code]));
    fbw_json_put(object, "kind", json_string(fbw_kind_names[finding->kind]));
    fbw_json_put(object, "severity", json_string(fbw_severity_names[finding->severity]));
    if (finding->node)
        put_host_and_gpus(object, finding);
    else
        fbw_json_put(object, "hosts", fbw_json_strings(&finding->hosts));
    fbw_json_put(object, "switch", fbw_json_text(finding->leaf));
    if (finding->ports.count > 0)
        fbw_json_put(object, "ports", fbw_json_strings(&finding->ports));
    if (finding->crosses_nodes)
        fbw_json_put(object, "crosses_nodes", json_true());
    if (finding->loss_percent > 0)
        fbw_json_put(object, "loss_percent", fbw_json_number(finding->loss_percent));
    fbw_json_put(object, "summary", fbw_json_text(finding->summary));
    fbw_json_put(object, "evidence", json_incref(finding->evidence));
    fbw_json_put(object, "action", fbw_json_text(finding->action));
    fbw_json_put(object, "state", json_string(fbw_state_names[finding->state]));
    fbw_json_put(object, "since", fbw_json_time(finding->since));
    fbw_json_put(object, "measured_at", fbw_json_time(finding->measured_at));
    fbw_json_put(
        object, "source",
        json_string(fbw_source_names[finding->node ? finding->node->source : finding->source]));
    if (finding->waiver)
        fbw_json_put(object, "waiver",
                     json_pack("{soso}", "reason", fbw_json_text(finding->waiver), "expires",
                               fbw_json_time(finding->waiver_expires)));
    return object;
}

void fbw_finding_clear(struct fbw_finding *finding)
{
    FBW_EACH (subject, finding->subjects, finding->subject_count)
        fbw_subject_clear(subject);
    free(finding->subjects);
    free(finding->gpus);
    fbw_strings_clear(&finding->ports);
    fbw_strings_clear(&finding->hosts);
    free(finding->leaf);
    free(finding->summary);
    free(finding->action);
    free(finding->waiver);
    json_decref(finding->evidence);
    fbw_strings_clear(&finding->retest);
    *finding = (struct fbw_finding){0};
}

static void free_findings(struct fbw_finding *findings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fbw_finding_clear(&findings[i]);
    free(findings);
}

static void clear_network(struct fbw_network_report *network)
{
    free_findings(network->findings, network->finding_count);
    FBW_EACH (rail, network->rails, network->rail_count)
        fbw_results_clear(&rail->expected);
    FBW_EACH (leaf, network->switches, network->switch_count)
        fbw_strings_clear(&leaf->hosts);
    free(network->cleared);
    free(network->rails);
    free(network->switches);
}

void fbw_report_clear(struct fbw_report *report)
{
    for (size_t n = 0; n < report->node_count; n++) {
        struct fbw_node_report *node = &report->nodes[n];
        for (size_t g = 0; node->gpus && g < node->member->node->gpu_count; g++)
            fbw_results_clear(&node->gpus[g].expected);
        fbw_results_clear(&node->expected);
        FBW_EACH (port, node->ports, node->member->node->port_count)
            fbw_results_clear(&port->expected);
        free(node->ports);
        free(node->gpus);
        free(node->links);
        free(node->findings);
    }
    for (size_t i = 0; i < report->cohort_count; i++)
        free(report->cohorts[i].label);
    free_findings(report->findings, report->finding_count);
    free_findings(report->cleared, report->cleared_count);
    clear_network(&report->network);
    free(report->nodes);
    free(report->cohorts);
    fbw_strings_clear(&report->limits);
    *report = (struct fbw_report){0};
}
