/* RFC 4180: commas, CRLF, and quotes where a field needs them. An unknown is an empty field. */
#include "coordinator/output/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "config.h"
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

/* A row leaves out the findings about others of its kind, and a port's those about GPUs too. */
static bool is_in_row(const struct fbw_finding *finding, const struct fbw_component *row)
{
    if (row->kind == FBW_SUBJECT_NODE || fbw_finding_is_about(finding, row))
        return true;
    return finding->gpu_count == 0 && !(row->port && finding->ports.count > 0);
}

static void add_findings(FILE *out, const struct fbw_component *row)
{
    struct fbw_strings codes = {0}, notes = {0}, waived = {0}, summaries = {0}, actions = {0};
    for (size_t i = 0; i < row->node->finding_count; i++) {
        const struct fbw_finding *finding = row->node->findings[i];
        if (!is_in_row(finding, row))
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

static void end_header(FILE *out)
{
    fputs(",version,policy\r\n", out);
}

static void end_row(FILE *out, const struct fbw_report *report)
{
    add_text(out, PACKAGE_VERSION);
    add_text(out, report->policy_path);
    fputs("\r\n", out);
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
    fputs(",findings,notes,waived,summary,action,scope,port,port_verdict,network_findings", out);
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (fbw_tests[test].headline && !is_first(test))
            fprintf(out, ",%s,%s.expected", fbw_tests[test].name, fbw_tests[test].name);
        if (fbw_tests[test].headline)
            fprintf(out, ",%s.measured_at", fbw_tests[test].name);
    }
    end_header(out);
}

static void add_facts(FILE *out, const struct fbw_facts *facts, const enum fbw_fact *columns,
                      size_t count)
{
    FBW_EACH (fact, columns, count) {
        if (fbw_fact_table[*fact].type == FBW_TYPE_TEXT)
            add_text(out, fbw_fact_text(facts, *fact));
        else
            add_number(out, fbw_fact(facts, *fact));
    }
}

/* What a row of the GPUs' table draws on. A node without GPUs stands in for both of its parts. */
struct gpu_row {
    struct fbw_component node, gpu, port;
};

static bool is_slower(const struct fbw_port_report *a, const struct fbw_port_report *b)
{
    if (a->verdict != b->verdict)
        return a->verdict > b->verdict;
    return fbw_figure(&a->port->results, FBW_NET_SEND) <
           fbw_figure(&b->port->results, FBW_NET_SEND);
}

/* The port that is nearest to the GPU. Of several, or of all if none is, it is the worst. */
static const struct fbw_port_report *port_of(const struct fbw_node_report *node,
                                             const struct fbw_gpu *gpu)
{
    const struct fbw_port_report *near = NULL, *any = NULL;
    FBW_EACH (port, node->ports, node->member->node->port_count) {
        const char *nearest = fbw_fact_text(&port->port->facts, FBW_FACT_NEAREST_GPU);
        if (!port->in_use)
            continue;
        if (!any || is_slower(port, any))
            any = port;
        if (nearest && fbw_same_text(nearest, gpu->pci_bus_id) && (!near || is_slower(port, near)))
            near = port;
    }
    return near ? near : any;
}

static struct fbw_judged_figure figure_in_row(const struct gpu_row *row, enum fbw_test test)
{
    enum fbw_subject_kind kind = fbw_test_subject(test);
    return fbw_component_figure(kind == FBW_SUBJECT_NODE   ? &row->node
                                : kind == FBW_SUBJECT_PORT ? &row->port
                                                           : &row->gpu,
                                test);
}

/* Those that blame no node and concern the row's host; for a port, only those of its rail. */
static void add_network_findings(FILE *out, const struct fbw_report *report,
                                 const struct fbw_component *row)
{
    struct fbw_strings codes = {0};
    const char *rail = row->port ? report->network.rails[row->port->rail].name : NULL;
    FBW_EACH (finding, report->network.findings, report->network.finding_count) {
        const char *code = fbw_code_names[finding->code];
        if (fbw_finding_weight(finding) != FBW_OK && !fbw_strings_contain(&codes, code) &&
            (!rail || finding->ports.count == 0 || fbw_finding_names_port(finding, rail)) &&
            fbw_strings_contain(&finding->hosts, row->node->member->node->host))
            fbw_strings_add(&codes, code);
    }
    char *joined = fbw_strings_join(&codes, " ");
    add_text(out, joined);
    free(joined);
    fbw_strings_clear(&codes);
}

static void add_figure(FILE *out, struct fbw_judged_figure figure)
{
    add_number(out, figure.median);
    add_number(out, figure.expected);
}

static void add_later_figures(FILE *out, const struct gpu_row *row)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (!fbw_tests[test].headline)
            continue;
        struct fbw_judged_figure figure = figure_in_row(row, test);
        if (!is_first(test))
            add_figure(out, figure);
        add_time(out, figure.measured_at);
    }
}

/* `judged` is NULL for a node without GPUs. */
static void write_row(FILE *out, const struct fbw_report *report,
                      const struct fbw_node_report *node, const struct fbw_gpu_report *judged,
                      const char *scope)
{
    static const struct fbw_gpu no_gpu;
    const struct fbw_node *record = node->member->node;
    const struct fbw_gpu *gpu = judged ? judged->gpu : &no_gpu;
    const struct fbw_port_report *port = port_of(node, gpu);
    struct gpu_row row = {.node = fbw_component_of_node(node)};
    row.gpu = judged ? fbw_component_of_gpu(node, judged) : row.node;
    row.port = port ? fbw_component_of_port(node, port) : row.node;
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
    add_facts(out, &gpu->facts, fact_columns, FBW_COUNT(fact_columns));
    FBW_EACH (test, first_tests, FBW_COUNT(first_tests))
        add_figure(out, figure_in_row(&row, *test));
    add_findings(out, &row.gpu);
    add_text(out, scope);
    add_text(out, port ? port->port->name : NULL);
    add_text(out, port ? fbw_verdict_names[port->verdict] : NULL);
    add_network_findings(out, report, &row.node);
    add_later_figures(out, &row);
    end_row(out, report);
}

void fbw_write_csv(FILE *out, const struct fbw_report *report)
{
    char *scope = fbw_report_scope(report);
    write_header(out);
    for (size_t n = 0; n < report->node_count; n++) {
        const struct fbw_node_report *node = &report->nodes[n];
        if (node->member->node->gpu_count == 0)
            write_row(out, report, node, NULL, scope);
        for (size_t i = 0; i < node->member->node->gpu_count; i++)
            write_row(out, report, node, &node->gpus[i], scope);
    }
    free(scope);
}

static const enum fbw_fact port_fact_columns[] = {
    FBW_FACT_PORT_STATE, FBW_FACT_LINK_LAYER, FBW_FACT_RATE_GBIT_PER_S, FBW_FACT_MTU,
    FBW_FACT_FIRMWARE,   FBW_FACT_PCIE_GEN,   FBW_FACT_PCIE_WIDTH,      FBW_FACT_NEAREST_GPU,
};

static void write_port_header(FILE *out)
{
    fputs("host,port,pci_bus_id,rail,switch,verdict,node_verdict,source,measured_at", out);
    FBW_EACH (fact, port_fact_columns, FBW_COUNT(port_fact_columns))
        add_text(out, fbw_fact_table[*fact].name);
    fputs(",findings,notes,waived,summary,action,scope,network_findings", out);
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_test_subject(test) == FBW_SUBJECT_PORT)
            fprintf(out, ",%s,%s.expected,%s.measured_at", fbw_tests[test].name,
                    fbw_tests[test].name, fbw_tests[test].name);
    end_header(out);
}

static void write_port_row(FILE *out, const struct fbw_report *report, struct fbw_component row,
                           const char *scope)
{
    const struct fbw_node *record = row.node->member->node;
    const struct fbw_port *port = row.port->port;
    write_text(out, record->host);
    add_text(out, port->name);
    add_text(out, port->pci_bus_id);
    add_text(out, report->network.rails[row.port->rail].name);
    add_text(out, port->leaf);
    add_text(out, row.port->in_use ? fbw_verdict_names[row.port->verdict] : NULL);
    add_text(out, fbw_verdict_names[row.node->verdict]);
    add_text(out, fbw_source_names[record->source]);
    add_time(out, record->measured_at);
    add_facts(out, &port->facts, port_fact_columns, FBW_COUNT(port_fact_columns));
    add_findings(out, &row);
    add_text(out, scope);
    add_network_findings(out, report, &row);
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (fbw_test_subject(test) != FBW_SUBJECT_PORT)
            continue;
        struct fbw_judged_figure figure = fbw_component_figure(&row, test);
        add_figure(out, figure);
        add_time(out, figure.measured_at);
    }
    end_row(out, report);
}

void fbw_write_ports_csv(FILE *out, const struct fbw_report *report)
{
    char *scope = fbw_report_scope(report);
    write_port_header(out);
    FBW_EACH (node, report->nodes, report->node_count)
        FBW_EACH (port, node->ports, node->member->node->port_count)
            write_port_row(out, report, fbw_component_of_port(node, port), scope);
    free(scope);
}
