/* RFC 4180: commas, CRLF, and quotes where a field needs them. An unknown is an empty field. */
#include "coordinator/output/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/query/component.h"
#include "coordinator/query/freshness.h"

/* Spreadsheets run a field that starts with one of these, even after blanks or inside quotes. */
static bool is_formula(const char *text)
{
    text += strspn(text, " ");
    return *text && strchr("=+-@", *text);
}

static void write_text(FILE *out, const char *text)
{
    char *inert = fbw_strdup(text ? text : "");
    fbw_blank_controls(inert);
    bool quoted = strpbrk(inert, ",;\"") != NULL;
    fputs(quoted ? "\"" : "", out);
    fputs(is_formula(inert) ? "'" : "", out);
    for (const char *c = inert; *c; c++) {
        if (*c == '"')
            fputc('"', out);
        fputc(*c, out);
    }
    fputs(quoted ? "\"" : "", out);
    free(inert);
}

static void add_text(FILE *out, const char *text)
{
    fputc(',', out);
    write_text(out, text);
}

static void add_number(FILE *out, double number)
{
    fputc(',', out);
    if (isfinite(number))
        fprintf(out, "%.7g", number);
}

static void add_time(FILE *out, time_t when)
{
    add_text(out, when ? fbw_format_time(when).text : NULL);
}

/* The node's own findings stand in each of its rows. */
static void add_findings(FILE *out, const struct fbw_node_report *node, const struct fbw_gpu *gpu)
{
    struct fbw_strings codes = {0}, notes = {0}, waived = {0}, summaries = {0}, actions = {0};
    for (size_t i = 0; i < node->finding_count; i++) {
        const struct fbw_finding *finding = node->findings[i];
        if (finding->gpu_count && gpu && !fbw_finding_names_gpu(finding, gpu->index))
            continue;
        struct fbw_strings *list = finding->waiver                 ? &waived
                                   : finding->severity == FBW_NOTE ? &notes
                                                                   : &codes;
        fbw_strings_add(list, fbw_code_names[finding->code]);
        if (list == &codes) {
            fbw_strings_add(&summaries, finding->summary);
            fbw_strings_add(&actions, finding->action);
        }
    }
    struct fbw_strings *lists[] = {&codes, &notes, &waived, &summaries, &actions};
    for (size_t i = 0; i < FBW_COUNT(lists); i++) {
        char *joined = fbw_strings_join(lists[i], lists[i] == &summaries ? " | " : " ");
        add_text(out, joined);
        free(joined);
        fbw_strings_clear(lists[i]);
    }
}

static const enum fbw_fact fact_columns[] = {
    FBW_FACT_SERIAL,   FBW_FACT_PCI_DEVICE_ID, FBW_FACT_VBIOS,
    FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_WIDTH,    FBW_FACT_NVLINKS_ACTIVE,
};

/* Release 0.1 had these before the findings. Programs may count columns, so whatever has come
 * since stands at the end. */
static const enum fbw_test first_tests[] = {
    FBW_MEMORY_READ, FBW_MEMORY_WRITE, FBW_MEMORY_COPY, FBW_MEMORY_TRIAD,
    FBW_COMPUTE_FMA, FBW_HOST_H2D,     FBW_HOST_D2H,    FBW_OVERLAP_EFFICIENCY,
};

static bool is_first(enum fbw_test test)
{
    FBW_EACH (first, first_tests, FBW_COUNT(first_tests))
        if (*first == test)
            return true;
    return false;
}

static void write_header(FILE *out)
{
    fputs("host,gpu,uuid,pci_bus_id,model,verdict,node_verdict,status,source,measured_at,platform,"
          "driver_version",
          out);
    for (size_t i = 0; i < FBW_COUNT(fact_columns); i++)
        add_text(out, fbw_fact_table[fact_columns[i]].name);
    FBW_EACH (test, first_tests, FBW_COUNT(first_tests))
        fprintf(out, ",%s,%s.expected", fbw_tests[*test].name, fbw_tests[*test].name);
    fputs(",findings,notes,waived,summary,action,scope", out);
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (fbw_tests[test].headline && !is_first(test))
            fprintf(out, ",%s,%s.expected", fbw_tests[test].name, fbw_tests[test].name);
        if (fbw_tests[test].headline)
            fprintf(out, ",%s.measured_at", fbw_tests[test].name);
    }
    fputs("\r\n", out);
}

static void add_facts(FILE *out, const struct fbw_facts *facts)
{
    for (size_t i = 0; i < FBW_COUNT(fact_columns); i++) {
        if (fbw_fact_table[fact_columns[i]].type == FBW_TYPE_TEXT)
            add_text(out, fbw_fact_text(facts, fact_columns[i]));
        else
            add_number(out, fbw_fact(facts, fact_columns[i]));
    }
}

/* The node's own figures stand in each of its rows. */
static struct fbw_judged_figure figure_in_row(const struct fbw_node_report *node,
                                              const struct fbw_gpu_report *gpu, enum fbw_test test)
{
    struct fbw_component component = gpu && fbw_test_subject(test) != FBW_SUBJECT_NODE
                                         ? fbw_component_of_gpu(node, gpu)
                                         : fbw_component_of_node(node);
    return fbw_component_figure(&component, test);
}

static void add_figure(FILE *out, struct fbw_judged_figure figure)
{
    add_number(out, figure.median);
    add_number(out, figure.expected);
}

static void add_later_figures(FILE *out, const struct fbw_node_report *node,
                              const struct fbw_gpu_report *gpu)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (!fbw_tests[test].headline)
            continue;
        struct fbw_judged_figure figure = figure_in_row(node, gpu, test);
        if (!is_first(test))
            add_figure(out, figure);
        add_time(out, figure.measured_at);
    }
}

/* `judged` is NULL for a node without GPUs. */
static void write_row(FILE *out, const struct fbw_node_report *node,
                      const struct fbw_gpu_report *judged, const char *scope)
{
    static const struct fbw_gpu no_gpu;
    const struct fbw_node *record = node->member->node;
    const struct fbw_gpu *gpu = judged ? judged->gpu : &no_gpu;
    write_text(out, record->host);
    add_number(out, judged ? (double)gpu->index : NAN);
    add_text(out, gpu->uuid);
    add_text(out, gpu->pci_bus_id);
    add_text(out, gpu->model);
    add_text(out, fbw_verdict_names[judged ? judged->verdict : node->verdict]);
    add_text(out, fbw_verdict_names[node->verdict]);
    add_text(out, judged ? fbw_status_names[gpu->status] : fbw_node_status_names[record->status]);
    add_text(out, fbw_source_names[record->source]);
    add_time(out, record->measured_at);
    add_text(out, fbw_fact_text(&record->facts, FBW_FACT_PLATFORM));
    add_text(out, fbw_fact_text(&record->facts, FBW_FACT_DRIVER_VERSION));
    add_facts(out, &gpu->facts);
    FBW_EACH (test, first_tests, FBW_COUNT(first_tests))
        add_figure(out, figure_in_row(node, judged, *test));
    add_findings(out, node, judged ? gpu : NULL);
    add_text(out, scope);
    add_later_figures(out, node, judged);
    fputs("\r\n", out);
}

void fbw_write_csv(FILE *out, const struct fbw_report *report)
{
    char *scope = fbw_report_scope(report);
    write_header(out);
    for (size_t n = 0; n < report->node_count; n++) {
        const struct fbw_node_report *node = &report->nodes[n];
        if (node->member->node->gpu_count == 0)
            write_row(out, node, NULL, scope);
        for (size_t i = 0; i < node->member->node->gpu_count; i++)
            write_row(out, node, &node->gpus[i], scope);
    }
    free(scope);
}
