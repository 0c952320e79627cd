#include "kernels/figures.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "kernels/sizing.h"

struct fbw_result fbw_figures_result(enum fbw_test test, double *figures, size_t count,
                                     struct fbw_checked checked)
{
    struct fbw_result result = fbw_result_of_samples(test, figures, count);
    result.buffer_mib = (int)((checked.buffer_bytes + FBW_MIB - 1) / FBW_MIB);
    result.mismatches = checked.mismatches;
    return result;
}

struct fbw_result fbw_rate_result(enum fbw_test test, const struct fbw_timing *timing,
                                  double amount, struct fbw_checked checked)
{
    double rates[FBW_SAMPLES_MAX];
    for (int i = 0; i < timing->count; i++)
        rates[i] = amount / timing->seconds[i] / 1e9;
    return fbw_figures_result(test, rates, timing->count, checked);
}

struct fbw_result fbw_time_result(enum fbw_test test, const struct fbw_timing *timing, double scale,
                                  struct fbw_checked checked)
{
    double times[FBW_SAMPLES_MAX];
    for (int i = 0; i < timing->count; i++)
        times[i] = timing->seconds[i] * scale;
    return fbw_figures_result(test, times, timing->count, checked);
}

struct fbw_result fbw_map_result(enum fbw_test test, const double *figures, const double *axis,
                                 size_t count, struct fbw_checked checked)
{
    double *sorted = fbw_copy(figures, count, sizeof *figures);
    struct fbw_result result = fbw_figures_result(test, sorted, count, checked);
    fbw_result_set_values(&result, figures, axis, count);
    free(sorted);
    return result;
}

static double rounded(double figure)
{
    if (!isnormal(figure))
        return figure;
    double scale = pow(10, 4 - floor(log10(fabs(figure)))); /* Five digits. */
    return scale < 1 ? round(figure) : round(figure * scale) / scale;
}

void fbw_round_result(struct fbw_result *result)
{
    result->median = rounded(result->median);
    struct fbw_result_detail detail = fbw_detail_of(result);
    detail.min = rounded(detail.min);
    detail.max = rounded(detail.max);
    detail.predicted_percent = round(detail.predicted_percent * 100) / 100;
    for (size_t i = 0; i < detail.value_count; i++)
        detail.values[i] = rounded(detail.values[i]);
    fbw_result_set_detail(result, detail);
}

void fbw_curve_add(struct fbw_curve *curve, double place, struct fbw_result point)
{
    curve->axis[curve->count] = place;
    curve->details[curve->count] = fbw_detail_of(&point);
    fbw_result_clear(&point);
    curve->points[curve->count++] = point;
}

size_t fbw_curve_best(const struct fbw_curve *curve)
{
    size_t best = 0;
    for (size_t i = 1; i < curve->count; i++)
        if (curve->points[i].median > curve->points[best].median)
            best = i;
    return best;
}

static double level_of(const struct fbw_curve *curve, double fraction)
{
    return fraction * curve->points[fbw_curve_best(curve)].median;
}

size_t fbw_curve_reaching(const struct fbw_curve *curve, double fraction)
{
    double level = level_of(curve, fraction);
    size_t first = 0;
    while (first + 1 < curve->count && curve->points[first].median < level)
        first++;
    return first;
}

double fbw_curve_crossing(const struct fbw_curve *curve, double fraction)
{
    size_t above = fbw_curve_reaching(curve, fraction);
    if (above == 0)
        return curve->axis[0];
    double low = curve->points[above - 1].median, high = curve->points[above].median;
    double share = (level_of(curve, fraction) - low) / (high - low);
    return curve->axis[above - 1] * pow(curve->axis[above] / curve->axis[above - 1], share);
}

struct fbw_result fbw_curve_result(const struct fbw_curve *curve, size_t buffer_bytes)
{
    size_t best = fbw_curve_best(curve);
    struct fbw_result result = curve->points[best];
    fbw_result_set_detail(&result, curve->details[best]);
    double values[FBW_POINTS_MAX];
    result.buffer_mib = (int)(buffer_bytes / FBW_MIB);
    result.mismatches = 0;
    for (size_t i = 0; i < curve->count; i++) {
        values[i] = curve->points[i].median;
        result.mismatches += curve->points[i].mismatches;
    }
    fbw_result_set_values(&result, values, curve->axis, curve->count);
    return result;
}

struct fbw_result fbw_derived_result(enum fbw_test test, double figure,
                                     const struct fbw_result *source)
{
    struct fbw_checked checked = {source->buffer_mib * FBW_MIB, source->mismatches};
    return fbw_figures_result(test, &figure, 1, checked);
}
