#include "coordinator/query/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/history/reading.h"

/* Shares of a figure. A cohort that spreads less is lucky, and one that spreads more is sick. */
static const double least_deviation = 0.005, most_deviation = 0.03;

struct rank {
    const struct fbw_node *node;
    const struct fbw_gpu *gpu;
    size_t place; /* In the report, to break ties. */
    enum fbw_test test;
    double median, expected, deviations;
};

static void take_worst_figure(const struct fbw_gpu_report *judged, struct rank *rank)
{
    for (size_t i = 0; i < judged->expected.count; i++) {
        enum fbw_test test = judged->expected.items[i].test;
        double expected = judged->expected.items[i].median;
        double median = fbw_figure(&judged->gpu->results, test);
        double spread = judged->cohort ? judged->cohort->figures[test].deviation : NAN;
        spread = fmin(fmax(spread, least_deviation * expected), most_deviation * expected);
        double deviations = (expected - median) / spread;
        if (expected > 0 && !fbw_tests[test].lower_is_better && deviations > rank->deviations) {
            rank->test = test;
            rank->median = median;
            rank->expected = expected;
            rank->deviations = deviations;
        }
    }
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->deviations != b->deviations)
        return a->deviations > b->deviations ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

static json_t *rank_to_json(const struct rank *rank)
{
    json_t *object =
        json_pack("{sosi}", "host", fbw_json_text(rank->node->host), "index", rank->gpu->index);
    fbw_json_put(object, "uuid", fbw_json_text(rank->gpu->uuid));
    fbw_json_put(object, "test", json_string(fbw_tests[rank->test].name));
    fbw_json_put(object, "unit", json_string(fbw_tests[rank->test].unit));
    fbw_json_put(object, "median", fbw_json_number(rank->median));
    fbw_json_put(object, "expected", fbw_json_number(rank->expected));
    fbw_json_put(object, "percent", fbw_json_number(100 * rank->median / rank->expected));
    fbw_json_put(object, "deviations", fbw_json_number(rank->deviations));
    return object;
}

json_t *fbw_rank_slowest(const struct fbw_report *report, const struct fbw_policy *policy)
{
    struct rank *ranks = NULL;
    size_t count = 0;
    for (size_t n = 0; n < report->node_count; n++) {
        const struct fbw_node *node = report->nodes[n].member->node;
        for (size_t g = 0; g < node->gpu_count; g++) {
            struct rank rank = {node, &node->gpus[g], count, .deviations = -INFINITY};
            if (fbw_reading_is_usable(policy, rank.gpu))
                take_worst_figure(&report->nodes[n].gpus[g], &rank);
            if (isfinite(rank.deviations))
                *FBW_APPEND(ranks, count) = rank;
        }
    }
    fbw_sort(ranks, count, sizeof *ranks, compare_ranks);
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, rank_to_json(&ranks[i]));
    free(ranks);
    return array;
}
