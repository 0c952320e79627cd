#include "coordinator/output/json.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/json_block.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/record_json.h"
#include "coordinator/output/json_parts.h"
#include "coordinator/output/network_json.h"
#include "coordinator/output/usual.h"
#include "coordinator/query/cohort_figures.h"
#include "coordinator/query/component.h"
#include "coordinator/query/drain.h"
#include "coordinator/query/provenance.h"

static void put_judgement(json_t *object, const struct fbw_report *report,
                          const struct fbw_node_report *node, const struct fbw_gpu_report *gpu)
{
    struct fbw_component component = fbw_component_of_gpu(node, gpu);
    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[gpu->verdict]));
    if (gpu->cohort)
        fbw_json_put(object, "cohort", json_integer(gpu->cohort - report->cohorts));
    fbw_put_figures(object, &component, node->member->node->measured_at);
}

static json_t *gpu_to_json(const struct fbw_report *report, const struct fbw_node_report *node,
                           const struct fbw_gpu_report *gpu)
{
    json_t *object = json_pack("{si}", "index", gpu->gpu->index);
    fbw_json_put(object, "uuid", fbw_json_text(gpu->gpu->uuid));
    fbw_json_put(object, "pci_bus_id", fbw_json_text(gpu->gpu->pci_bus_id));
    fbw_json_put(object, "model", fbw_json_text(gpu->gpu->model));
    fbw_json_put(object, "status", json_string(fbw_status_names[gpu->gpu->status]));
    put_judgement(object, report, node, gpu);
    return object;
}

json_t *fbw_gpu_row_to_json(const struct fbw_report *report, const struct fbw_node_report *node,
                            const struct fbw_gpu_report *gpu)
{
    const struct fbw_node *record = node->member->node;
    struct fbw_component component = fbw_component_of_gpu(node, gpu);
    json_t *object = gpu_to_json(report, node, gpu);
    fbw_json_put(object, "serial", fbw_fact_to_json(&gpu->gpu->facts, FBW_FACT_SERIAL));
    fbw_json_put(object, "host", fbw_json_text(record->host));
    fbw_json_put(object, "source", json_string(fbw_source_names[record->source]));
    fbw_json_put(object, "measured_at", fbw_json_time(record->measured_at));
    fbw_json_put(object, "findings", fbw_codes_to_json(&component));
    return object;
}

static json_t *node_to_json(const struct fbw_report *report, const struct fbw_node_report *judged)
{
    static const char *const pending_names[] = {
        [FBW_NETWORK_PENDING] = "network", [FBW_NODE_PENDING] = "node"};
    const struct fbw_node *node = judged->member->node;
    json_t *gpus = json_array();
    for (size_t i = 0; i < node->gpu_count; i++)
        json_array_append_new(gpus, gpu_to_json(report, judged, &judged->gpus[i]));

    json_t *object = json_object();
    fbw_json_put(object, "host", fbw_json_text(node->host));
    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[judged->verdict]));
    fbw_json_put(object, "status", json_string(fbw_node_status_names[node->status]));
    fbw_json_put(object, "source", json_string(fbw_source_names[node->source]));
    fbw_json_put(object, "measured_at", fbw_json_time(node->measured_at));
    fbw_json_put(object, "pending", fbw_json_text(pending_names[judged->member->pending]));
    fbw_json_put(object, "platform", fbw_fact_to_json(&node->facts, FBW_FACT_PLATFORM));
    fbw_json_put(object, "driver_version", fbw_fact_to_json(&node->facts, FBW_FACT_DRIVER_VERSION));
    struct fbw_component itself = fbw_component_of_node(judged);
    if (node->results.count > 0)
        fbw_put_figures(object, &itself, node->measured_at);
    fbw_json_put(object, "gpus", gpus);
    return object;
}

/* Takes the figures. */
static json_t *cohort_to_json(const struct fbw_report *report, const struct fbw_cohort *cohort,
                              json_t *figures)
{
    json_t *object = json_object();
    fbw_json_put(object, "id", json_integer(cohort - report->cohorts));
    fbw_json_put(object, "label", fbw_json_text(cohort->label));
    fbw_json_put(object, "gpus", json_integer((json_int_t)cohort->gpu_count));
    fbw_json_put(object, "pin_rate", fbw_json_number(cohort->pin_rate));
    fbw_json_put(object, "figures", figures);
    return object;
}

static json_t *cohorts_to_json(const struct fbw_report *report)
{
    json_t *cohorts = json_array();
    struct fbw_cohort_figures *all = fbw_cohort_figures(report);
    for (size_t at = 0; at < report->cohort_count; at++)
        json_array_append_new(cohorts, cohort_to_json(report, &report->cohorts[at],
                                                      fbw_headline_spreads_to_json(&all[at])));
    free(all);
    return cohorts;
}

static json_t *cohort_in_full(const struct fbw_report *report, const struct fbw_cohort *cohort)
{
    json_t *figures = json_object();
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (cohort->figures[test].count)
            fbw_json_put(figures, fbw_tests[test].name, fbw_spread_to_json(&cohort->figures[test]));
    json_t *object = cohort_to_json(report, cohort, figures);
    fbw_json_put(object, "usual_facts", fbw_usual_gpu_facts(report, cohort));
    return object;
}

json_t *fbw_summary_to_json(const struct fbw_report *report)
{
    json_t *object = json_pack("{sIsI}", "nodes", (json_int_t)report->node_count, "gpus",
                               (json_int_t)report->gpu_count);
    json_t *nodes_by_verdict = json_object();
    for (enum fbw_verdict verdict = 0; verdict < FBW_VERDICT_COUNT; verdict++) {
        json_int_t nodes = 0;
        for (size_t i = 0; i < report->node_count; i++)
            nodes += report->nodes[i].verdict == verdict;
        fbw_json_put(nodes_by_verdict, fbw_verdict_names[verdict], json_integer(nodes));
        fbw_json_put(object, fbw_verdict_names[verdict],
                     json_integer((json_int_t)report->gpus_by_verdict[verdict]));
    }
    fbw_json_put(object, "nodes_by_verdict", nodes_by_verdict);
    fbw_put_port_counts(object, report);
    return object;
}

/* Takes the text. */
static void put_scope(json_t *object, char *scope)
{
    fbw_json_put(object, "scope", fbw_json_text(scope));
    free(scope);
}

static json_t *all_but_nodes(const struct fbw_report *report)
{
    struct fbw_date_range dates = fbw_figure_dates(report);
    json_t *object = json_pack("{ss}", "schema", FBW_REPORT_SCHEMA);
    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[report->verdict]));
    fbw_json_put(object, "simulated", json_boolean(report->simulated));
    fbw_put_provenance(object, report);
    put_scope(object, fbw_report_scope(report));
    fbw_json_put(object, "oldest_at", fbw_json_time(dates.oldest));
    fbw_json_put(object, "newest_at", fbw_json_time(dates.newest));
    if (report->fleet->run)
        fbw_json_put(object, "run", fbw_run_summary_to_json(report->fleet->run));
    fbw_json_put(object, "summary", fbw_summary_to_json(report));
    fbw_json_put(object, "findings", fbw_findings_to_json(report->findings, report->finding_count));
    fbw_json_put(object, "cleared", fbw_findings_to_json(report->cleared, report->cleared_count));
    fbw_json_put(object, "network", fbw_network_to_json(report));
    if (!report->fleet->run)
        fbw_json_put(object, "drain", fbw_drain_to_json(report));
    fbw_json_put(object, "limits", fbw_json_strings(&report->limits));
    fbw_json_put(object, "cohorts", cohorts_to_json(report));
    return object;
}

json_t *fbw_report_to_json(const struct fbw_report *report)
{
    json_t *object = all_but_nodes(report), *nodes = json_array();
    FBW_EACH (node, report->nodes, report->node_count)
        json_array_append_new(nodes, node_to_json(report, node));
    fbw_json_put(object, "nodes", nodes);
    return object;
}

static void write_value(FILE *out, const char *before, json_t *value, size_t flags)
{
    fputs(before, out);
    json_dumpf(value, out, FBW_JSON_FLAGS | flags);
    json_decref(value);
}

struct node_text {
    const struct fbw_report *report;
    const struct fbw_node_report *node;
    char *text;
};

static json_t *build_node(const void *context)
{
    const struct node_text *item = context;
    return node_to_json(item->report, item->node);
}

static void dump_node(void *batch, size_t at)
{
    struct node_text *item = (struct node_text *)batch + at;
    item->text = fbw_json_build_and_dump(build_node, item);
}

static void write_nodes(FILE *out, const struct fbw_report *report)
{
    struct node_text batch[256];
    for (size_t first = 0; first < report->node_count; first += FBW_COUNT(batch)) {
        size_t count = 0;
        for (; count < FBW_COUNT(batch) && first + count < report->node_count; count++)
            batch[count] = (struct node_text){report, &report->nodes[first + count], NULL};
        fbw_for_each(count, dump_node, batch);
        for (size_t at = 0; at < count; at++) {
            fprintf(out, "%s%s", first + at ? "," : "", batch[at].text);
            free(batch[at].text);
        }
    }
}

void fbw_write_report_json(FILE *out, const struct fbw_report *report, json_t *more)
{
    write_value(out, "{", all_but_nodes(report), JSON_EMBED);
    fputs(",\"nodes\":[", out);
    write_nodes(out, report);
    write_value(out, json_object_size(more) ? "]," : "]", more, JSON_EMBED);
    fputs("}\n", out);
}

json_t *fbw_report_head(const char *path)
{
    enum { HEAD_BYTES = 64 << 10 };
    static const char findings[] = ",\"findings\":"; /* Within a string, quotes are escaped. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    char *text = fbw_alloc(HEAD_BYTES + 1, 1);
    char *end = read(fd, text, HEAD_BYTES) > 0 ? strstr(text, findings) : NULL;
    close(fd);
    if (end)
        *end = '}';
    json_t *head = end ? json_loadb(text, (size_t)(end + 1 - text), 0, NULL) : NULL;
    free(text);
    return head;
}

static json_t *ceilings_to_json(const struct fbw_facts *facts)
{
    json_t *object = json_object();
    fbw_json_put(object, "memory", fbw_json_number(fbw_pin_rate(facts)));
    if (!fbw_same_text(fbw_fact_text(facts, FBW_FACT_HOST_LINK), "c2c"))
        fbw_json_put(object, "host_link",
                     fbw_json_number(fbw_pcie_rate(fbw_fact(facts, FBW_FACT_PCIE_GEN),
                                                   fbw_fact(facts, FBW_FACT_PCIE_WIDTH))));
    return object;
}

static void put_expected_of_links(json_t *links, const struct fbw_node_report *node)
{
    for (size_t at = 0; at < json_array_size(links); at++) {
        struct fbw_component pair = fbw_component_of_link(node, at);
        json_t *link = json_array_get(links, at);
        fbw_json_put(link, "expected", json_object());
        FBW_EACH (result, pair.results->items, pair.results->count) {
            struct fbw_judged_figure figure = fbw_component_figure(&pair, result->test);
            fbw_put_expected(link, &figure);
        }
    }
}

json_t *fbw_node_detail_to_json(const struct fbw_report *report, const struct fbw_node_report *node)
{
    json_t *object = fbw_node_to_json(node->member->node);
    json_t *cohorts = json_array();
    for (size_t i = 0; i < node->member->node->gpu_count; i++) {
        const struct fbw_gpu_report *gpu = &node->gpus[i];
        json_t *gpu_object = json_array_get(json_object_get(object, "gpus"), i);
        put_judgement(gpu_object, report, node, gpu);
        fbw_json_put(gpu_object, "ceilings", ceilings_to_json(&gpu->gpu->facts));
        fbw_put_usual_curves(json_object_get(gpu_object, "results"), report, node, gpu);

        size_t first = 0;
        while (node->gpus[first].cohort != gpu->cohort)
            first++;
        if (gpu->cohort && first == i)
            json_array_append_new(cohorts, cohort_in_full(report, gpu->cohort));
    }
    json_t *findings = json_array();
    for (size_t i = 0; i < node->finding_count; i++)
        json_array_append_new(findings, fbw_finding_to_json(node->findings[i]));

    struct fbw_component itself = fbw_component_of_node(node);
    fbw_put_figures(object, &itself, node->member->node->measured_at);
    put_expected_of_links(json_object_get(object, "links"), node);
    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[node->verdict]));
    fbw_json_put(object, "findings", findings);
    fbw_json_put(object, "usual_facts", fbw_usual_node_facts(report, node->member->node));
    fbw_json_put(object, "cohorts", cohorts);
    fbw_put_network_detail(object, report, node);
    return object;
}

json_t *fbw_run_summary_to_json(const struct fbw_run *run)
{
    json_t *object = fbw_run_to_json(run);
    json_object_del(object, "schema");
    put_scope(object, fbw_run_scope(run));
    fbw_json_put(object, "hosts", fbw_hosts_to_json(&run->hosts));
    fbw_json_put(object, "partition_hosts", fbw_hosts_to_json(&run->partition_hosts));
    fbw_json_put(object, "host_count", json_integer((json_int_t)run->hosts.count));
    fbw_json_put(object, "partition_host_count",
                 json_integer((json_int_t)run->partition_hosts.count));
    return object;
}

json_t *fbw_tests_to_json(void)
{
    json_t *array = json_array();
    for (const struct fbw_test_info *test = fbw_tests; test < fbw_tests + FBW_TEST_COUNT; test++)
        json_array_append_new(
            array,
            json_pack("{ss ss ss ss ss ss ss ss* ss si sb sb}", "name", test->name, "subject",
                      fbw_subject_kind_names[fbw_test_subject(test - fbw_tests)], "group",
                      test->group, "label", test->label, "unit", test->unit, "bytes", test->bytes,
                      "explanation", test->explanation, "axis", test->axis, "suite",
                      fbw_suite_names[test->suite], "revision", test->revision, "headline",
                      test->headline, "lower_is_better", test->lower_is_better));
    return array;
}
