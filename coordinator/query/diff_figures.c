/* Each component is compared with itself. The changes are summarised by cohort and by change of
 * driver, so that nodes which have not been upgraded yet do not dilute what the upgrade did. */
#include "coordinator/query/diff_figures.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/query/component.h"
#include "coordinator/query/freshness.h"

enum { MOVES_MAX = 1000 };
static const double move_percent = 2;

/* One component on both sides. */
struct match {
    struct fbw_component before, after;
};

struct match_group {
    const struct fbw_cohort *cohort;
    const char *driver_before, *driver_after;
    struct match *matches;
    size_t match_count;
};

struct change {
    const struct match *match;
    enum fbw_test test;
    double before, after, percent;
    time_t before_at, after_at;
};

struct comparison {
    bool of_runs; /* Else both sides may hold one and the same measurement. */
    struct match_group *groups;
    size_t group_count;
    struct change *moves;
    size_t move_count;
};

const struct fbw_node_report *fbw_diff_same_host(const struct fbw_report *other,
                                                 const struct fbw_node *node)
{
    const struct fbw_node_report *found = fbw_report_node(other, node->host);
    bool simulated = node->source == FBW_SIMULATED;
    return found && (found->member->node->source == FBW_SIMULATED) == simulated ? found : NULL;
}

static const char *driver_of(const struct fbw_component *component)
{
    return fbw_fact_text(&component->node->member->node->facts, FBW_FACT_DRIVER_VERSION);
}

/* A pair goes with its first GPU; a node and its ports with the first GPU that it lists. */
static const struct fbw_cohort *cohort_of(const struct fbw_component *component)
{
    if (component->gpu)
        return component->gpu->cohort;
    return component->node->member->node->gpu_count ? component->node->gpus->cohort : NULL;
}

static struct match_group *group_for(struct comparison *comparison, const struct match *match)
{
    struct match_group wanted = {.cohort = cohort_of(&match->after),
                                 .driver_before = driver_of(&match->before),
                                 .driver_after = driver_of(&match->after)};
    FBW_EACH (group, comparison->groups, comparison->group_count)
        if (group->cohort == wanted.cohort &&
            fbw_same_text(group->driver_before, wanted.driver_before) &&
            fbw_same_text(group->driver_after, wanted.driver_after))
            return group;
    struct match_group *group = FBW_APPEND(comparison->groups, comparison->group_count);
    *group = wanted;
    return group;
}

static bool has_figures(const struct fbw_component *component)
{
    return component->usable && component->results->count > 0;
}

static void match_components(struct comparison *comparison, const struct fbw_node_report *before,
                             const struct fbw_node_report *after)
{
    json_t *positions = json_object();
    for (size_t at = 0; at < fbw_component_count(before); at++) {
        struct fbw_component component = fbw_component_at(before, at);
        char *key = fbw_component_key(&component);
        if (has_figures(&component))
            json_object_set_new_nocheck(positions, key, json_integer((json_int_t)at));
        free(key);
    }
    for (size_t at = 0; at < fbw_component_count(after); at++) {
        struct match match = {.after = fbw_component_at(after, at)};
        char *key = fbw_component_key(&match.after);
        const json_t *position = json_object_get(positions, key);
        free(key);
        if (!position || !has_figures(&match.after))
            continue;
        match.before = fbw_component_at(before, (size_t)json_integer_value(position));
        struct match_group *group = group_for(comparison, &match);
        *FBW_APPEND(group->matches, group->match_count) = match;
    }
    json_decref(positions);
}

/* False unless the test was taken on each side, at one buffer size and revision. */
static bool find_change(const struct comparison *comparison, const struct match *match,
                        enum fbw_test test, struct change *change)
{
    if (!fbw_results_find(match->after.results, test))
        return false;
    struct fbw_judged_figure before = fbw_component_figure(&match->before, test);
    struct fbw_judged_figure after = fbw_component_figure(&match->after, test);
    if (!(before.median > 0) || isnan(after.median) ||
        before.result->buffer_mib != after.result->buffer_mib ||
        fbw_detail_of(before.result).revision != fbw_detail_of(after.result).revision)
        return false;
    *change = (struct change){.match = match,
                              .test = test,
                              .before = before.median,
                              .after = after.median,
                              .percent = 100 * (after.median / before.median - 1),
                              .before_at = before.measured_at,
                              .after_at = after.measured_at};
    return comparison->of_runs || change->before_at != change->after_at || change->percent != 0;
}

static double gain_of(const struct change *change)
{
    return fbw_tests[change->test].lower_is_better ? -change->percent : change->percent;
}

static json_t *change_to_json(const struct change *change)
{
    json_t *row = json_object();
    fbw_component_put_name(row, &change->match->after);
    fbw_json_put(row, "test", json_string(fbw_tests[change->test].name));
    fbw_json_put(row, "before", fbw_json_number(change->before));
    fbw_json_put(row, "after", fbw_json_number(change->after));
    fbw_json_put(row, "change_percent", fbw_json_number(change->percent));
    fbw_json_put(row, "before_measured_at", fbw_json_time(change->before_at));
    fbw_json_put(row, "after_measured_at", fbw_json_time(change->after_at));
    return row;
}

/* `changes` are of one test, and not empty. The dates given are those of the oldest figures. */
static json_t *summarise(const struct change *changes, size_t count)
{
    double *befores = fbw_alloc(3 * count, sizeof *befores);
    double *afters = befores + count, *percents = afters + count;
    struct fbw_date_range before_at = {0}, after_at = {0};
    const struct change *worst = changes;
    json_int_t gpus = 0;
    for (size_t i = 0; i < count; i++) {
        const struct fbw_gpu_report *gpu = changes[i].match->after.gpu;
        gpus += gpu && (i == 0 || gpu != changes[i - 1].match->after.gpu);
        befores[i] = changes[i].before;
        afters[i] = changes[i].after;
        percents[i] = changes[i].percent;
        fbw_date_range_add(&before_at, changes[i].before_at);
        fbw_date_range_add(&after_at, changes[i].after_at);
        if (gain_of(&changes[i]) < gain_of(worst))
            worst = &changes[i];
    }
    const struct fbw_test_info *test = &fbw_tests[worst->test];
    const struct fbw_component *component = &worst->match->after;
    json_t *row =
        json_pack("{ss ss sb ss sI sI}", "test", test->name, "unit", test->unit, "headline",
                  test->headline, "subject", fbw_subject_kind_names[component->kind], "count",
                  (json_int_t)count, "gpus", gpus);
    if (component->link)
        fbw_json_put(row, "path", json_string(fbw_path_names[component->link->path]));
    fbw_json_put(row, "before", fbw_json_number(fbw_median(befores, count)));
    fbw_json_put(row, "after", fbw_json_number(fbw_median(afters, count)));
    fbw_json_put(row, "change_percent", fbw_json_number(fbw_median(percents, count)));
    fbw_json_put(row, "before_measured_at", fbw_json_time(before_at.oldest));
    fbw_json_put(row, "after_measured_at", fbw_json_time(after_at.oldest));
    fbw_json_put(row, "worst", change_to_json(worst));
    free(befores);
    return row;
}

static enum fbw_path path_of(const struct change *change)
{
    const struct fbw_link *link = change->match->after.link;
    return link ? link->path : FBW_PATH_UNKNOWN;
}

static int compare_positions(const struct change *a, const struct change *b)
{
    const struct fbw_component *x = &a->match->after, *y = &b->match->after;
    if (x->node != y->node)
        return x->node > y->node ? 1 : -1;
    if (x->gpu && y->gpu && x->gpu != y->gpu)
        return x->gpu > y->gpu ? 1 : -1;
    return 0;
}

static int compare_paths(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return path_of(a) != path_of(b) ? (int)path_of(a) - (int)path_of(b) : compare_positions(a, b);
}

/* Pairs get a row for each path, or a few NVLink bridges would vanish in the median of the rest. */
static void add_test(struct comparison *comparison, const struct match_group *group,
                     enum fbw_test test, json_t *rows)
{
    struct change change, *changes = NULL;
    size_t count = 0;
    FBW_EACH (match, group->matches, group->match_count) {
        if (!find_change(comparison, match, test, &change))
            continue;
        *FBW_APPEND(changes, count) = change;
        if (fbw_tests[test].headline && fabs(change.percent) >= move_percent)
            *FBW_APPEND(comparison->moves, comparison->move_count) = change;
    }
    if (fbw_tests[test].phase == FBW_PHASE_PEER)
        fbw_sort(changes, count, sizeof *changes, compare_paths);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && path_of(&changes[end]) == path_of(&changes[first]))
            end++;
        json_array_append_new(rows, summarise(changes + first, end - first));
    }
    free(changes);
}

static json_t *group_to_json(struct comparison *comparison, const struct match_group *group)
{
    json_t *tests = json_array();
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        add_test(comparison, group, test, tests);
    json_int_t gpus = 0;
    FBW_EACH (match, group->matches, group->match_count)
        gpus += match->after.kind == FBW_SUBJECT_GPU;

    json_t *object = json_object();
    fbw_json_put(object, "label", fbw_json_text(group->cohort ? group->cohort->label : "others"));
    fbw_json_put(object, "driver_before", fbw_json_text(group->driver_before));
    fbw_json_put(object, "driver_after", fbw_json_text(group->driver_after));
    fbw_json_put(object, "gpus", json_integer(gpus));
    fbw_json_put(object, "tests", tests);
    return object;
}

static int compare_gains(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (gain_of(a) != gain_of(b))
        return gain_of(a) > gain_of(b) ? 1 : -1;
    return a->test != b->test ? (int)a->test - (int)b->test : compare_positions(a, b);
}

void fbw_diff_put_figures(json_t *diff, const struct fbw_report *before,
                          const struct fbw_report *after)
{
    struct comparison comparison = {.of_runs = before->fleet->run && after->fleet->run};
    FBW_EACH (node, after->nodes, after->node_count) {
        const struct fbw_node_report *earlier = fbw_diff_same_host(before, node->member->node);
        if (earlier)
            match_components(&comparison, earlier, node);
    }
    json_t *cohorts = json_array(), *moves = json_array();
    FBW_EACH (group, comparison.groups, comparison.group_count)
        json_array_append_new(cohorts, group_to_json(&comparison, group));
    fbw_sort(comparison.moves, comparison.move_count, sizeof *comparison.moves, compare_gains);
    for (size_t i = 0; i < comparison.move_count && i < MOVES_MAX; i++)
        json_array_append_new(moves, change_to_json(&comparison.moves[i]));
    fbw_json_put(diff, "cohorts", cohorts);
    fbw_json_put(diff, "moves", moves);
    fbw_json_put(diff, "move_count", json_integer((json_int_t)comparison.move_count));

    FBW_EACH (group, comparison.groups, comparison.group_count)
        free(group->matches);
    free(comparison.groups);
    free(comparison.moves);
}
