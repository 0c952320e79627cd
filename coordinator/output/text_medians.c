#include "coordinator/output/text_medians.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "coordinator/output/terminal.h"
#include "coordinator/query/cohort_figures.h"
#include "coordinator/query/component.h"

enum { LABEL_WIDTH_MAX = 48, COLUMN_WIDTH = 7 };

/* Figures that were taken within this time of each other are as good as of one age. */
enum { SAME_AGE_S = 3600 };

struct row {
    const char *label;
    size_t members;
    const struct fbw_cohort_figures *figures;
};

struct column {
    enum fbw_test test;
    const char *heading;
};

struct table {
    const char *heading, *noun;
    const struct column *columns;
    size_t column_count;
    size_t rows_max;
    struct row *rows;
    size_t row_count;
};

static const struct column gpu_columns[] = {
    {FBW_MEMORY_READ, "read"},           {FBW_MEMORY_WRITE, "write"}, {FBW_MEMORY_COPY, "copy"},
    {FBW_MEMORY_TRIAD, "triad"},         {FBW_HOST_H2D, "h2d"},       {FBW_HOST_D2H, "d2h"},
    {FBW_OVERLAP_EFFICIENCY, "overlap"}, {FBW_PEER_WRITE, "peer"},    {FBW_COMPUTE_BF16, "BF16"},
};

static const struct column rail_columns[] = {
    {FBW_NET_SEND, "send"},          {FBW_NET_RECEIVE, "receive"}, {FBW_NET_GPU_SEND, "GPU out"},
    {FBW_NET_GPU_RECEIVE, "GPU in"}, {FBW_NET_LATENCY, "latency"},
};

static int compare_sizes(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->members != b->members)
        return a->members > b->members ? -1 : 1;
    return (a->figures > b->figures) - (a->figures < b->figures);
}

static void write_median(FILE *out, const struct row *row, enum fbw_test test, time_t now)
{
    (void)now;
    double median = row->figures->spreads[test].median;
    if (row->figures->spreads[test].count == 0 || isnan(median))
        fprintf(out, " %*s", COLUMN_WIDTH, "-");
    else if (fbw_same_text(fbw_tests[test].unit, "%"))
        fprintf(out, " %*.0f%%", COLUMN_WIDTH - 1, median);
    else if (fbw_same_text(fbw_tests[test].unit, "GFLOP/s"))
        fprintf(out, " %*.0f", COLUMN_WIDTH, median / 1000);
    else if (median >= 100)
        fprintf(out, " %*.0f", COLUMN_WIDTH, median);
    else
        fprintf(out, " %*s", COLUMN_WIDTH, fbw_cell_of(median, "").text);
}

static void write_age(FILE *out, const struct row *row, enum fbw_test test, time_t now)
{
    time_t oldest = row->figures->dates[test].oldest;
    fprintf(out, " %*s", COLUMN_WIDTH, oldest ? fbw_format_age(difftime(now, oldest)).text : "-");
}

static char *cells_of(const struct table *table, const struct row *row, time_t now,
                      void (*write)(FILE *, const struct row *, enum fbw_test, time_t))
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    FBW_EACH (column, table->columns, table->column_count)
        write(out, row, column->test, now);
    return fbw_string_end(&stream);
}

static void write_table(FILE *out, const struct table *table, time_t now, bool with_ages)
{
    static const char age_label[] = "  age of the oldest";
    size_t shown = MIN(table->row_count, table->rows_max);
    if (shown == 0)
        return;
    fbw_sort(table->rows, table->row_count, sizeof *table->rows, compare_sizes);
    int width = (int)fmax((double)strlen(table->heading), (double)strlen(age_label));
    FBW_EACH (row, table->rows, shown)
        width = (int)fmax(width, (double)strnlen(row->label, LABEL_WIDTH_MAX));
    fprintf(out, "\n%-*s %6s", width, table->heading, table->noun);
    FBW_EACH (column, table->columns, table->column_count)
        fprintf(out, " %*s", COLUMN_WIDTH, column->heading);
    fputc('\n', out);
    FBW_EACH (row, table->rows, shown) {
        char *medians = cells_of(table, row, now, write_median);
        char *ages = cells_of(table, row, now, write_age);
        fbw_write_inert(out, "%-*s %6zu%s", width, row->label, row->members, medians);
        if (with_ages)
            fprintf(out, "%-*s %6s%s\n", width, age_label, "", ages);
        free(medians);
        free(ages);
    }
    if (table->row_count > shown)
        fprintf(out, "and %zu more in --format json\n", table->row_count - shown);
}

static void write_cohorts(FILE *out, const struct fbw_report *report, bool with_ages)
{
    struct fbw_cohort_figures *figures = fbw_cohort_figures(report);
    struct table table = {"Medians, GB/s; BF16 in TFLOP/s", "GPUs", gpu_columns,
                          FBW_COUNT(gpu_columns), .rows_max = 5};
    for (size_t at = 0; at < report->cohort_count; at++)
        *FBW_APPEND(table.rows, table.row_count) =
            (struct row){report->cohorts[at].label, report->cohorts[at].gpu_count, &figures[at]};
    write_table(out, &table, report->fleet->now, with_ages);
    free(table.rows);
    free(figures);
}

static void write_rails(FILE *out, const struct fbw_report *report, bool with_ages)
{
    const struct fbw_rail_report *rails = report->network.rails;
    struct fbw_cohort_figures *figures = fbw_rail_figures(report);
    struct table table = {"Rails, GB/s; latency in us", "ports", rail_columns,
                          FBW_COUNT(rail_columns), .rows_max = 10};
    for (size_t at = 0; at < report->network.rail_count; at++) {
        bool has_figures = false;
        FBW_EACH (column, table.columns, table.column_count)
            has_figures |= figures[at].spreads[column->test].count > 0;
        if (has_figures)
            *FBW_APPEND(table.rows, table.row_count) =
                (struct row){rails[at].name, rails[at].port_count, &figures[at]};
    }
    write_table(out, &table, report->fleet->now, with_ages);
    free(table.rows);
    free(figures);
}

/* One line for a figure of whole nodes, if any has it. */
static void write_of_nodes(FILE *out, const struct fbw_report *report, enum fbw_test test,
                           const char *label, bool with_ages)
{
    double *medians = fbw_alloc(report->node_count, sizeof *medians);
    size_t count = 0;
    struct fbw_date_range dates = {0};
    FBW_EACH (node, report->nodes, report->node_count) {
        struct fbw_component component = fbw_component_of_node(node);
        struct fbw_judged_figure figure = fbw_component_figure(&component, test);
        if (isnan(figure.median))
            continue;
        medians[count++] = figure.median;
        fbw_date_range_add(&dates, figure.measured_at);
    }
    if (count > 0)
        fprintf(out, "%s: %s %s, %s %s%s%s.\n", label,
                fbw_cell_of(fbw_median(medians, count), "").text, fbw_tests[test].unit,
                count == 1 ? "on" : "the median of", fbw_count(count, "node").text,
                with_ages ? ", measured " : "",
                with_ages ? fbw_ago(dates.oldest, dates.newest, report->fleet->now).text : "");
    free(medians);
}

void fbw_write_medians(FILE *out, const struct fbw_report *report)
{
    struct fbw_date_range dates = fbw_figure_dates(report);
    bool with_ages = dates.newest - dates.oldest >= SAME_AGE_S;
    write_cohorts(out, report, with_ages);
    write_rails(out, report, with_ages);
    write_of_nodes(out, report, FBW_NCCL_NODE, "All-reduce within a node", with_ages);
    write_of_nodes(out, report, FBW_NCCL_FLEET, "All-reduce across nodes", with_ages);
}
