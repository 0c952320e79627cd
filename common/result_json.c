#include "common/result_json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"

int fbw_json_get_figure(const json_t *object, const char *key, double *figure,
                        struct fbw_error *err)
{
    if (fbw_json_get_number(object, key, figure, err) < 0)
        return -1;
    return *figure < 0 ? fbw_fail(err, "\"%s\" is %g, below zero", key, *figure) : 0;
}

static json_t *count_to_json(int count)
{
    return count ? json_integer(count) : json_null();
}

static json_t *places_to_json(const struct fbw_wrong_places *places)
{
    json_t *array = json_array();
    FBW_EACH (place, places->items, places->count)
        json_array_append_new(
            array, place->sm >= 0
                       ? json_pack("{si}", "sm", place->sm)
                       : json_pack("{so so}", "address", json_sprintf("0x%" PRIx64, place->address),
                                   "bits", json_sprintf("0x%08" PRIx32, place->bits)));
    return array;
}

static json_t *result_to_json(const struct fbw_result *result)
{
    struct fbw_result_detail detail = fbw_detail_of(result);
    json_t *object = json_object();
    fbw_json_put(object, "median", fbw_json_number(result->median));
    fbw_json_put(object, "min", fbw_json_number(detail.min));
    fbw_json_put(object, "max", fbw_json_number(detail.max));
    fbw_json_put(object, "samples", count_to_json(detail.samples));
    fbw_json_put(object, "mismatches", fbw_json_number(result->mismatches));
    fbw_json_put(object, "buffer_mib", count_to_json(result->buffer_mib));
    fbw_json_put(object, "revision", count_to_json(detail.revision));
    fbw_json_put(object, "first", fbw_json_number(detail.first));
    fbw_json_put(object, "predicted_percent", fbw_json_number(detail.predicted_percent));
    fbw_json_put(object, "measured_at", fbw_json_time(result->measured_at));
    if (detail.values)
        fbw_json_put(object, "values", fbw_json_numbers(detail.values, detail.value_count));
    if (detail.axis)
        fbw_json_put(object, "axis", fbw_json_numbers(detail.axis, detail.value_count));
    if (detail.wrong_at)
        fbw_json_put(object, "wrong_at", places_to_json(detail.wrong_at));
    return object;
}

json_t *fbw_results_to_json(const struct fbw_results *results)
{
    json_t *object = json_object();
    for (size_t i = 0; i < results->count; i++)
        fbw_json_put(object, fbw_tests[results->items[i].test].name,
                     result_to_json(&results->items[i]));
    if (results->other_mismatches > 0)
        fbw_json_put(object, "other",
                     json_pack("{so}", "mismatches", fbw_json_number(results->other_mismatches)));
    return object;
}

static int get_numbers(const json_t *object, const char *key, double **numbers, size_t *count,
                       struct fbw_error *err)
{
    json_t *array = NULL;
    int status = fbw_json_get(object, key, JSON_ARRAY, &array, err);
    *count = json_array_size(array);
    if (*count)
        *numbers = fbw_alloc(*count, sizeof **numbers);
    for (size_t i = 0; i < *count; i++) {
        const json_t *value = json_array_get(array, i);
        if (!json_is_number(value) && !json_is_null(value))
            return fbw_fail(err, "\"%s\"[%zu] is not a number", key, i);
        (*numbers)[i] = json_is_null(value) ? NAN : json_number_value(value);
    }
    return status;
}

/* The other reading of a retest is a median, or a whole result. */
static int get_first(const json_t *object, double *first, struct fbw_error *err)
{
    const json_t *whole = json_object_get(object, "first");
    return json_is_object(whole) ? fbw_json_get_figure(whole, "median", first, err)
                                 : fbw_json_get_figure(object, "first", first, err);
}

/* `mismatches` is what counts, so a place of a kind that this release does not know is left out. */
static void get_places(const json_t *object, struct fbw_result *result)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(object, "wrong_at"), i, entry) {
        struct fbw_wrong_place place = {.sm = -1};
        const char *address = NULL, *bits = "0";
        if (json_unpack((json_t *)entry, "{s?i s?s s?s}", "sm", &place.sm, "address", &address,
                        "bits", &bits) < 0 ||
            (place.sm < 0 && !address))
            continue;
        place.address = address ? strtoull(address, NULL, 16) : 0;
        place.bits = (uint32_t)strtoul(bits, NULL, 16);
        fbw_result_add_wrong(result, place);
    }
}

static int detail_from_json(const json_t *object, struct fbw_result_detail *detail,
                            struct fbw_error *err)
{
    size_t axis_count;
    if (fbw_json_get_figure(object, "min", &detail->min, err) < 0 ||
        fbw_json_get_figure(object, "max", &detail->max, err) < 0 ||
        fbw_json_get_figure(object, "predicted_percent", &detail->predicted_percent, err) < 0 ||
        get_first(object, &detail->first, err) < 0 ||
        fbw_json_get_int(object, "samples", &detail->samples, err) < 0 ||
        fbw_json_get_int(object, "revision", &detail->revision, err) < 0 ||
        get_numbers(object, "values", &detail->values, &detail->value_count, err) < 0 ||
        get_numbers(object, "axis", &detail->axis, &axis_count, err) < 0)
        return -1;
    if (axis_count && axis_count != detail->value_count)
        return fbw_fail(err, "\"axis\" has %zu entries for %zu values", axis_count,
                        detail->value_count);
    return 0;
}

static int result_from_json(const json_t *object, struct fbw_result *result, struct fbw_error *err)
{
    time_t measured_at = 0;
    if (fbw_json_get_figure(object, "median", &result->median, err) < 0 ||
        fbw_json_get_figure(object, "mismatches", &result->mismatches, err) < 0 ||
        fbw_json_get_int(object, "buffer_mib", &result->buffer_mib, err) < 0 ||
        fbw_json_get_time(object, "measured_at", &measured_at, err) < 0)
        return -1;
    result->measured_at = measured_at;
    struct fbw_result_detail detail = fbw_detail_of(result);
    int status = detail_from_json(object, &detail, err);
    fbw_result_set_detail(result, detail);
    get_places(object, result);
    return status;
}

/* A later release's tests cannot be judged, but wrong data is wrong whatever found it. */
static double other_mismatches(const json_t *object)
{
    const char *name;
    json_t *entry;
    double sum = 0;
    json_object_foreach ((json_t *)object, name, entry) {
        double mismatches = json_number_value(json_object_get(entry, "mismatches"));
        if (mismatches > 0 && fbw_test_named(name) == FBW_TEST_COUNT)
            sum += mismatches;
    }
    return sum;
}

int fbw_results_from_json(const json_t *object, struct fbw_results *results, struct fbw_error *err)
{
    /* Links and ports are the most numerous owners and their tests end the table: go backwards. */
    const json_t *found[FBW_TEST_COUNT];
    int test = FBW_TEST_COUNT;
    size_t left = json_object_size(object);
    while (left > 0 && test > 0) {
        json_t *entry = NULL;
        test--;
        if (fbw_json_get(object, fbw_tests[test].name, JSON_OBJECT, &entry, err) < 0)
            return fbw_fail_in(err, "results");
        found[test] = entry;
        left -= entry != NULL;
    }
    if (left > 0)
        results->other_mismatches += other_mismatches(object);
    for (; test < FBW_TEST_COUNT; test++) {
        if (!found[test])
            continue;
        struct fbw_result result = fbw_result_unknown(test);
        int status = result_from_json(found[test], &result, err);
        /* Wrong data counts even where no rate could be taken. */
        if (status == 0 && (!isnan(result.median) || result.mismatches > 0))
            fbw_results_put(results, result);
        else
            fbw_result_clear(&result);
        if (status < 0)
            return fbw_fail_in(err, "results: %s", fbw_tests[test].name);
    }
    return 0;
}
