#include "coordinator/output/json.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "common/record_json.h"
#include "coordinator/output/usual.h"

static json_t *findings_to_json(const struct fbw_finding *findings, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, fbw_finding_to_json(&findings[i]));
    return array;
}

/* Further digits are noise, which a large fleet's report would carry uncompressed. */
static json_t *four_digits(double figure)
{
    double scale = figure > 0 ? pow(10, 3 - floor(log10(figure))) : 1;
    return fbw_json_number(round(figure * scale) / scale);
}

static json_t *headline_figures(const struct fbw_results *results)
{
    json_t *object = json_object();
    for (size_t i = 0; i < results->count; i++) {
        const struct fbw_test_info *test = &fbw_tests[results->items[i].test];
        if (test->headline)
            fbw_json_put(object, test->name, four_digits(results->items[i].median));
    }
    return object;
}

static void put_judgement(json_t *object, const struct fbw_report *report,
                          const struct fbw_gpu_report *gpu)
{
    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[gpu->verdict]));
    if (gpu->cohort)
        fbw_json_put(object, "cohort", json_integer(gpu->cohort - report->cohorts));
    fbw_json_put(object, "expected", headline_figures(&gpu->expected));
}

json_t *fbw_gpu_report_to_json(const struct fbw_report *report, const struct fbw_gpu_report *gpu)
{
    json_t *object = json_pack("{si}", "index", gpu->gpu->index);
    fbw_json_put(object, "uuid", fbw_json_text(gpu->gpu->uuid));
    fbw_json_put(object, "pci_bus_id", fbw_json_text(gpu->gpu->pci_bus_id));
    fbw_json_put(object, "model", fbw_json_text(gpu->gpu->model));
    fbw_json_put(object, "status", json_string(fbw_status_names[gpu->gpu->status]));
    fbw_json_put(object, "figures", headline_figures(&gpu->gpu->results));
    put_judgement(object, report, gpu);
    return object;
}

json_t *fbw_gpu_row_to_json(const struct fbw_report *report, const struct fbw_node_report *node,
                            const struct fbw_gpu_report *gpu)
{
    json_t *codes = json_array();
    for (size_t i = 0; i < node->finding_count; i++)
        if (fbw_finding_names_gpu(node->findings[i], gpu->gpu->index))
            json_array_append_new(codes, json_string(fbw_code_names[node->findings[i]->code]));

    const struct fbw_node *record = node->member->node;
    json_t *object = fbw_gpu_report_to_json(report, gpu);
    fbw_json_put(object, "host", fbw_json_text(record->host));
    fbw_json_put(object, "source", json_string(fbw_source_names[record->source]));
    fbw_json_put(object, "measured_at", fbw_json_time(record->measured_at));
    fbw_json_put(object, "findings", codes);
    return object;
}

static json_t *node_to_json(const struct fbw_report *report, const struct fbw_node_report *judged)
{
    const struct fbw_node *node = judged->member->node;
    json_t *gpus = json_array();
    for (size_t i = 0; i < node->gpu_count; i++)
        json_array_append_new(gpus, fbw_gpu_report_to_json(report, &judged->gpus[i]));

    json_t *object = json_object();
    fbw_json_put(object, "host", fbw_json_text(node->host));
    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[judged->verdict]));
    fbw_json_put(object, "status", json_string(fbw_node_status_names[node->status]));
    fbw_json_put(object, "source", json_string(fbw_source_names[node->source]));
    fbw_json_put(object, "measured_at", fbw_json_time(node->measured_at));
    fbw_json_put(object, "platform", fbw_fact_to_json(&node->facts, FBW_FACT_PLATFORM));
    fbw_json_put(object, "driver_version", fbw_fact_to_json(&node->facts, FBW_FACT_DRIVER_VERSION));
    fbw_json_put(object, "gpus", gpus);
    return object;
}

static json_t *spread_to_json(const struct fbw_spread *spread)
{
    json_t *object = json_pack("{sI}", "count", (json_int_t)spread->count);
    fbw_json_put(object, "min", fbw_json_number(spread->min));
    fbw_json_put(object, "lower_quartile", fbw_json_number(spread->lower_quartile));
    fbw_json_put(object, "median", fbw_json_number(spread->median));
    fbw_json_put(object, "upper_quartile", fbw_json_number(spread->upper_quartile));
    fbw_json_put(object, "max", fbw_json_number(spread->max));
    return object;
}

static json_t *cohort_to_json(const struct fbw_report *report, const struct fbw_cohort *cohort,
                              bool in_full)
{
    json_t *figures = json_object();
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (cohort->figures[test].count && (in_full || fbw_tests[test].headline))
            fbw_json_put(figures, fbw_tests[test].name, spread_to_json(&cohort->figures[test]));

    json_t *object = json_object();
    fbw_json_put(object, "id", json_integer(cohort - report->cohorts));
    fbw_json_put(object, "label", fbw_json_text(cohort->label));
    fbw_json_put(object, "gpus", json_integer((json_int_t)cohort->gpu_count));
    fbw_json_put(object, "pin_rate", fbw_json_number(cohort->pin_rate));
    fbw_json_put(object, "figures", figures);
    if (in_full)
        fbw_json_put(object, "usual_facts", fbw_usual_gpu_facts(report, cohort));
    return object;
}

static json_t *summary_to_json(const struct fbw_report *report)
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
    return object;
}

json_t *fbw_report_to_json(const struct fbw_report *report)
{
    json_t *cohorts = json_array();
    for (size_t i = 0; i < report->cohort_count; i++)
        json_array_append_new(cohorts, cohort_to_json(report, &report->cohorts[i], false));
    json_t *nodes = json_array();
    for (size_t i = 0; i < report->node_count; i++)
        json_array_append_new(nodes, node_to_json(report, &report->nodes[i]));

    json_t *object = json_pack("{ss}", "schema", FBW_REPORT_SCHEMA);
    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[report->verdict]));
    fbw_json_put(object, "simulated", json_boolean(report->simulated));
    fbw_json_put(object, "oldest_at", fbw_json_time(report->oldest_at));
    fbw_json_put(object, "newest_at", fbw_json_time(report->newest_at));
    if (report->fleet->run)
        fbw_json_put(object, "run", fbw_run_summary_to_json(report->fleet->run));
    fbw_json_put(object, "summary", summary_to_json(report));
    fbw_json_put(object, "findings", findings_to_json(report->findings, report->finding_count));
    fbw_json_put(object, "cleared", findings_to_json(report->cleared, report->cleared_count));
    fbw_json_put(object, "limits", fbw_json_strings(&report->limits));
    fbw_json_put(object, "cohorts", cohorts);
    fbw_json_put(object, "nodes", nodes);
    return object;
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

json_t *fbw_node_detail_to_json(const struct fbw_report *report, const struct fbw_node_report *node)
{
    json_t *object = fbw_node_to_json(node->member->node);
    json_t *cohorts = json_array();
    for (size_t i = 0; i < node->member->node->gpu_count; i++) {
        const struct fbw_gpu_report *gpu = &node->gpus[i];
        json_t *gpu_object = json_array_get(json_object_get(object, "gpus"), i);
        put_judgement(gpu_object, report, gpu);
        fbw_json_put(gpu_object, "ceilings", ceilings_to_json(&gpu->gpu->facts));

        size_t first = 0;
        while (node->gpus[first].cohort != gpu->cohort)
            first++;
        if (gpu->cohort && first == i)
            json_array_append_new(cohorts, cohort_to_json(report, gpu->cohort, true));
    }
    json_t *findings = json_array();
    for (size_t i = 0; i < node->finding_count; i++)
        json_array_append_new(findings, fbw_finding_to_json(node->findings[i]));

    fbw_json_put(object, "verdict", json_string(fbw_verdict_names[node->verdict]));
    fbw_json_put(object, "findings", findings);
    fbw_json_put(object, "usual_facts", fbw_usual_node_facts(report, node->member->node));
    fbw_json_put(object, "cohorts", cohorts);
    return object;
}

static void fold_member(json_t *object, const char *key, const struct fbw_strings *hosts)
{
    char *folded = fbw_hostlist_fold(hosts);
    fbw_json_put(object, key, fbw_json_text(folded));
    free(folded);
}

json_t *fbw_run_summary_to_json(const struct fbw_run *run)
{
    json_t *object = fbw_run_to_json(run);
    json_object_del(object, "schema");
    fold_member(object, "hosts", &run->hosts);
    fold_member(object, "partition_hosts", &run->partition_hosts);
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
            array, json_pack("{ss ss ss ss ss ss ss* ss si sb sb}", "name", test->name, "group",
                             test->group, "label", test->label, "unit", test->unit, "bytes",
                             test->bytes, "explanation", test->explanation, "axis", test->axis,
                             "suite", fbw_suite_names[test->suite], "revision", test->revision,
                             "headline", test->headline, "lower_is_better", test->lower_is_better));
    return array;
}
