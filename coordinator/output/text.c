#include "coordinator/output/text.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/output/terminal.h"
#include "coordinator/output/text_findings.h"
#include "coordinator/output/text_medians.h"
#include "coordinator/query/finding_order.h"
#include "coordinator/query/freshness.h"
#include "coordinator/query/provenance.h"

enum { HOSTS_WIDTH = 40 };

static const char *const verdict_words[FBW_VERDICT_COUNT] = {"OK", "UNKNOWN", "WARNING",
                                                             "CRITICAL"};

/* "8 GPUs (1 critical, 2 warning)" */
static void write_count(FILE *out, const char *noun, size_t count, const size_t *by_verdict)
{
    fprintf(out, "%zu %s%s", count, noun, fbw_plural(count));
    bool listed = false;
    for (int verdict = FBW_CRITICAL; verdict > FBW_OK; verdict--) {
        if (by_verdict[verdict] == 0)
            continue;
        fprintf(out, "%s%zu %s", listed ? ", " : " (", by_verdict[verdict],
                fbw_verdict_names[verdict]);
        listed = true;
    }
    fputs(listed ? ")" : "", out);
}

static void write_counts(FILE *out, const struct fbw_report *report)
{
    size_t nodes[FBW_VERDICT_COUNT] = {0};
    for (size_t i = 0; i < report->node_count; i++)
        nodes[report->nodes[i].verdict]++;
    fprintf(out, "%s: ", verdict_words[report->verdict]);
    write_count(out, "GPU", report->gpu_count, report->gpus_by_verdict);
    fputs(" on ", out);
    write_count(out, "node", report->node_count, nodes);
    fputc('\n', out);
}

static void write_network_counts(FILE *out, const struct fbw_network_report *network)
{
    size_t faults = 0;
    FBW_EACH (finding, network->findings, network->finding_count)
        faults += fbw_finding_weight(finding) != FBW_OK;
    if (network->port_count == 0 && faults == 0)
        return;
    fputs("Network: ", out);
    write_count(out, "port", network->port_count, network->ports_by_verdict);
    if (faults > 0)
        fprintf(out, ", and %zu finding%s between the nodes", faults, fbw_plural(faults));
    fputs(".\n", out);
}

static void write_run(FILE *out, const struct fbw_run *run)
{
    bool is_whole = run->tests.count == 0;
    fbw_write_inert(out, "Run %s%s%s%s%s%s.", run->id ? run->id : "without an ID",
                    is_whole ? ", " : "", is_whole ? fbw_suite_names[run->suite] : "",
                    is_whole ? " suite" : "", run->job ? ", Slurm job " : "",
                    run->job ? run->job : "");
    if (!run->burn_in)
        return;
    json_int_t done = json_integer_value(json_object_get(run->burn_in, "passes_done"));
    fprintf(out, "Burn-in: %lld of %lld %s failed.\n",
            json_integer_value(json_object_get(run->burn_in, "passes_failed")), done,
            done == 1 ? "pass" : "passes");
}

static void write_age(FILE *out, const struct fbw_report *report)
{
    struct fbw_date_range dates = fbw_figure_dates(report);
    if (dates.newest)
        fprintf(out, "Measured %s, last at %s.\n",
                fbw_ago(dates.oldest, dates.newest, report->fleet->now).text,
                fbw_format_time(dates.newest).text);
}

static void write_coverage(FILE *out, const struct fbw_report *report, const struct fbw_run *run)
{
    struct fbw_strings left_out = {0};
    for (size_t i = 0; i < run->partition_hosts.count; i++) {
        const struct fbw_node_report *node = fbw_report_node(report, run->partition_hosts.items[i]);
        if (!node || node->member->node->status == FBW_NODE_UNREACHED)
            fbw_strings_add(&left_out, run->partition_hosts.items[i]);
    }
    char *folded = fbw_fold_briefly(&left_out, HOSTS_WIDTH);
    fbw_write_inert(out, "Covers %zu of %zu node%s of partition%s%s%s%s.",
                    run->partition_hosts.count - left_out.count, run->partition_hosts.count,
                    fbw_plural(run->partition_hosts.count), run->partition ? " " : "",
                    run->partition ? run->partition : "", left_out.count ? "; not " : "", folded);
    free(folded);
    fbw_strings_clear(&left_out);
}

void fbw_write_heading(FILE *out, const struct fbw_report *report)
{
    const struct fbw_run *run = report->fleet->run;
    write_counts(out, report);
    if (report->simulated)
        fputs("SIMULATED: this report holds simulated data, which says nothing of real GPUs.\n",
              out);
    if (run && run->state == FBW_RUN_MEASURING)
        fputs("INCOMPLETE: the run is still measuring.\n", out);
    else if (run && run->state == FBW_RUN_INCOMPLETE)
        fbw_write_inert(out, "INCOMPLETE: %s", run->reason ? run->reason : "the run was cut short");
    char *scope = fbw_report_scope(report);
    if (scope)
        fbw_write_inert(out, "LIMITED: %s; the verdict says nothing of what was not measured.",
                        scope);
    free(scope);
    if (run)
        write_run(out, run);
    write_age(out, report);
    if (run && run->partition_hosts.count)
        write_coverage(out, report, run);
    write_network_counts(out, &report->network);
}

void fbw_write_text(FILE *out, const struct fbw_report *report)
{
    fbw_write_heading(out, report);
    fbw_write_findings(out, report);
    fbw_write_medians(out, report);
    fputc('\n', out);
    for (size_t i = 0; i < report->limits.count; i++)
        fbw_write_inert(out, "%-8s%s", i ? "" : "Limits:", report->limits.items[i]);
    json_t *provenance = json_object();
    fbw_put_provenance(provenance, report);
    fbw_write_provenance(out, provenance);
    json_decref(provenance);
}

/* What follows the verdict on the one line. */
static char *gist_of(const struct fbw_report *report)
{
    size_t count, standing = 0;
    const struct fbw_finding **findings = fbw_standing_findings(report, &count);
    while (standing < count && fbw_finding_weight(findings[standing]) != FBW_OK)
        standing++;
    const struct fbw_finding *worst = standing ? findings[0] : NULL;
    free(findings);
    if (!worst)
        return fbw_format("%zu GPU%s, %s", report->gpu_count, fbw_plural(report->gpu_count),
                          report->verdict != FBW_OK ? "nothing to judge"
                          : count                   ? "only notes or waived findings"
                                                    : "no finding");
    char *subject = fbw_finding_subject_text(worst);
    char *more = standing > 1 ? fbw_format(" [+%zu more]", standing - 1) : fbw_strdup("");
    char *gist =
        fbw_format("%s on %s: %s%s", fbw_code_names[worst->code], subject, worst->summary, more);
    free(subject);
    free(more);
    return gist;
}

void fbw_write_line(FILE *out, const struct fbw_report *report)
{
    char *gist = gist_of(report), *scope = fbw_report_scope(report);
    fbw_write_inert(out, "%s%s: %s%s%s%s", verdict_words[report->verdict],
                    report->simulated ? " (simulated)" : "", gist, scope ? " (" : "",
                    scope ? scope : "", scope ? ")" : "");
    free(scope);
    free(gist);
}
