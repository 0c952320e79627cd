/* Every metric is a gauge and a row of one table. The format wants a metric's samples together, so
 * each row walks the fleet, whose labels are escaped once beforehand. */
#include "web/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "config.h"
#include "coordinator/query/component.h"
#include "coordinator/query/finding_order.h"
#include "coordinator/query/freshness.h"

enum { GPU_FINDINGS_MAX = 3 };

enum scope { OF_FLEET, OF_NODE, OF_GPU, OF_PORT, OF_SWITCH };

/* What a sample is about. */
struct subject {
    enum scope scope;
    char *labels;
    const struct fbw_report *report;
    enum fbw_verdict verdict;
    struct fbw_component component; /* Of a node, a GPU or a port. */
    const struct fbw_switch_report *leaf;
};

struct metric {
    const char *name;
    enum scope scope;
    void (*write)(FILE *out, const struct metric *metric, const struct subject *subject);
    const char *help;
    double (*value)(const struct metric *metric, const struct fbw_judged_figure *figure);
    const char *unit; /* For medians: the tests' unit, and how many base units it holds. */
    double scale;
    const char *labels; /* Beyond its subject's, for the manual. */
};

/* As exit statuses and Nagios have them. */
static const int verdict_values[] = {[FBW_WARNING] = 1, [FBW_CRITICAL] = 2, [FBW_UNKNOWN] = 3};

static void write_heading(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

/* `more` holds further labels, escaped. An unknown value gives no sample. */
static void sample(FILE *out, const struct metric *metric, const struct subject *subject,
                   const char *more, double value)
{
    if (!isfinite(value))
        return;
    if (*subject->labels || *more)
        fprintf(out, "%s{%s%s%s} %.10g\n", metric->name, subject->labels,
                *subject->labels && *more ? "," : "", more, value);
    else
        fprintf(out, "%s %.10g\n", metric->name, value);
}

/* One invalid byte would void the whole scrape, so the text is made UTF-8 as it is for JSON. */
static void write_label(FILE *out, const char *name, const char *value)
{
    json_t *text = fbw_json_text(value ? value : "");
    fprintf(out, "%s=\"", name);
    for (const char *c = json_string_value(text); *c; c++) {
        if (strchr("\\\"\n", *c))
            fputc('\\', out);
        fputc(*c == '\n' ? 'n' : *c, out);
    }
    fputs("\",", out);
    json_decref(text);
}

struct label {
    char text[96];
};

static struct label label(const char *name, const char *value)
{
    struct label made;
    snprintf(made.text, sizeof made.text, "%s=\"%s\"", name, value);
    return made;
}

static struct label finding_label(enum fbw_code code, enum fbw_verdict severity)
{
    struct label made;
    snprintf(made.text, sizeof made.text, "code=\"%s\",severity=\"%s\"", fbw_code_names[code],
             fbw_severity_names[severity]);
    return made;
}

static void verdict(FILE *out, const struct metric *metric, const struct subject *subject)
{
    sample(out, metric, subject, "", verdict_values[subject->verdict]);
}

static void simulated(FILE *out, const struct metric *metric, const struct subject *fleet)
{
    sample(out, metric, fleet, "", fleet->report->simulated);
}

static void node_counts(FILE *out, const struct metric *metric, const struct subject *fleet)
{
    double counts[FBW_VERDICT_COUNT] = {0};
    for (size_t i = 0; i < fleet->report->node_count; i++)
        counts[fleet->report->nodes[i].verdict]++;
    for (enum fbw_verdict each = 0; each < FBW_VERDICT_COUNT; each++)
        sample(out, metric, fleet, label("verdict", fbw_verdict_names[each]).text, counts[each]);
}

static void gpu_counts(FILE *out, const struct metric *metric, const struct subject *fleet)
{
    for (enum fbw_verdict each = 0; each < FBW_VERDICT_COUNT; each++)
        sample(out, metric, fleet, label("verdict", fbw_verdict_names[each]).text,
               (double)fleet->report->gpus_by_verdict[each]);
}

static void port_counts(FILE *out, const struct metric *metric, const struct subject *fleet)
{
    for (enum fbw_verdict each = 0; each < FBW_VERDICT_COUNT; each++)
        sample(out, metric, fleet, label("verdict", fbw_verdict_names[each]).text,
               (double)fleet->report->network.ports_by_verdict[each]);
}

static bool is_covered(const struct fbw_node_report *node)
{
    for (size_t i = 0; i < node->finding_count; i++)
        if (node->findings[i]->kind == FBW_UNMEASURED && node->findings[i]->severity != FBW_NOTE)
            return false;
    return true;
}

static void coverage(FILE *out, const struct metric *metric, const struct subject *fleet)
{
    const struct fbw_report *report = fleet->report;
    const struct fbw_run *run = report->fleet->run;
    size_t known = MAX(report->node_count, run ? run->partition_hosts.count : 0);
    double covered = 0;
    for (size_t i = 0; i < report->node_count; i++)
        covered += is_covered(&report->nodes[i]);
    sample(out, metric, fleet, "", known ? covered / (double)known : 0);
}

static void finding_counts(FILE *out, const struct metric *metric, const struct subject *fleet)
{
    double counts[FBW_CODE_COUNT][FBW_VERDICT_COUNT] = {0};
    size_t count;
    const struct fbw_finding **findings = fbw_standing_findings(fleet->report, &count);
    for (size_t i = 0; i < count; i++)
        counts[findings[i]->code][findings[i]->severity] += !findings[i]->waiver;
    free(findings);
    for (enum fbw_code code = 0; code < FBW_CODE_COUNT; code++)
        for (enum fbw_verdict severity = 0; severity < FBW_VERDICT_COUNT; severity++)
            if (counts[code][severity] > 0)
                sample(out, metric, fleet, finding_label(code, severity).text,
                       counts[code][severity]);
}

static void waived_count(FILE *out, const struct metric *metric, const struct subject *fleet)
{
    size_t count;
    const struct fbw_finding **findings = fbw_standing_findings(fleet->report, &count);
    double waived = 0;
    for (size_t i = 0; i < count; i++)
        waived += findings[i]->waiver != NULL;
    free(findings);
    sample(out, metric, fleet, "", waived);
}

static char *network_labels(const struct fbw_finding *finding)
{
    char *hosts = fbw_hostlist_fold(&finding->hosts),
         *rails = fbw_strings_join(&finding->ports, ",");
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    write_label(out, "switch", finding->leaf);
    write_label(out, "rails", rails);
    write_label(out, "hosts", hosts);
    write_label(out, "source", fbw_source_names[finding->source]);
    fputs(finding_label(finding->code, finding->severity).text, out);
    free(rails);
    free(hosts);
    return fbw_string_end(&stream);
}

/* A series must not repeat, and names that differ only in invalid bytes come out the same. */
static bool is_new(json_t *seen, const char *labels)
{
    return !json_object_get(seen, labels) && json_object_set_new(seen, labels, json_true()) == 0;
}

static void network_findings(FILE *out, const struct metric *metric, const struct subject *fleet)
{
    json_t *seen = json_object();
    FBW_EACH (finding, fleet->report->network.findings, fleet->report->network.finding_count) {
        char *labels = network_labels(finding);
        if (!finding->waiver && is_new(seen, labels))
            sample(out, metric, fleet, labels, 1);
        free(labels);
    }
    json_decref(seen);
}

static void switch_ratio(FILE *out, const struct metric *metric, const struct subject *subject)
{
    const struct fbw_switch_report *leaf = subject->leaf;
    sample(out, metric, subject, "", round(leaf->throughput / leaf->expected * 1e4) / 1e4);
}

static void switch_date(FILE *out, const struct metric *metric, const struct subject *subject)
{
    if (subject->leaf->measured_at)
        sample(out, metric, subject, "", (double)subject->leaf->measured_at);
}

static void measured_at(FILE *out, const struct metric *metric, const struct subject *subject)
{
    const struct fbw_node *node = subject->component.node->member->node;
    if (node->measured_at && (node->gpu_count || node->status != FBW_NODE_UNREACHED))
        sample(out, metric, subject, "", (double)node->measured_at);
}

/* Findings come worst first, so a code that stands twice shows at its worse severity. */
static void own_findings(FILE *out, const struct metric *metric, const struct subject *subject)
{
    bool shown[FBW_CODE_COUNT] = {0};
    const struct fbw_node_report *node = subject->component.node;
    int room = subject->scope == OF_GPU ? GPU_FINDINGS_MAX : FBW_CODE_COUNT;
    for (size_t i = 0; room > 0 && i < node->finding_count; i++) {
        const struct fbw_finding *finding = node->findings[i];
        if (!fbw_finding_is_about(finding, &subject->component) || finding->waiver ||
            shown[finding->code])
            continue;
        sample(out, metric, subject, finding_label(finding->code, finding->severity).text, 1);
        shown[finding->code] = true;
        room--;
    }
}

/* Without a result unless the test is a headline. */
static struct fbw_judged_figure figure_of(const struct subject *subject, enum fbw_test test)
{
    if (!fbw_tests[test].headline)
        return (struct fbw_judged_figure){0};
    return fbw_component_figure(&subject->component, test);
}

static double median(const struct metric *metric, const struct fbw_judged_figure *figure)
{
    return strcmp(fbw_tests[figure->test].unit, metric->unit) == 0 ? figure->median * metric->scale
                                                                   : NAN;
}

static double ratio(const struct metric *metric, const struct fbw_judged_figure *figure)
{
    (void)metric;
    return round(figure->median / figure->expected * 1e4) / 1e4;
}

/* Most figures are as old as their node's date, and a large fleet cannot spare the series. */
static double other_date(const struct metric *metric, const struct fbw_judged_figure *figure)
{
    (void)metric;
    bool differs = figure->measured_at != figure->of.node->member->node->measured_at;
    return differs ? (double)figure->measured_at : NAN;
}

static void figures(FILE *out, const struct metric *metric, const struct subject *subject)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        struct fbw_judged_figure figure = figure_of(subject, test);
        double value = figure.result ? metric->value(metric, &figure) : NAN;
        if (!isnan(value))
            sample(out, metric, subject, label("test", fbw_tests[test].name).text, value);
    }
}

static void info(FILE *out, const struct metric *metric, const struct subject *fleet)
{
    char *scope = fbw_report_scope(fleet->report);
    struct fbw_string_stream stream;
    FILE *labels = fbw_string_begin(&stream);
    write_label(labels, "policy", fleet->report->policy_path);
    write_label(labels, "scope", scope);
    fputs(label("version", PACKAGE_VERSION).text, labels);
    char *text = fbw_string_end(&stream);
    sample(out, metric, fleet, text, 1);
    free(text);
    free(scope);
}

#define VERDICTS "0 ok, 1 warning, 2 critical, 3 unknown."
#define DATE_HELP "When a figure was measured, unless that is when its node last was."

static const struct metric metrics[] = {
    {"fleetbw_info", OF_FLEET, info,
     .help = "1, with the release, the policy's file, and the scope of a limited run.",
     .labels = "`policy`, `scope`, `version`"},
    {"fleetbw_verdict", OF_FLEET, verdict, .help = "The fleet's verdict: " VERDICTS},
    {"fleetbw_simulated", OF_FLEET, simulated, .help = "1 if any record is simulated."},
    {"fleetbw_nodes", OF_FLEET, node_counts, .help = "Nodes by verdict.", .labels = "`verdict`"},
    {"fleetbw_gpus", OF_FLEET, gpu_counts, .help = "GPUs by verdict.", .labels = "`verdict`"},
    {"fleetbw_ports", OF_FLEET, port_counts, .help = "Network ports in use, by verdict.",
     .labels = "`verdict`"},
    {"fleetbw_coverage_ratio", OF_FLEET, coverage,
     .help = "The share of known nodes with nothing unmeasured, unreadable or stale."},
    {"fleetbw_findings", OF_FLEET, finding_counts,
     .help = "Findings that stand and are not waived.", .labels = "`code`, `severity`"},
    {"fleetbw_waived_findings", OF_FLEET, waived_count, .help = "Findings that are waived."},
    {"fleetbw_network_finding", OF_FLEET, network_findings,
     .help = "1 for each finding that blames no node and is not waived.",
     .labels = "`switch`, `rails`, `hosts`, `source`, `code`, `severity`"},
    {"fleetbw_node_verdict", OF_NODE, verdict,
     .help = "The worst of a node, its GPUs and its ports: " VERDICTS},
    {"fleetbw_node_measured_timestamp_seconds", OF_NODE, measured_at,
     .help = "When the node was last measured."},
    {"fleetbw_node_finding", OF_NODE, own_findings,
     .help = "1 for each finding about the node itself that is not waived.",
     .labels = "`code`, `severity`"},
    {"fleetbw_node_bandwidth_bytes_per_second", OF_NODE, figures,
     "The median rate of a headline test of the whole node.", median, "GB/s", 1e9,
     .labels = "`test`"},
    {"fleetbw_node_expected_ratio", OF_NODE, figures, "That rate over the one of like nodes.",
     .value = ratio, .labels = "`test`"},
    {"fleetbw_node_figure_timestamp_seconds", OF_NODE, figures, DATE_HELP, .value = other_date,
     .labels = "`test`"},
    {"fleetbw_gpu_verdict", OF_GPU, verdict, .help = "A GPU's verdict: " VERDICTS},
    {"fleetbw_gpu_finding", OF_GPU, own_findings,
     .help = "1 for each of a GPU's worst findings that are not waived.",
     .labels = "`code`, `severity`"},
    {"fleetbw_gpu_bandwidth_bytes_per_second", OF_GPU, figures,
     "A headline test's median rate; for pairs, that of the GPU's median pair.", median, "GB/s",
     1e9, .labels = "`test`"},
    {"fleetbw_gpu_compute_flops", OF_GPU, figures, "Floating-point operations a second.", median,
     "GFLOP/s", 1e9, .labels = "`test`"},
    {"fleetbw_gpu_efficiency_ratio", OF_GPU, figures, "A headline test's efficiency.", median, "%",
     0.01, .labels = "`test`"},
    {"fleetbw_gpu_expected_ratio", OF_GPU, figures,
     "A headline figure over that of a healthy card.", .value = ratio, .labels = "`test`"},
    {"fleetbw_gpu_figure_timestamp_seconds", OF_GPU, figures, DATE_HELP, .value = other_date,
     .labels = "`test`"},
    {"fleetbw_port_verdict", OF_PORT, verdict, .help = "A port's verdict: " VERDICTS},
    {"fleetbw_port_finding", OF_PORT, own_findings,
     .help = "1 for each of a port's findings that are not waived.",
     .labels = "`code`, `severity`"},
    {"fleetbw_port_bandwidth_bytes_per_second", OF_PORT, figures,
     "A port's rate with its best partner.", median, "GB/s", 1e9, .labels = "`test`"},
    {"fleetbw_port_latency_seconds", OF_PORT, figures, "A port's latency with its best partner.",
     median, "us", 1e-6, .labels = "`test`"},
    {"fleetbw_port_expected_ratio", OF_PORT, figures,
     "A port's figure over that of a healthy port of its rail.", .value = ratio,
     .labels = "`test`"},
    {"fleetbw_port_figure_timestamp_seconds", OF_PORT, figures, DATE_HELP, .value = other_date,
     .labels = "`test`"},
    {"fleetbw_switch_verdict", OF_SWITCH, verdict,
     .help = "A leaf's verdict on one rail: " VERDICTS},
    {"fleetbw_switch_expected_ratio", OF_SWITCH, switch_ratio,
     .help = "Its rate to other leaves over that of a healthy leaf."},
    {"fleetbw_switch_measured_timestamp_seconds", OF_SWITCH, switch_date,
     .help = "When that rate was measured."},
};

/* A GPU's are dcgm-exporter's, but for modelName, which `promtool check metrics` rejects. */
static char *labels_of(const struct fbw_report *report, const struct fbw_component *of)
{
    const struct fbw_node *node = of->node->member->node;
    const struct fbw_gpu *gpu = of->gpu ? of->gpu->gpu : NULL;
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    if (gpu) {
        write_label(out, "UUID", gpu->uuid);
        fprintf(out, "gpu=\"%d\",", gpu->index);
        write_label(out, "pci_bus_id", gpu->pci_bus_id);
        write_label(out, "model_name", gpu->model);
    }
    if (of->port) {
        write_label(out, "port", of->port->port->name);
        write_label(out, "rail", report->network.rails[of->port->rail].name);
        write_label(out, "switch", of->port->port->leaf);
    }
    write_label(out, "hostname", node->host);
    fputs(label("source", fbw_source_names[node->source]).text, out);
    return fbw_string_end(&stream);
}

static char *switch_labels(const struct fbw_report *report, const struct fbw_switch_report *leaf)
{
    const struct fbw_node_report *node =
        leaf->hosts.count ? fbw_report_node(report, leaf->hosts.items[0]) : NULL;
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    write_label(out, "switch", leaf->name);
    write_label(out, "rail", report->network.rails[leaf->rail].name);
    write_label(out, "platform", report->network.rails[leaf->rail].platform);
    enum fbw_source source = report->simulated ? FBW_SIMULATED : FBW_MEASURED;
    fputs(label("source", fbw_source_names[node ? node->member->node->source : source]).text, out);
    return fbw_string_end(&stream);
}

struct subjects {
    const struct fbw_report *report;
    json_t *seen; /* Their labels. */
    struct subject *items;
    size_t count;
};

/* Takes the subject's labels. False if another has the same. */
static bool add(struct subjects *all, struct subject subject)
{
    subject.report = all->report;
    if (!is_new(all->seen, subject.labels)) {
        free(subject.labels);
        return false;
    }
    *FBW_APPEND(all->items, all->count) = subject;
    return true;
}

static bool add_component(struct subjects *all, enum scope scope, enum fbw_verdict worst,
                          struct fbw_component component)
{
    return add(all, (struct subject){scope, labels_of(all->report, &component), .verdict = worst,
                                     .component = component});
}

static void add_node(struct subjects *all, const struct fbw_node_report *node)
{
    if (!add_component(all, OF_NODE, node->verdict, fbw_component_of_node(node)))
        return;
    FBW_EACH (gpu, node->gpus, node->member->node->gpu_count)
        add_component(all, OF_GPU, gpu->verdict, fbw_component_of_gpu(node, gpu));
    FBW_EACH (port, node->ports, node->member->node->port_count)
        if (port->in_use)
            add_component(all, OF_PORT, port->verdict, fbw_component_of_port(node, port));
}

void fbw_write_metrics(FILE *out, const struct fbw_report *report)
{
    struct subjects all = {.report = report, .seen = json_object()};
    add(&all, (struct subject){OF_FLEET, fbw_strdup(""), .verdict = report->verdict});
    FBW_EACH (node, report->nodes, report->node_count)
        add_node(&all, node);
    FBW_EACH (leaf, report->network.switches, report->network.switch_count)
        add(&all, (struct subject){OF_SWITCH, switch_labels(report, leaf), .verdict = leaf->verdict,
                                   .leaf = leaf});
    json_decref(all.seen);

    for (const struct metric *metric = metrics; metric < metrics + FBW_COUNT(metrics); metric++) {
        write_heading(out, metric->name, metric->help);
        for (size_t i = 0; i < all.count; i++)
            if (all.items[i].scope == metric->scope)
                metric->write(out, metric, &all.items[i]);
    }
    for (size_t i = 0; i < all.count; i++)
        free(all.items[i].labels);
    free(all.items);
}

static const struct metric server_metrics[] = {
    {"fleetbw_store_readable",
     .help = "0 while the store cannot be read, and its last state is served."},
    {"fleetbw_policy_valid",
     .help = "0 while the policy file is bad, and the last good one judges."},
};

void fbw_write_server_metrics(FILE *out, const struct fbw_server_status *status)
{
    const bool values[FBW_COUNT(server_metrics)] = {!status->store_unreadable,
                                                    !status->policy_refused};
    for (size_t i = 0; i < FBW_COUNT(server_metrics); i++) {
        write_heading(out, server_metrics[i].name, server_metrics[i].help);
        fprintf(out, "%s %d\n", server_metrics[i].name, values[i]);
    }
}

bool fbw_describe_metric(size_t index, struct fbw_metric_description *description)
{
    static const char *const subjects[] = {[OF_FLEET] = "fleet",
                                           [OF_NODE] = "node",
                                           [OF_GPU] = "GPU",
                                           [OF_PORT] = "port",
                                           [OF_SWITCH] = "leaf"};
    if (index >= FBW_COUNT(metrics) + FBW_COUNT(server_metrics))
        return false;
    const struct metric *metric =
        index < FBW_COUNT(metrics) ? &metrics[index] : &server_metrics[index - FBW_COUNT(metrics)];
    *description = (struct fbw_metric_description){
        metric->name, subjects[metric->scope], metric->labels ? metric->labels : "", metric->help};
    return true;
}
