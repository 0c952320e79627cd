#include "common/stats.h"

#include <math.h>
#include <stdbool.h>

#include "common/memory.h"

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

double fbw_median(double *values, size_t count)
{
    if (count == 0)
        return NAN;
    fbw_sort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Distances from the median rise towards both ends of sorted values, so the middle one is found by
 * walking outwards, without a second sort. */
static double median_distance(const double *sorted, size_t count, double median)
{
    size_t below = count / 2, above = count / 2;
    double previous = 0, distance = 0;
    for (size_t taken = 0; taken <= count / 2; taken++) {
        bool down =
            above == count || (below > 0 && median - sorted[below - 1] < sorted[above] - median);
        previous = distance;
        distance = down ? median - sorted[--below] : sorted[above++] - median;
    }
    return count % 2 ? distance : (previous + distance) / 2;
}

struct fbw_spread fbw_spread_of(double *values, size_t count)
{
    if (count == 0)
        return (struct fbw_spread){0, NAN, NAN, NAN, NAN, NAN, NAN};

    struct fbw_spread spread = {.count = count, .median = fbw_median(values, count)};
    spread.min = values[0];
    spread.max = values[count - 1];
    /* A quartile is the ceil(q n)-th smallest: always a figure that was really measured. */
    spread.lower_quartile = values[(count + 3) / 4 - 1];
    spread.upper_quartile = values[(3 * count + 3) / 4 - 1];
    spread.deviation = 1.4826 * median_distance(values, count, spread.median);
    return spread;
}
