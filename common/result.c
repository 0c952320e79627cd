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

_Static_assert(sizeof(struct fbw_result) <= 48, "a large fleet's memory is mostly results");
_Static_assert(FBW_TEST_COUNT <= UINT8_MAX, "a result keeps its test in a byte");

/* A packed number is a count of these parts of its unit, plus one. Unknown is 0. */
enum { FIGURE_PARTS = 10000, PERCENT_PARTS = 100 };

static uint32_t pack_number(double number, int parts)
{
    double count = number * parts + 1.5;
    return count >= 1 && count < UINT32_MAX ? (uint32_t)count : 0;
}

static double unpack_number(uint32_t packed, int parts)
{
    return packed ? (packed - 1.0) / parts : NAN;
}

struct fbw_result_detail fbw_detail_of(const struct fbw_result *result)
{
    if (result->is_detail_allocated)
        return *result->detail.allocated;
    return (struct fbw_result_detail){
        .samples = result->packed_samples,
        .revision = result->packed_revision,
        .min = unpack_number(result->detail.packed.min, FIGURE_PARTS),
        .max = unpack_number(result->detail.packed.max, FIGURE_PARTS),
        .first = NAN,
        .predicted_percent = unpack_number(result->packed_predicted_percent, PERCENT_PARTS)};
}

static bool is_same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

/* Packs as much of the detail as fits, and returns whether that was all of it. */
static bool pack_detail(struct fbw_result *result, const struct fbw_result_detail *detail)
{
    result->is_detail_allocated = false;
    result->packed_samples = detail->samples;
    result->packed_revision = detail->revision;
    result->packed_predicted_percent = pack_number(detail->predicted_percent, PERCENT_PARTS);
    result->detail.packed.min = pack_number(detail->min, FIGURE_PARTS);
    result->detail.packed.max = pack_number(detail->max, FIGURE_PARTS);
    struct fbw_result_detail packed = fbw_detail_of(result);
    return !detail->values && !detail->axis && !detail->wrong_at && isnan(detail->first) &&
           packed.samples == detail->samples && packed.revision == detail->revision &&
           is_same_number(packed.min, detail->min) && is_same_number(packed.max, detail->max) &&
           is_same_number(packed.predicted_percent, detail->predicted_percent);
}

static void free_unless_kept(void *memory, const void *kept)
{
    if (memory != kept)
        free(memory);
}

void fbw_result_set_detail(struct fbw_result *result, struct fbw_result_detail detail)
{
    if (result->is_detail_allocated) {
        struct fbw_result_detail *old = result->detail.allocated;
        free_unless_kept(old->values, detail.values);
        free_unless_kept(old->axis, detail.axis);
        free_unless_kept(old->wrong_at, detail.wrong_at);
        free(old);
    }
    if (!pack_detail(result, &detail)) {
        result->is_detail_allocated = true;
        result->detail.allocated = fbw_copy(&detail, 1, sizeof detail);
    }
}

size_t fbw_slowest_part(const struct fbw_result_detail *map)
{
    size_t slowest = 0;
    for (size_t at = 1; at < map->value_count; at++)
        if (map->values[at] < map->values[slowest] || isnan(map->values[slowest]))
            slowest = at;
    return slowest;
}

struct fbw_result fbw_result_unknown(enum fbw_test test)
{
    return (struct fbw_result){.test = test, .median = NAN, .mismatches = NAN};
}

struct fbw_result fbw_result_of_samples(enum fbw_test test, double *samples, size_t count)
{
    struct fbw_spread spread = fbw_spread_of(samples, count);
    struct fbw_result result = fbw_result_unknown(test);
    struct fbw_result_detail detail = fbw_detail_of(&result);
    result.median = spread.median;
    detail.min = spread.min;
    detail.max = spread.max;
    detail.samples = (int)count;
    detail.revision = fbw_tests[test].revision;
    fbw_result_set_detail(&result, detail);
    return result;
}

void fbw_result_set_values(struct fbw_result *result, const double *values, const double *axis,
                           size_t count)
{
    struct fbw_result_detail detail = fbw_detail_of(result);
    detail.values = fbw_copy(values, count, sizeof *values);
    detail.axis = axis ? fbw_copy(axis, count, sizeof *axis) : NULL;
    detail.value_count = count;
    fbw_result_set_detail(result, detail);
}

void fbw_result_add_wrong(struct fbw_result *result, struct fbw_wrong_place place)
{
    struct fbw_result_detail detail = fbw_detail_of(result);
    if (!detail.wrong_at) {
        detail.wrong_at = fbw_alloc(1, sizeof *detail.wrong_at);
        fbw_result_set_detail(result, detail);
    }
    struct fbw_wrong_places *places = detail.wrong_at;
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
    const struct fbw_wrong_places *places = fbw_detail_of(result).wrong_at;
    if (!places)
        return NULL;
    struct fbw_strings parts = {0};
    FBW_EACH (place, places->items, places->count)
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
    if (!result->is_detail_allocated)
        return copy;
    struct fbw_result_detail detail = fbw_detail_of(result);
    detail.values = fbw_copy(detail.values, detail.value_count, sizeof(double));
    detail.axis = fbw_copy(detail.axis, detail.axis ? detail.value_count : 0, sizeof(double));
    detail.wrong_at = fbw_copy(detail.wrong_at, detail.wrong_at != NULL, sizeof *detail.wrong_at);
    copy.detail.allocated = fbw_copy(&detail, 1, sizeof detail);
    return copy;
}

void fbw_result_clear(struct fbw_result *result)
{
    if (result->is_detail_allocated)
        fbw_result_set_detail(result, fbw_detail_of(&(struct fbw_result){0}));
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
