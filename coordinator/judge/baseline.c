#include "coordinator/judge/baseline.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/judge/groups.h"
#include "coordinator/judge/settings.h"

/* The GPUs that one reference will fit. */
struct kind {
    json_t *selector;
    const char *model;
    size_t gpu_count;
    const struct fbw_like_group
        *commonest[FBW_TEST_COUNT]; /* Of each test's sizes and revisions. */
};

struct gathering {
    struct fbw_like_groups groups;
    bool takes_reference[FBW_TEST_COUNT];
    struct kind *kinds;
    size_t kind_count;
};

static const enum fbw_fact selecting_facts[] = {FBW_FACT_PCI_DEVICE_ID, FBW_FACT_MEMORY_TOTAL_MIB,
                                                FBW_FACT_MEMORY_CLOCK_MAX_MHZ,
                                                FBW_FACT_ECC_ENABLED};

/* A waived or regraded fault changes no verdict, but would still spoil a reference. */
static bool is_healthy(const struct fbw_node_report *node, const struct fbw_gpu_report *gpu)
{
    for (size_t i = 0; i < node->finding_count; i++) {
        const struct fbw_finding *finding = node->findings[i];
        if (fbw_finding_names_gpu(finding, gpu->gpu->index) &&
            finding->code != FBW_CODE_RECOVERED &&
            (finding->kind != FBW_MISCONFIGURED || json_object_get(finding->evidence, "explains")))
            return false;
    }
    return gpu->verdict == FBW_OK && gpu->gpu->results.count > 0 &&
           fbw_is_device_id(fbw_fact_text(&gpu->gpu->facts, FBW_FACT_PCI_DEVICE_ID));
}

static size_t kind_of(struct gathering *all, const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    json_t *selector = json_object();
    for (size_t i = 0; i < FBW_COUNT(selecting_facts); i++)
        fbw_json_put(selector, fbw_fact_table[selecting_facts[i]].name,
                     fbw_fact_to_json(&gpu->facts, selecting_facts[i]));
    if (node->source == FBW_SIMULATED)
        json_object_set_new(selector, "simulated", json_true());
    size_t at = 0;
    while (at < all->kind_count && !json_equal(all->kinds[at].selector, selector))
        at++;
    if (at == all->kind_count)
        *FBW_APPEND(all->kinds, all->kind_count) =
            (struct kind){.selector = json_incref(selector), .model = gpu->model};
    json_decref(selector);
    return at;
}

static void gather(struct gathering *all, const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    size_t at = kind_of(all, node, gpu);
    struct kind *kind = &all->kinds[at];
    struct fbw_like_group *group =
        fbw_like_group_of(&all->groups, NULL, FBW_BY_MODEL, (double)at, 0);
    kind->gpu_count++;
    for (size_t i = 0; i < gpu->results.count; i++) {
        const struct fbw_result *result = &gpu->results.items[i];
        if (!all->takes_reference[result->test] || !(result->median >= FBW_REFERENCE_LEAST))
            continue;
        struct fbw_like_group *series = fbw_result_series(&all->groups, group, result);
        fbw_series_add(series, result->median);
        if (!kind->commonest[result->test] || series->count > kind->commonest[result->test]->count)
            kind->commonest[result->test] = series;
    }
}

static json_t *figures_of(const struct kind *kind)
{
    json_t *figures = json_object();
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        const struct fbw_like_group *series = kind->commonest[test];
        if (!series)
            continue;
        json_t *figure = json_pack("{so}", "median", fbw_json_number(series->spread.median));
        if (series->a > 0)
            fbw_json_put(figure, "buffer_mib", fbw_json_number(series->a));
        if (series->b > 0)
            fbw_json_put(figure, "revision", fbw_json_number(series->b));
        json_object_set_new(figures, fbw_tests[test].name, figure);
    }
    return figures;
}

static bool is_for(const json_t *reference, const struct kind *kind)
{
    json_t *selector = json_deep_copy(reference);
    json_object_del(selector, "comment");
    json_object_del(selector, "results");
    bool same = json_equal(selector, kind->selector);
    json_decref(selector);
    return same;
}

static bool put_reference(json_t *references, const struct kind *kind, time_t measured_at)
{
    json_t *figures = figures_of(kind);
    if (json_object_size(figures) == 0) {
        json_decref(figures);
        return false;
    }
    for (size_t i = json_array_size(references); i-- > 0;)
        if (is_for(json_array_get(references, i), kind))
            json_array_remove(references, i);
    char *comment = fbw_format("%s: medians of %zu healthy GPU%s%s%.10s",
                               kind->model ? kind->model : "Unknown model", kind->gpu_count,
                               fbw_plural(kind->gpu_count), measured_at ? ", " : "",
                               measured_at ? fbw_format_time(measured_at).text : "");
    json_t *reference = json_pack("{so}", "comment", fbw_json_text(comment));
    free(comment);
    json_object_update(reference, kind->selector);
    json_object_set_new(reference, "results", figures);
    json_array_append_new(references, reference);
    return true;
}

/* A copy of the policy's document, in which `references` is a list. */
static json_t *copy_document(const struct fbw_policy *policy)
{
    json_t *document = json_pack("{ss}", "schema", FBW_POLICY_SCHEMA);
    json_object_update_new(document, json_deep_copy(fbw_policy_or_defaults(policy)->document));
    json_t *old = json_object_get(document, "references");
    if (!json_is_array(old))
        json_object_set_new(document, "references",
                            json_is_object(old) ? json_pack("[O]", old) : json_array());
    return document;
}

int fbw_baseline(const struct fbw_report *report, const struct fbw_policy *policy,
                 json_t **document, struct fbw_error *err)
{
    struct gathering all = {0};
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        all.takes_reference[test] = fbw_test_takes_reference(test);
    for (size_t n = 0; n < report->node_count; n++) {
        const struct fbw_node_report *node = &report->nodes[n];
        for (size_t i = 0; i < node->member->node->gpu_count; i++)
            if (is_healthy(node, &node->gpus[i]))
                gather(&all, node->member->node, node->gpus[i].gpu);
    }
    fbw_like_groups_close(&all.groups);

    *document = copy_document(policy);
    bool any = false;
    for (size_t i = 0; i < all.kind_count; i++) {
        any |= put_reference(json_object_get(*document, "references"), &all.kinds[i],
                             report->newest_at);
        json_decref(all.kinds[i].selector);
    }
    free(all.kinds);
    fbw_like_groups_clear(&all.groups);
    if (any)
        return 0;
    json_decref(*document);
    *document = NULL;
    return fbw_fail(err,
                    "no GPU is healthy, measured and of a known model; fleetbw report shows why");
}
