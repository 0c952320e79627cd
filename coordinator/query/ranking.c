#include "coordinator/query/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/query/component.h"

/* Shares of a figure. A cohort that spreads less is lucky, and one that spreads more is sick. */
static const double least_deviation = 0.005, most_deviation = 0.03;
static const double usual_deviation = 0.01; /* For a figure whose spread is not known. */

struct rank {
    struct fbw_component component;
    struct fbw_judged_figure worst;
    double deviations; /* By which `worst` falls short; -INFINITY without a figure. */
    size_t order;      /* In the report, to break ties. */
};

static double shortfall(const struct fbw_judged_figure *figure)
{
    const struct fbw_test_info *test = &fbw_tests[figure->test];
    if (!figure->of.usable || !(figure->expected > 0) || test->lower_is_better)
        return NAN;
    double deviation =
        isnan(figure->deviation) ? usual_deviation * figure->expected : figure->deviation;
    return (figure->expected - figure->median) /
           fmin(fmax(deviation, least_deviation * figure->expected),
                most_deviation * figure->expected);
}

static void offer(struct rank *rank, struct fbw_judged_figure figure)
{
    double deviations = shortfall(&figure);
    if (deviations > rank->deviations) {
        rank->worst = figure;
        rank->deviations = deviations;
    }
}

/* A pair counts against the end whose pairs are slower on the whole. `gpus` are the node's. */
static void offer_pairs(const struct fbw_node_report *node, enum fbw_test test, struct rank *gpus)
{
    const struct fbw_node *record = node->member->node;
    double *usual = fbw_alloc(record->gpu_count, sizeof *usual);
    for (size_t i = 0; i < record->gpu_count; i++) {
        struct fbw_judged_figure figure = fbw_component_figure(&gpus[i].component, test);
        usual[i] = shortfall(&figure);
    }
    for (size_t at = 0; at < fbw_component_count(node); at++) {
        struct fbw_component pair = fbw_component_at(node, at);
        const struct fbw_gpu *to = pair.link ? fbw_node_gpu(record, pair.link->to) : NULL;
        if (!to || !pair.gpu)
            continue;
        ptrdiff_t first = pair.gpu - node->gpus, second = to - record->gpus;
        offer(&gpus[usual[second] > usual[first] ? second : first],
              fbw_component_figure(&pair, test));
    }
    free(usual);
}

static struct rank rank_of(struct fbw_component component, size_t order)
{
    struct rank rank = {.component = component, .deviations = -INFINITY, .order = order};
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].headline)
            offer(&rank, fbw_component_figure(&component, test));
    return rank;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->deviations != b->deviations)
        return a->deviations > b->deviations ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static json_t *rank_to_json(const struct rank *rank)
{
    const struct fbw_judged_figure *figure = &rank->worst;
    json_t *row = json_object();
    fbw_component_put_name(row, &figure->of);
    fbw_component_put_name(row, &rank->component); /* It may be the pair's second GPU. */
    fbw_json_put(row, "test", json_string(fbw_tests[figure->test].name));
    fbw_json_put(row, "unit", json_string(fbw_tests[figure->test].unit));
    fbw_json_put(row, "median", fbw_json_number(figure->median));
    fbw_json_put(row, "expected", fbw_json_number(figure->expected));
    fbw_json_put(row, "percent", fbw_json_number(100 * figure->median / figure->expected));
    fbw_json_put(row, "deviations", fbw_json_number(rank->deviations));
    fbw_json_put(row, "measured_at", fbw_json_time(figure->measured_at));
    return row;
}

/* Frees the ranks. */
static json_t *ranks_to_json(struct rank *ranks, size_t count)
{
    fbw_sort(ranks, count, sizeof *ranks, compare_ranks);
    json_t *rows = json_array();
    FBW_EACH (rank, ranks, count)
        if (isfinite(rank->deviations))
            json_array_append_new(rows, rank_to_json(rank));
    free(ranks);
    return rows;
}

static json_t *rank_gpus(const struct fbw_report *report)
{
    struct rank *ranks = fbw_alloc(report->gpu_count, sizeof *ranks);
    size_t count = 0;
    FBW_EACH (node, report->nodes, report->node_count) {
        struct rank *gpus = ranks + count;
        for (size_t i = 0; i < node->member->node->gpu_count; i++, count++)
            ranks[count] = rank_of(fbw_component_of_gpu(node, &node->gpus[i]), count);
        for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
            if (fbw_tests[test].headline && fbw_tests[test].phase == FBW_PHASE_PEER)
                offer_pairs(node, test, gpus);
    }
    return ranks_to_json(ranks, count);
}

static json_t *rank_others(const struct fbw_report *report, enum fbw_subject_kind kind)
{
    struct rank *ranks = NULL;
    size_t count = 0;
    FBW_EACH (node, report->nodes, report->node_count) {
        for (size_t at = 0; at < fbw_component_count(node); at++) {
            struct fbw_component component = fbw_component_at(node, at);
            size_t order = count;
            if (component.kind == kind)
                *FBW_APPEND(ranks, count) = rank_of(component, order);
        }
    }
    return ranks_to_json(ranks, count);
}

json_t *fbw_rankings(const struct fbw_report *report)
{
    return json_pack("{so so so}", "slowest", rank_gpus(report), "slowest_ports",
                     rank_others(report, FBW_SUBJECT_PORT), "slowest_nodes",
                     rank_others(report, FBW_SUBJECT_NODE));
}
