#include "coordinator/launch/retest.h"

#include <math.h>

bool fbw_retest_is_due(const struct fbw_node_report *node, struct fbw_strings *tests)
{
    bool is_due = false;
    for (size_t i = 0; i < node->finding_count; i++) {
        const struct fbw_finding *finding = node->findings[i];
        for (size_t k = 0; !finding->waiver && k < finding->retest.count; k++) {
            is_due = true;
            if (!fbw_strings_contain(tests, finding->retest.items[k]))
                fbw_strings_add(tests, finding->retest.items[k]);
        }
    }
    return is_due;
}

static bool is_better(enum fbw_test test, double figure, double than)
{
    return fbw_tests[test].lower_is_better ? figure < than : figure > than;
}

static struct fbw_result better_of(const struct fbw_result *old, const struct fbw_result *new)
{
    bool improved = is_better(old->test, new->median, old->median);
    /* A map is judged by its slowest part, which the median does not show. */
    bool is_map = old->value_count > 0 && !fbw_tests[old->test].axis;
    bool keep_new = is_map ? is_better(old->test, new->min, old->min) : improved;
    struct fbw_result kept = fbw_result_copy(keep_new ? new : old);
    kept.median = improved ? new->median : old->median;
    kept.first = improved ? old->median : new->median;
    return kept;
}

static double sum_of_known(double a, double b)
{
    return isnan(a) || isnan(b) ? fmax(a, b) : a + b;
}

static void merge_results(struct fbw_results *results, const struct fbw_results *second)
{
    for (size_t i = 0; i < second->count; i++) {
        const struct fbw_result *new = &second->items[i];
        const struct fbw_result *old = fbw_results_find(results, new->test);
        if (!old) {
            if (new->mismatches > 0)
                fbw_results_put(results, fbw_result_copy(new));
            continue;
        }
        bool is_comparable = new->buffer_mib == old->buffer_mib && !isnan(new->median);
        struct fbw_result merged = is_comparable ? better_of(old, new) : fbw_result_copy(old);
        merged.mismatches = sum_of_known(old->mismatches, new->mismatches);
        fbw_results_put(results, merged);
    }
}

static bool has_failed_since(enum fbw_status first, enum fbw_status second)
{
    return first == FBW_STATUS_OK && second != FBW_STATUS_OK && second != FBW_STATUS_SKIPPED;
}

static struct fbw_gpu *same_gpu(const struct fbw_node *record, const struct fbw_gpu *gpu)
{
    if (!gpu)
        return NULL;
    return gpu->uuid ? fbw_node_gpu_by_uuid(record, gpu->uuid) : fbw_node_gpu(record, gpu->index);
}

static void merge_gpu(struct fbw_node *record, const struct fbw_gpu *new)
{
    struct fbw_gpu *gpu = same_gpu(record, new);
    if (!gpu)
        return;
    merge_results(&gpu->results, &new->results);
    if (has_failed_since(gpu->status, new->status)) {
        gpu->status = new->status;
        fbw_set_text(&gpu->reason, new->reason);
    }
}

static void merge_link(struct fbw_node *record, const struct fbw_node *second,
                       const struct fbw_link *new)
{
    const struct fbw_gpu *from = same_gpu(record, fbw_node_gpu(second, new->from));
    const struct fbw_gpu *to = same_gpu(record, fbw_node_gpu(second, new->to));
    struct fbw_link *link = from && to ? fbw_node_link(record, from->index, to->index) : NULL;
    if (!link)
        return;
    merge_results(&link->results, &new->results);
    if (has_failed_since(link->status, new->status)) {
        link->status = new->status;
        fbw_set_text(&link->reason, new->reason);
    }
}

void fbw_retest_merge(struct fbw_node *record, const struct fbw_node *second)
{
    merge_results(&record->results, &second->results);
    for (size_t i = 0; i < second->gpu_count; i++)
        merge_gpu(record, &second->gpus[i]);
    for (size_t i = 0; i < second->link_count; i++)
        merge_link(record, second, &second->links[i]);
}
