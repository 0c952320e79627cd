#include "agent/series.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"

static const struct {
    enum fbw_test test;
    enum fbw_fact fact;
} sensors[] = {
    {FBW_SUSTAINED_SM_CLOCK, FBW_FACT_SM_CLOCK_MHZ},
    {FBW_SUSTAINED_MEMORY_CLOCK, FBW_FACT_MEMORY_CLOCK_MHZ},
    {FBW_SUSTAINED_TEMPERATURE, FBW_FACT_TEMPERATURE_C},
};

static void add_point(struct fbw_results *results, const struct fbw_result *point,
                      double duration_s)
{
    if (isnan(point->median))
        return;
    const struct fbw_result *old = fbw_results_find(results, point->test);
    size_t before = old && old->axis ? old->value_count : 0;
    double *values = fbw_alloc(before + 1, sizeof *values);
    double *axis = fbw_alloc(before + 1, sizeof *axis);
    for (size_t i = 0; i < before; i++) {
        values[i] = old->values[i];
        axis[i] = old->axis[i];
    }
    values[before] = point->median;
    axis[before] = (before ? axis[before - 1] : 0) + duration_s;

    double *sorted = fbw_copy(values, before + 1, sizeof *values);
    struct fbw_result curve = fbw_result_of_samples(point->test, sorted, before + 1);
    free(sorted);
    curve.buffer_mib = point->buffer_mib;
    curve.mismatches = point->mismatches + (old ? old->mismatches : 0);
    curve.values = values;
    curve.axis = axis;
    curve.value_count = before + 1;
    fbw_results_put(results, curve);
}

void fbw_extend_series(struct fbw_gpu *gpu, const struct fbw_gpu *interval, double duration_s,
                       const struct fbw_plan *plan)
{
    const struct fbw_result *rate = fbw_results_find(&interval->results, FBW_SUSTAINED_BANDWIDTH);
    if (rate && (fbw_plan_selects(plan, rate->test) || rate->mismatches > 0))
        add_point(&gpu->results, rate, duration_s);
    for (size_t i = 0; i < FBW_COUNT(sensors); i++) {
        struct fbw_result point = fbw_result_unknown(sensors[i].test);
        point.median = fbw_fact(&interval->facts, sensors[i].fact);
        if (fbw_plan_selects(plan, point.test))
            add_point(&gpu->results, &point, duration_s);
    }

    /* The facts under load are those of the worst interval, which is where heat shows. */
    double worst_mhz = fbw_fact(&gpu->facts, FBW_FACT_SM_CLOCK_MHZ);
    if (isnan(worst_mhz) || fbw_fact(&interval->facts, FBW_FACT_SM_CLOCK_MHZ) <= worst_mhz)
        fbw_facts_merge(&gpu->facts, &interval->facts);
}
