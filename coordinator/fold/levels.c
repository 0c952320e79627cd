#include "coordinator/fold/levels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/stats.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/causes.h"
#include "coordinator/judge/settings.h"

/* One subject of a record, with its figures. */
struct measured {
    struct fbw_subject subject;
    uint32_t subjects[2];
    const struct fbw_results *results;
    const struct fbw_link *link;       /* Of a pair, or NULL. */
    const struct fbw_results *reverse; /* Of a pair's other direction, or NULL. */
    const struct fbw_gpu *gpus[2];     /* Those that it rests on, or NULL. */
    uint64_t slot;                     /* A hash of where they sit. */
};

typedef void visitor(struct measured *measured, void *context);

static uint32_t hash_of(const struct fbw_subject *subject)
{
    return (uint32_t)fbw_hash_text(subject->kind, subject->id);
}

static void visit_one(struct measured measured, visitor *visit, void *context)
{
    if (measured.subject.kind != FBW_SUBJECT_PAIR)
        measured.subjects[0] = measured.subjects[1] = hash_of(&measured.subject);
    if (measured.subject.kind == FBW_SUBJECT_PORT) /* A whole rail is resolved on its hosts. */
        measured.subjects[1] = (uint32_t)fbw_hash_text(FBW_SUBJECT_NODE, measured.subject.parent);
    if (measured.results->count > 0 || measured.reverse)
        visit(&measured, context);
    fbw_subject_clear(&measured.subject);
}

static void visit_pair(const struct fbw_node *node, const struct fbw_link *link, visitor *visit,
                       void *context)
{
    const struct fbw_link *reverse = fbw_node_link(node, link->to, link->from);
    struct measured pair = {.results = &link->results,
                            .link = link,
                            .reverse = reverse ? &reverse->results : NULL,
                            .gpus = {fbw_node_gpu(node, link->from), fbw_node_gpu(node, link->to)}};
    if ((reverse && link->from > link->to) || !pair.gpus[0] || !pair.gpus[1])
        return;
    for (size_t end = 0; end < 2; end++) {
        struct fbw_subject gpu = fbw_subject_of_gpu(node->host, pair.gpus[end]);
        pair.subjects[end] = hash_of(&gpu);
        pair.slot += fbw_hash_text(pair.subjects[end], pair.gpus[end]->pci_bus_id);
        fbw_subject_clear(&gpu);
    }
    pair.subject = fbw_subject_of_pair(node, link->from, link->to);
    visit_one(pair, visit, context);
}

static void visit_all(const struct fbw_node *node, visitor *visit, void *context)
{
    visit_one((struct measured){fbw_subject_of_node(node->host), .results = &node->results}, visit,
              context);
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        visit_one((struct measured){fbw_subject_of_gpu(node->host, gpu), .results = &gpu->results,
                                    .gpus = {gpu}, .slot = fbw_hash_text(0, gpu->pci_bus_id)},
                  visit, context);
    FBW_EACH (link, node->links, node->link_count)
        visit_pair(node, link, visit, context);
    FBW_EACH (port, node->ports, node->port_count)
        visit_one((struct measured){fbw_subject_of_port(node->host, port->name),
                                    .results = &port->results},
                  visit, context);
}

static uint64_t key_of(const struct measured *measured, const struct fbw_result *result)
{
    uint64_t key = fbw_hash_text(result->test, measured->subject.id);
    key = fbw_hash_number(key, (uint64_t)result->buffer_mib << 32 |
                                   (uint32_t)fbw_detail_of(result).revision);
    if (fbw_test_is_of_slot(result->test))
        return fbw_hash_number(key, measured->slot);
    const struct fbw_gpu *gpu = measured->gpus[0];
    return fbw_hash_number(key, gpu && fbw_fact(&gpu->facts, FBW_FACT_ECC_ENABLED) == 0);
}

/* NAN if it is not judged. */
static float figure_of(const struct measured *measured, const struct fbw_result *result)
{
    if (fbw_tests[result->test].family == FBW_UNJUDGED)
        return NAN;
    double figure = fbw_judged_figure(result);
    return (float)(measured->reverse ? fmin(figure, fbw_figure(measured->reverse, result->test))
                                     : figure);
}

static int compare_series(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static struct fbw_series *find_series(const struct fbw_levels *levels, uint64_t key)
{
    if (levels->count == 0)
        return NULL;
    return bsearch(&key, levels->series, levels->count, sizeof *levels->series, compare_series);
}

static float median_of(const struct fbw_sample *samples, size_t count)
{
    double figures[FBW_SAMPLES_MAX];
    for (size_t i = 0; i < count; i++)
        figures[i] = samples[i].figure;
    return (float)fbw_median(figures, count);
}

/* From the series' first `count` samples. */
static struct fbw_level level_of(const struct fbw_series *series, size_t count)
{
    size_t runs = count < FBW_RECENT_RUNS_MAX ? count : FBW_RECENT_RUNS_MAX;
    return (struct fbw_level){
        .test = (unsigned short)series->test,
        .runs = (unsigned short)runs,
        .earliest = count < FBW_EARLIEST_RUNS ? NAN : median_of(series->samples, FBW_EARLIEST_RUNS),
        .recent = runs ? median_of(series->samples + count - runs, runs) : NAN};
}

/* As a share of `level`; negative for a gain. */
static double loss_of(enum fbw_test test, double figure, double level)
{
    return fbw_tests[test].lower_is_better ? 1 - level / figure : 1 - figure / level;
}

/* The loss that makes a finding. A test that is judged against a floor has none of its own. */
static double loss_limit(const struct fbw_policy *policy, enum fbw_test test)
{
    double percent = fbw_policy_threshold(fbw_policy_or_defaults(policy), test);
    return fbw_tests[test].family == FBW_FAMILY_OVERLAP || isnan(percent) ? 0.1 : percent / 100;
}

struct addition {
    struct fbw_levels *levels, added;
    const struct fbw_policy *policy;
    const struct fbw_attempt *attempt;
    uint32_t step;
    unsigned moved;
};

static void add_sample(struct fbw_series *series, struct fbw_sample sample)
{
    if (series->sample_count == FBW_SAMPLES_MAX) {
        struct fbw_sample *recent = series->samples + FBW_EARLIEST_RUNS;
        memmove(recent, recent + 1, (--series->sample_count - FBW_EARLIEST_RUNS) * sizeof *recent);
    }
    series->samples[series->sample_count++] = sample;
}

static void add_figure(struct addition *addition, const struct measured *measured,
                       const struct fbw_result *result, bool is_clean, bool is_inflated)
{
    float figure = figure_of(measured, result);
    if (isnan(figure))
        return;
    uint64_t key = key_of(measured, result);
    struct fbw_series *series = find_series(addition->levels, key);
    if (is_inflated && series && loss_of(result->test, figure, series->newest) <= 0)
        return;
    if (!series) {
        series = FBW_APPEND(addition->added.series, addition->added.count);
        *series = (struct fbw_series){key,
                                      {measured->subjects[0], measured->subjects[1]},
                                      .marked = NAN,
                                      .test = result->test};
    }
    double limit = loss_limit(addition->policy, result->test);
    if (figure != series->marked &&
        !(fabs(loss_of(result->test, figure, series->marked)) < limit / 2)) {
        addition->moved |= 1U << fbw_tests[result->test].family;
        series->marked = figure;
    }
    series->newest = figure;
    struct fbw_level level = level_of(series, series->sample_count);
    /* Copies over a shared link vary, so one lucky reading must not bar all later ones. */
    bool has_level = level.runs >= (fbw_test_is_of_slot(result->test) ? FBW_EARLIEST_RUNS : 1);
    bool is_low = has_level && loss_of(result->test, figure, level.recent) >= limit;
    if (is_clean && !is_inflated && !is_low && !(result->mismatches > 0))
        add_sample(series, (struct fbw_sample){addition->step, figure});
}

static bool is_foreign_card(const struct fbw_attempt *attempt, const struct measured *measured)
{
    return measured->subject.kind == FBW_SUBJECT_GPU && measured->gpus[0]->uuid &&
           fbw_strings_contain(attempt->cards, measured->gpus[0]->uuid);
}

static void add_figures(struct measured *measured, void *context)
{
    struct addition *addition = context;
    const struct fbw_attempt *attempt = addition->attempt;
    bool is_clean = true;
    unsigned inflated =
        measured->link && fbw_link_excess(addition->policy, attempt->record, measured->link).result
            ? FBW_EVERY_PHASE
            : 0;
    if (attempt->cards && !is_foreign_card(attempt, measured))
        return;
    for (size_t i = 0; i < FBW_COUNT(measured->gpus) && measured->gpus[i]; i++) {
        const struct fbw_gpu *gpu = measured->gpus[i];
        if (fbw_policy_gpu_was_busy(addition->policy, &gpu->facts))
            return;
        inflated |= fbw_inflated_phases(addition->policy, gpu);
        /* A site's standing power cap is no fault, and a level taken under it is only lower. */
        is_clean &= !(fbw_restraints(addition->policy, &gpu->facts) & ~FBW_CAPPED);
    }
    FBW_EACH (result, measured->results->items, measured->results->count)
        if (!attempt->cards || !fbw_test_is_of_slot(result->test))
            add_figure(addition, measured, result, is_clean,
                       inflated & 1U << fbw_tests[result->test].phase);
}

unsigned fbw_levels_add(struct fbw_levels *levels, const struct fbw_policy *policy,
                        const struct fbw_attempt *attempt, uint32_t step)
{
    struct addition addition = {levels, .policy = policy, .attempt = attempt, .step = step};
    if (attempt->record)
        visit_all(attempt->record, add_figures, &addition);
    if (addition.added.count == 0)
        return addition.moved;
    size_t count = levels->count + addition.added.count;
    levels->series = fbw_allocated(reallocarray(levels->series, count, sizeof *levels->series));
    memcpy(levels->series + levels->count, addition.added.series,
           addition.added.count * sizeof *levels->series);
    levels->count = count;
    fbw_sort(levels->series, count, sizeof *levels->series, compare_series);
    free(addition.added.series);
    return addition.moved;
}

void fbw_levels_resolve(struct fbw_levels *levels, const struct fbw_resolution *resolution)
{
    uint32_t subject = hash_of(&resolution->subject);
    FBW_EACH (series, levels->series, resolution->code == FBW_CODE_REGRESSION ? levels->count : 0)
        if (series->subjects[0] == subject || series->subjects[1] == subject)
            series->sample_count = 0;
}

struct recall {
    const struct fbw_levels *levels;
    const time_t *times;
    uint32_t last;
    struct fbw_member *member;
};

/* Runs may share a second, so a figure's own sample is known by its time and its value. */
static size_t count_earlier(const struct recall *recall, const struct fbw_series *series,
                            time_t measured_at, float figure)
{
    size_t count = series->sample_count;
    while (count > 0 && (series->samples[count - 1].step > recall->last ||
                         recall->times[series->samples[count - 1].step] > measured_at))
        count--;
    const struct fbw_sample *newest = &series->samples[count ? count - 1 : 0];
    return count -
           (count > 0 && recall->times[newest->step] == measured_at && newest->figure == figure);
}

static void recall_figures(struct measured *measured, void *context)
{
    const struct recall *recall = context;
    struct fbw_past *past = &recall->member->past;
    struct fbw_level levels[FBW_TEST_COUNT];
    size_t count = 0;
    FBW_EACH (result, measured->results->items, measured->results->count) {
        const struct fbw_series *series = find_series(recall->levels, key_of(measured, result));
        time_t at = result->measured_at ? result->measured_at : recall->member->node->measured_at;
        size_t earlier =
            series ? count_earlier(recall, series, at, figure_of(measured, result)) : 0;
        if (earlier > 0)
            levels[count++] = level_of(series, earlier);
    }
    if (count == 0)
        return;
    *FBW_APPEND(past->subjects, past->subject_count) = (struct fbw_subject_past){
        fbw_subject_copy(&measured->subject), fbw_copy(levels, count, sizeof *levels), count};
}

void fbw_levels_recall(const struct fbw_levels *levels, const time_t *times, uint32_t last,
                       struct fbw_member *member)
{
    if (levels->count > 0)
        visit_all(member->node, recall_figures, &(struct recall){levels, times, last, member});
}

bool fbw_series_has_fallen(const struct fbw_series *series, const struct fbw_policy *policy)
{
    FBW_EACH (sample, series->samples, series->sample_count)
        if (loss_of(series->test, series->newest, sample->figure) >=
            loss_limit(policy, series->test) / 2)
            return true;
    return false;
}
