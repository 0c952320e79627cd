/* Robust statistics. Each is NAN for no values. */
#ifndef FBW_STATS_H
#define FBW_STATS_H

#include <stddef.h>

struct fbw_spread {
    size_t count;
    double min, lower_quartile, median, upper_quartile, max;
    double deviation; /* 1.4826 x the median absolute deviation. */
};

/* Both sort `values` in place, and want no NAN among them. */
double fbw_median(double *values, size_t count);
struct fbw_spread fbw_spread_of(double *values, size_t count);

#endif
