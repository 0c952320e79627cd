/* From timings and curves to results. */
#ifndef FBW_FIGURES_H
#define FBW_FIGURES_H

#include "common/result.h"

enum { FBW_SAMPLES_MAX = 15, FBW_POINTS_MAX = 16 };

struct fbw_timing {
    double seconds[FBW_SAMPLES_MAX]; /* Of one launch, sample by sample. */
    int count;
    int launches; /* All told, the warm-up too. */
};

/* What a measurement says beside its figure. */
struct fbw_checked {
    size_t buffer_bytes;
    double mismatches;
};

/* Of `count` figures, which it sorts. */
struct fbw_result fbw_figures_result(enum fbw_test test, double *figures, size_t count,
                                     struct fbw_checked checked);

/* Billions a second, of the bytes or operations of one launch. */
struct fbw_result fbw_rate_result(enum fbw_test test, const struct fbw_timing *timing,
                                  double amount, struct fbw_checked checked);

/* The time of one launch, multiplied by `scale`. */
struct fbw_result fbw_time_result(enum fbw_test test, const struct fbw_timing *timing, double scale,
                                  struct fbw_checked checked);

/* Of one figure for each region, SM or NUMA node, kept in their order. `axis` may be NULL. */
struct fbw_result fbw_map_result(enum fbw_test test, const double *figures, const double *axis,
                                 size_t count, struct fbw_checked checked);

/* Drops the digits that are only noise, which keeps records small. */
void fbw_round_result(struct fbw_result *result);

/* Results at rising places on an axis. A zeroed curve is empty; the rest want a point or more. */
struct fbw_curve {
    double axis[FBW_POINTS_MAX];
    struct fbw_result points[FBW_POINTS_MAX];
    struct fbw_result_detail details[FBW_POINTS_MAX]; /* Apart, so that a curve owns nothing. */
    size_t count;
};

/* Takes the point, which must be a single figure. */
void fbw_curve_add(struct fbw_curve *curve, double place, struct fbw_result point);
size_t fbw_curve_best(const struct fbw_curve *curve);

/* The first point that reaches this fraction of the best. */
size_t fbw_curve_reaching(const struct fbw_curve *curve, double fraction);

/* Where the curve first crosses that fraction, between points of a logarithmic axis. */
double fbw_curve_crossing(const struct fbw_curve *curve, double fraction);

/* The best point's figure with the whole curve, and with every point's mismatches. */
struct fbw_result fbw_curve_result(const struct fbw_curve *curve, size_t buffer_bytes);

/* A single figure that was read off `source`, and shares its buffer size and mismatches. */
struct fbw_result fbw_derived_result(enum fbw_test test, double figure,
                                     const struct fbw_result *source);

#endif
