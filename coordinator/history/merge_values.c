/* Laying older facts and results under newer ones. */
#include <math.h>

#include "coordinator/history/merge.h"

void fbw_layer_use(struct fbw_layer *layer, enum fbw_use use)
{
    if (use > layer->use)
        layer->use = use;
}

struct fbw_layer *fbw_next_own_layer(const struct fbw_layers *layers, struct fbw_layer *layer)
{
    while (++layer < layers->items + layers->count)
        if (!layer->foreign)
            return layer;
    return NULL;
}

time_t fbw_layer_date(const struct fbw_layers *layers, const struct fbw_layer *layer)
{
    return layer == layers->items ? 0 : layer->node->measured_at;
}

bool fbw_merge_fact(struct fbw_facts *into, const struct fbw_facts *from, enum fbw_fact fact)
{
    if (into->known[fact] || !from->known[fact])
        return false;
    struct fbw_facts one = {0};
    one.known[fact] = true;
    one.values[fact] = from->values[fact];
    fbw_facts_merge(into, &one);
    return true;
}

bool fbw_merge_results(struct fbw_results *into, const struct fbw_results *from, time_t when,
                       bool (*is_void)(const void *context, enum fbw_test test),
                       const void *context)
{
    size_t before = into->count;
    for (size_t i = 0; i < from->count; i++) {
        const struct fbw_result *older = &from->items[i];
        if (fbw_results_find(into, older->test))
            continue;
        bool voided = is_void && is_void(context, older->test);
        struct fbw_result result =
            voided ? fbw_result_unknown(older->test) : fbw_result_copy(older);
        result.mismatches = older->mismatches;
        result.measured_at = older->measured_at ? older->measured_at : when;
        fbw_results_put(into, result);
    }
    return into->count > before;
}

void fbw_remove_void_results(struct fbw_results *results)
{
    size_t kept = 0;
    for (size_t i = 0; i < results->count; i++) {
        struct fbw_result *result = &results->items[i];
        if (!isnan(result->median) || result->mismatches > 0)
            results->items[kept++] = *result;
        else
            fbw_result_clear(result);
    }
    results->count = kept;
}
