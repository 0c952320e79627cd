#include "common/stats.h"

#include <math.h>
#include <stdlib.h>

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

    double *distances = fbw_alloc(count, sizeof *distances);
    for (size_t i = 0; i < count; i++)
        distances[i] = fabs(values[i] - spread.median);
    spread.deviation = 1.4826 * fbw_median(distances, count);
    free(distances);
    return spread;
}
