#include "common/result.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/stats.h"
#include "common/text.h"

const char *const fbw_status_names[FBW_STATUS_COUNT] = {"ok", "failed", "timeout", "lost",
                                                        "skipped"};

struct fbw_result fbw_result_unknown(enum fbw_test test)
{
    return (struct fbw_result){.test = test,
                               .median = NAN,
                               .min = NAN,
                               .max = NAN,
                               .mismatches = NAN,
                               .first = NAN,
                               .predicted_percent = NAN};
}

struct fbw_result fbw_result_of_samples(enum fbw_test test, double *samples, size_t count)
{
    struct fbw_spread spread = fbw_spread_of(samples, count);
    struct fbw_result result = fbw_result_unknown(test);
    result.median = spread.median;
    result.min = spread.min;
    result.max = spread.max;
    result.samples = (int)count;
    result.revision = fbw_tests[test].revision;
    return result;
}

void fbw_result_set_values(struct fbw_result *result, const double *values, const double *axis,
                           size_t count)
{
    free(result->values);
    free(result->axis);
    result->values = fbw_copy(values, count, sizeof *values);
    result->axis = axis ? fbw_copy(axis, count, sizeof *axis) : NULL;
    result->value_count = count;
}

void fbw_result_add_wrong(struct fbw_result *result, struct fbw_wrong_place place)
{
    if (!result->wrong_at)
        result->wrong_at = fbw_alloc(1, sizeof *result->wrong_at);
    struct fbw_wrong_places *places = result->wrong_at;
    FBW_EACH (known, places->items, places->count) {
        if (known->sm == place.sm && known->address == place.address) {
            known->bits |= place.bits;
            return;
        }
    }
    if (places->count < FBW_WRONG_PLACES_MAX)
        places->items[places->count++] = place;
}

char *fbw_result_describe_wrong(const struct fbw_result *result)
{
    if (!result->wrong_at)
        return NULL;
    struct fbw_strings parts = {0};
    FBW_EACH (place, result->wrong_at->items, result->wrong_at->count)
        fbw_strings_take(&parts, place->sm >= 0 ? fbw_format("SM %d", place->sm)
                                                : fbw_format("0x%" PRIx64 " (bits 0x%08" PRIx32 ")",
                                                             place->address, place->bits));
    char *text = fbw_strings_join(&parts, ", ");
    fbw_strings_clear(&parts);
    return text;
}

struct fbw_result fbw_result_copy(const struct fbw_result *result)
{
    struct fbw_result copy = *result;
    copy.values = fbw_copy(result->values, result->value_count, sizeof(double));
    copy.axis = fbw_copy(result->axis, result->axis ? result->value_count : 0, sizeof(double));
    copy.wrong_at = fbw_copy(result->wrong_at, result->wrong_at != NULL, sizeof *copy.wrong_at);
    return copy;
}

void fbw_result_clear(struct fbw_result *result)
{
    free(result->values);
    free(result->axis);
    free(result->wrong_at);
    result->values = result->axis = NULL;
    result->wrong_at = NULL;
    result->value_count = 0;
}

/* Where the test's result is, or would go. */
static size_t place_of(const struct fbw_results *results, enum fbw_test test)
{
    size_t low = 0;
    for (size_t high = results->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (results->items[middle].test < test)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct fbw_result *fbw_results_find(const struct fbw_results *results, enum fbw_test test)
{
    size_t at = place_of(results, test);
    return at < results->count && results->items[at].test == test ? &results->items[at] : NULL;
}

double fbw_figure(const struct fbw_results *results, enum fbw_test test)
{
    const struct fbw_result *result = fbw_results_find(results, test);
    return result ? result->median : NAN;
}

bool fbw_has_wrong_data(const struct fbw_results *results)
{
    FBW_EACH (result, results->items, results->count)
        if (result->mismatches > 0)
            return true;
    return results->other_mismatches > 0;
}

void fbw_results_put(struct fbw_results *results, struct fbw_result result)
{
    size_t at = place_of(results, result.test);
    if (at < results->count && results->items[at].test == result.test) {
        fbw_result_clear(&results->items[at]);
    } else {
        /* No spare room: results are most of a large fleet's memory. */
        results->items =
            fbw_allocated(reallocarray(results->items, results->count + 1, sizeof result));
        memmove(&results->items[at + 1], &results->items[at],
                (results->count++ - at) * sizeof result);
    }
    /* The static analyser loses track of an assignment here, and then sees a double free. */
    memcpy(&results->items[at], &result, sizeof result);
}

void fbw_results_merge(struct fbw_results *into, const struct fbw_results *from)
{
    for (size_t i = 0; i < from->count; i++)
        fbw_results_put(into, fbw_result_copy(&from->items[i]));
    into->other_mismatches += from->other_mismatches;
    if (from->mismatches_at)
        into->mismatches_at = from->mismatches_at;
}

void fbw_results_clear(struct fbw_results *results)
{
    for (size_t i = 0; i < results->count; i++)
        fbw_result_clear(&results->items[i]);
    free(results->items);
    *results = (struct fbw_results){0};
}
