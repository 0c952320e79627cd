/* Each card against itself, summarised by cohort and change of driver, so that the nodes that have
 * not been upgraded yet do not water down what the upgrade did. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/history/reading.h"
#include "coordinator/query/diff.h"

struct pair {
    const struct fbw_node *node;
    const struct fbw_gpu *before, *after;
};

struct group {
    const struct fbw_cohort *cohort;
    const char *driver_before, *driver_after;
    struct pair *pairs;
    size_t pair_count;
};

struct groups {
    struct group *items;
    size_t count;
};

static struct group *group_like(struct groups *groups, struct group wanted)
{
    FBW_EACH (group, groups->items, groups->count)
        if (group->cohort == wanted.cohort &&
            fbw_same_text(group->driver_before, wanted.driver_before) &&
            fbw_same_text(group->driver_after, wanted.driver_after))
            return group;
    struct group *group = FBW_APPEND(groups->items, groups->count);
    *group = wanted;
    return group;
}

static void pair_cards(const struct fbw_node *old, const struct fbw_node_report *judged,
                       const struct fbw_policy *policy, struct groups *groups)
{
    const struct fbw_node *node = judged->member->node;
    for (size_t i = 0; i < node->gpu_count; i++) {
        struct pair pair = {node, fbw_find_card(old, &node->gpus[i]), &node->gpus[i]};
        if (!pair.before || !fbw_reading_is_usable(policy, pair.before) ||
            !fbw_reading_is_usable(policy, pair.after))
            continue;
        struct group *group = group_like(
            groups,
            (struct group){.cohort = judged->gpus[i].cohort,
                           .driver_before = fbw_fact_text(&old->facts, FBW_FACT_DRIVER_VERSION),
                           .driver_after = fbw_fact_text(&node->facts, FBW_FACT_DRIVER_VERSION)});
        *FBW_APPEND(group->pairs, group->pair_count) = pair;
    }
}

/* NAN unless both were taken at one size and revision. */
static double change_percent(const struct pair *pair, enum fbw_test test)
{
    const struct fbw_result *before = fbw_results_find(&pair->before->results, test);
    const struct fbw_result *after = fbw_results_find(&pair->after->results, test);
    if (!before || !after || before->buffer_mib != after->buffer_mib ||
        before->revision != after->revision || !(before->median > 0))
        return NAN;
    return 100 * (after->median / before->median - 1);
}

static json_t *worst_to_json(const struct pair *pair, enum fbw_test test)
{
    json_t *worst =
        json_pack("{sosi}", "host", fbw_json_text(pair->node->host), "index", pair->after->index);
    fbw_json_put(worst, "uuid", fbw_json_text(pair->after->uuid));
    fbw_json_put(worst, "change_percent", fbw_json_number(change_percent(pair, test)));
    return worst;
}

/* NULL if no card has the test on both sides. `room` is for three numbers a pair. */
static json_t *test_to_json(const struct group *group, enum fbw_test test, double *room)
{
    double *befores = room, *afters = room + group->pair_count;
    double *changes = afters + group->pair_count;
    double sign = fbw_tests[test].lower_is_better ? -1 : 1;
    const struct pair *worst = NULL;
    size_t count = 0;
    FBW_EACH (pair, group->pairs, group->pair_count) {
        double change = change_percent(pair, test);
        if (isnan(change))
            continue;
        if (!worst || sign * change < sign * change_percent(worst, test))
            worst = pair;
        befores[count] = fbw_figure(&pair->before->results, test);
        afters[count] = fbw_figure(&pair->after->results, test);
        changes[count++] = change;
    }
    if (!worst)
        return NULL;
    json_t *object =
        json_pack("{ss ss sb sI}", "test", fbw_tests[test].name, "unit", fbw_tests[test].unit,
                  "headline", fbw_tests[test].headline, "gpus", (json_int_t)count);
    fbw_json_put(object, "before", fbw_json_number(fbw_median(befores, count)));
    fbw_json_put(object, "after", fbw_json_number(fbw_median(afters, count)));
    fbw_json_put(object, "change_percent", fbw_json_number(fbw_median(changes, count)));
    fbw_json_put(object, "worst", worst_to_json(worst, test));
    return object;
}

static json_t *group_to_json(const struct group *group)
{
    json_t *tests = json_array();
    double *room = fbw_alloc(3 * group->pair_count, sizeof *room);
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        json_t *row = test_to_json(group, test, room);
        if (row)
            json_array_append_new(tests, row);
    }
    free(room);
    json_t *object = json_object();
    fbw_json_put(object, "label", fbw_json_text(group->cohort ? group->cohort->label : "others"));
    fbw_json_put(object, "driver_before", fbw_json_text(group->driver_before));
    fbw_json_put(object, "driver_after", fbw_json_text(group->driver_after));
    fbw_json_put(object, "gpus", json_integer((json_int_t)group->pair_count));
    fbw_json_put(object, "tests", tests);
    return object;
}

json_t *fbw_diff_figures(const struct fbw_report *before, const struct fbw_report *after,
                         const struct fbw_policy *policy)
{
    struct groups groups = {0};
    for (size_t i = 0; i < after->node_count; i++) {
        const struct fbw_node_report *old = fbw_counterpart(before, after->nodes[i].member->node);
        if (old)
            pair_cards(old->member->node, &after->nodes[i], policy, &groups);
    }
    json_t *array = json_array();
    for (size_t i = 0; i < groups.count; i++) {
        json_array_append_new(array, group_to_json(&groups.items[i]));
        free(groups.items[i].pairs);
    }
    free(groups.items);
    return array;
}
