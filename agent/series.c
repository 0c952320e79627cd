#include "agent/series.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"

/* Under copies the SM clock is at its top, and would only make its curve zigzag. */
static const struct {
    enum fbw_test test;
    enum fbw_fact fact;
    bool only_under_products;
} sensors[] = {
    {FBW_SUSTAINED_SM_CLOCK, FBW_FACT_SM_CLOCK_MHZ, true},
    {FBW_SUSTAINED_MEMORY_CLOCK, FBW_FACT_MEMORY_CLOCK_MHZ, false},
    {FBW_SUSTAINED_TEMPERATURE, FBW_FACT_TEMPERATURE_C, false},
    {FBW_SUSTAINED_MEMORY_TEMPERATURE, FBW_FACT_MEMORY_TEMPERATURE_C, false},
};

static void add_point(struct fbw_results *results, const struct fbw_result *point, double at_s)
{
    const struct fbw_result *old = fbw_results_find(results, point->test);
    struct fbw_result_detail known = old ? fbw_detail_of(old) : (struct fbw_result_detail){0};
    size_t before = known.axis ? known.value_count : 0;
    double *values = fbw_alloc(before + 1, sizeof *values);
    double *axis = fbw_alloc(before + 1, sizeof *axis);
    for (size_t i = 0; i < before; i++) {
        values[i] = known.values[i];
        axis[i] = known.axis[i];
    }
    values[before] = point->median;
    axis[before] = at_s;

    double *sorted = fbw_copy(values, before + 1, sizeof *values);
    struct fbw_result curve = fbw_result_of_samples(point->test, sorted, before + 1);
    free(sorted);
    curve.buffer_mib = point->buffer_mib;
    if (!isnan(point->mismatches))
        curve.mismatches = old ? old->mismatches : 0;
    fbw_result_set_values(&curve, values, axis, before + 1);
    free(values);
    free(axis);
    fbw_results_put(results, curve);
}

/* Wrong data counts even where its figure is not wanted, or there is none. */
static void add_mismatches(struct fbw_results *results, const struct fbw_result *point)
{
    const struct fbw_result *old = fbw_results_find(results, point->test);
    struct fbw_result sum = old ? fbw_result_copy(old) : fbw_result_unknown(point->test);
    sum.mismatches = fmax(sum.mismatches, 0) + point->mismatches;
    fbw_results_put(results, sum);
}

static double link_rate(const struct fbw_facts *facts)
{
    return fbw_pcie_rate(fbw_fact(facts, FBW_FACT_PCIE_GEN), fbw_fact(facts, FBW_FACT_PCIE_WIDTH));
}

/* Every card meets its power cap under products, so any other reason outranks a lower clock. */
static bool has_worse_clocks(const struct fbw_facts *turn, const struct fbw_facts *kept)
{
    unsigned alarms = ~(unsigned)FBW_SW_POWER_CAP;
    if (fbw_throttled(turn, alarms) != fbw_throttled(kept, alarms))
        return fbw_throttled(turn, alarms);
    return !(fbw_fact(turn, FBW_FACT_SM_CLOCK_MHZ) > fbw_fact(kept, FBW_FACT_SM_CLOCK_MHZ));
}

static bool is_worse(enum fbw_fact fact, const struct fbw_facts *turn, const struct fbw_facts *kept)
{
    if (!kept->known[fact])
        return true;
    if (fact == FBW_FACT_TEMPERATURE_C || fact == FBW_FACT_MEMORY_TEMPERATURE_C)
        return fbw_fact(turn, fact) > fbw_fact(kept, fact);
    if (fbw_fact_table[fact].renewal == FBW_WITH_LINK)
        return link_rate(turn) < link_rate(kept);
    return fbw_fact_table[fact].renewal != FBW_WITH_CLOCKS || has_worse_clocks(turn, kept);
}

static void keep_worst_facts(struct fbw_facts *kept, const struct fbw_facts *turn)
{
    struct fbw_facts worse = *turn; /* It borrows, and is not cleared. */
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        worse.known[fact] = turn->known[fact] && is_worse(fact, turn, kept);
    fbw_facts_merge(kept, &worse);
}

static void add_sensors(struct fbw_gpu *gpu, const struct fbw_order *order,
                        const struct fbw_facts *turn, double at_s, const struct fbw_plan *plan)
{
    FBW_EACH (sensor, sensors, FBW_COUNT(sensors)) {
        struct fbw_result point = fbw_result_unknown(sensor->test);
        point.median = fbw_fact(turn, sensor->fact);
        if (fbw_plan_selects(plan, point.test) && !isnan(point.median) &&
            (order->test == FBW_SUSTAINED_BF16 || !sensor->only_under_products))
            add_point(&gpu->results, &point, at_s);
    }
}

void fbw_extend_series(struct fbw_gpu *gpu, const struct fbw_order *order,
                       const struct fbw_gpu *read, double at_s, const struct fbw_plan *plan)
{
    bool is_turn = order->verb == FBW_DO_SUSTAIN;
    FBW_EACH (point, read->results.items, read->results.count) {
        if (is_turn && fbw_plan_selects(plan, point->test) && !isnan(point->median))
            add_point(&gpu->results, point, at_s);
        if (point->mismatches > 0)
            add_mismatches(&gpu->results, point);
    }
    keep_worst_facts(&gpu->facts, &read->facts);
    if (is_turn)
        add_sensors(gpu, order, &read->facts, at_s, plan);
    else if (read->status == FBW_STATUS_OK && !read->facts.known[FBW_FACT_LOAD_STOPPED_AT_C])
        fbw_set_fact(&gpu->facts, FBW_FACT_POWER_STEPS,
                     fmax(fbw_fact(&gpu->facts, FBW_FACT_POWER_STEPS), 0) +
                         round(order->duration_s / order->period_s));
}
