#include "coordinator/output/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/output/text_findings.h"

enum { COHORTS_MAX = 5, HOSTS_WIDTH = 40, LABEL_WIDTH_MAX = 48 };

static const char *const verdict_words[FBW_VERDICT_COUNT] = {"OK", "UNKNOWN", "WARNING",
                                                             "CRITICAL"};

void fbw_write_inert(FILE *out, const char *format, ...)
{
    struct fbw_string_stream stream;
    va_list args;
    va_start(args, format);
    vfprintf(fbw_string_begin(&stream), format, args);
    va_end(args);
    char *line = fbw_string_end(&stream);
    fbw_blank_controls(line);
    fprintf(out, "%s\n", line);
    free(line);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void write_counts(FILE *out, const struct fbw_report *report)
{
    size_t nodes[FBW_VERDICT_COUNT] = {0};
    for (size_t i = 0; i < report->node_count; i++)
        nodes[report->nodes[i].verdict]++;
    const struct {
        const char *noun;
        size_t count;
        const size_t *by_verdict;
    } levels[] = {{"GPU", report->gpu_count, report->gpus_by_verdict},
                  {"node", report->node_count, nodes}};

    fprintf(out, "%s:", verdict_words[report->verdict]);
    for (size_t i = 0; i < FBW_COUNT(levels); i++) {
        fprintf(out, "%s %zu %s%s", i ? " on" : "", levels[i].count, levels[i].noun,
                plural(levels[i].count));
        bool listed = false;
        for (int verdict = FBW_CRITICAL; verdict > FBW_OK; verdict--) {
            if (levels[i].by_verdict[verdict] == 0)
                continue;
            fprintf(out, "%s%zu %s", listed ? ", " : " (", levels[i].by_verdict[verdict],
                    fbw_verdict_names[verdict]);
            listed = true;
        }
        fputs(listed ? ")" : "", out);
    }
    fputc('\n', out);
}

static void write_age(FILE *out, const struct fbw_report *report)
{
    const struct fbw_run *run = report->fleet->run;
    struct fbw_time_text newest = fbw_format_age(difftime(report->fleet->now, report->newest_at));
    struct fbw_time_text oldest = fbw_format_age(difftime(report->fleet->now, report->oldest_at));
    bool spread = strcmp(newest.text, oldest.text) != 0;
    if (run)
        fbw_write_inert(out, "Run %s, %s suite%s%s.", run->id ? run->id : "without an ID",
                        fbw_suite_names[run->suite], run->job ? ", Slurm job " : "",
                        run->job ? run->job : "");
    if (report->newest_at)
        fprintf(out, "Measured %s%s%s ago, last at %s.\n", newest.text, spread ? " to " : "",
                spread ? oldest.text : "", fbw_format_time(report->newest_at).text);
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
                    plural(run->partition_hosts.count), run->partition ? " " : "",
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
    write_age(out, report);
    if (run && run->partition_hosts.count)
        write_coverage(out, report, run);
}

/* The largest cohorts are shown; this is the one that follows `last`, or NULL. */
static const struct fbw_cohort *next_cohort(const struct fbw_report *report,
                                            const struct fbw_cohort *last)
{
    const struct fbw_cohort *next = NULL;
    for (size_t i = 0; i < report->cohort_count; i++) {
        const struct fbw_cohort *cohort = &report->cohorts[i];
        bool follows = !last || cohort->gpu_count < last->gpu_count ||
                       (cohort->gpu_count == last->gpu_count && cohort > last);
        if (follows && (!next || cohort->gpu_count > next->gpu_count))
            next = cohort;
    }
    return next;
}

static const struct {
    enum fbw_test test;
    const char *heading;
} columns[] = {
    {FBW_MEMORY_READ, "read"},   {FBW_MEMORY_WRITE, "write"}, {FBW_MEMORY_COPY, "copy"},
    {FBW_MEMORY_TRIAD, "triad"}, {FBW_HOST_H2D, "h2d"},       {FBW_HOST_D2H, "d2h"},
};

static void write_cohort(FILE *out, const struct fbw_cohort *cohort, int width)
{
    struct fbw_string_stream stream;
    FILE *row = fbw_string_begin(&stream);
    for (size_t i = 0; i < FBW_COUNT(columns); i++) {
        double median = cohort->figures[columns[i].test].median;
        if (isnan(median))
            fprintf(row, " %5s", "-");
        else
            fprintf(row, " %5.*f", median < 100, median);
    }
    double overlap = cohort->figures[FBW_OVERLAP_EFFICIENCY].median;
    if (isnan(overlap))
        fprintf(row, " %7s", "-");
    else
        fprintf(row, " %6.0f%%", overlap);
    char *figures = fbw_string_end(&stream);
    fbw_write_inert(out, "%-*s %6zu%s", width, cohort->label, cohort->gpu_count, figures);
    free(figures);
}

static void write_cohorts(FILE *out, const struct fbw_report *report)
{
    static const char heading[] = "Medians, GB/s";
    const struct fbw_cohort *shown[COHORTS_MAX];
    size_t count = 0;
    int width = (int)strlen(heading);
    for (const struct fbw_cohort *cohort = next_cohort(report, NULL); cohort && count < COHORTS_MAX;
         cohort = next_cohort(report, cohort)) {
        shown[count++] = cohort;
        width = (int)fmax(width, (double)strnlen(cohort->label, LABEL_WIDTH_MAX));
    }
    if (count == 0)
        return;
    fprintf(out, "\n%-*s %6s", width, heading, "GPUs");
    for (size_t i = 0; i < FBW_COUNT(columns); i++)
        fprintf(out, " %5s", columns[i].heading);
    fputs(" overlap\n", out);
    for (size_t i = 0; i < count; i++)
        write_cohort(out, shown[i], width);
    if (report->cohort_count > count)
        fprintf(out, "and %zu more in --format json\n", report->cohort_count - count);
}

void fbw_write_text(FILE *out, const struct fbw_report *report)
{
    fbw_write_heading(out, report);
    fbw_write_findings(out, report);
    write_cohorts(out, report);
    fputc('\n', out);
    for (size_t i = 0; i < report->limits.count; i++)
        fbw_write_inert(out, "%-8s%s", i ? "" : "Limits:", report->limits.items[i]);
}

void fbw_write_line(FILE *out, const struct fbw_report *report)
{
    const char *verdict = verdict_words[report->verdict];
    const char *mark = report->simulated ? " (simulated)" : "";
    size_t standing = 0;
    while (standing < report->finding_count && !report->findings[standing].waiver &&
           report->findings[standing].severity != FBW_NOTE)
        standing++;
    if (standing == 0) {
        fprintf(out, "%s%s: %zu GPU%s, %s\n", verdict, mark, report->gpu_count,
                plural(report->gpu_count),
                report->verdict != FBW_OK ? "nothing to judge"
                : report->finding_count   ? "only notes or waived findings"
                                          : "no finding");
        return;
    }
    const struct fbw_finding *worst = report->findings;
    char *place = fbw_place_of(worst);
    char *more = standing > 1 ? fbw_format(" [+%zu more]", standing - 1) : fbw_strdup("");
    fbw_write_inert(out, "%s%s: %s on %s: %s%s", verdict, mark, fbw_code_names[worst->code], place,
                    worst->summary, more);
    free(place);
    free(more);
}
