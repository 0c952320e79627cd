#include "agent/facts/loaded.h"

#include <math.h>

#include "agent/facts/sensors.h"
#include "common/clock.h"
#include "common/stats.h"

enum { SAMPLES_MIN = 3 };
/* Links and clocks take a moment to rise, and the load's length is only an estimate. */
static const double first_share = 0.25;
static const double last_share = 0.8;

static void take_sample(struct fbw_nvml *nvml, const struct fbw_pcie_path *path,
                        struct fbw_facts *sample)
{
    struct fbw_pcie_link own = {fbw_nvml_number(nvml, "nvmlDeviceGetCurrPcieLinkGeneration"),
                                fbw_nvml_number(nvml, "nvmlDeviceGetCurrPcieLinkWidth")};
    fbw_pcie_read_link(path, own, sample);
    struct fbw_sensors clocks = fbw_sensors_read_clocks(nvml);
    fbw_set_fact(sample, FBW_FACT_SM_CLOCK_MHZ, clocks.sm_clock_mhz);
    fbw_set_fact(sample, FBW_FACT_MEMORY_CLOCK_MHZ, clocks.memory_clock_mhz);
    fbw_set_fact(sample, FBW_FACT_THROTTLE_REASONS, clocks.throttle_reasons);
}

static struct fbw_spread spread_of(const struct fbw_facts *samples, size_t count,
                                   enum fbw_fact fact)
{
    double values[FBW_LOAD_SAMPLES_MAX];
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (samples[i].known[fact])
            values[known++] = fbw_fact(&samples[i], fact);
    return fbw_spread_of(values, known);
}

/* hw_slowdown blinks whenever clocks change, so a reason counts if most samples show it. */
static double lasting_reasons(const struct fbw_facts *samples, size_t count)
{
    size_t known = spread_of(samples, count, FBW_FACT_THROTTLE_REASONS).count;
    unsigned lasting = 0;
    for (unsigned reason = 1; reason != 0; reason <<= 1) {
        size_t seen = 0;
        for (size_t i = 0; i < count; i++)
            seen += fbw_throttled(&samples[i], reason);
        lasting |= 2 * seen > known ? reason : 0;
    }
    return known ? (double)lasting : NAN;
}

static double link_rate(const struct fbw_facts *sample)
{
    return fbw_pcie_rate(fbw_fact(sample, FBW_FACT_PCIE_GEN),
                         fbw_fact(sample, FBW_FACT_PCIE_WIDTH));
}

/* The link and the memory clock step up from idle and stay, so their best is what they can do. */
static void sum_up(const struct fbw_facts *samples, size_t count, struct fbw_facts *facts)
{
    const struct fbw_facts *best_link = &samples[0];
    for (size_t i = 1; i < count; i++)
        if (isnan(link_rate(best_link)) || link_rate(&samples[i]) > link_rate(best_link))
            best_link = &samples[i];
    fbw_facts_merge(facts, best_link);
    fbw_set_fact(facts, FBW_FACT_MEMORY_CLOCK_MHZ,
                 spread_of(samples, count, FBW_FACT_MEMORY_CLOCK_MHZ).max);
    fbw_set_fact(facts, FBW_FACT_SM_CLOCK_MHZ,
                 spread_of(samples, count, FBW_FACT_SM_CLOCK_MHZ).median);
    fbw_set_fact(facts, FBW_FACT_THROTTLE_REASONS, lasting_reasons(samples, count));
}

static void read_at_end(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    struct fbw_sensors sensors = fbw_sensors_read(nvml);
    fbw_set_fact(facts, FBW_FACT_TEMPERATURE_C, sensors.temperature_c);
    fbw_set_fact(facts, FBW_FACT_MEMORY_TEMPERATURE_C, sensors.memory_temperature_c);
    double state = fbw_nvml_number(nvml, "nvmlDeviceGetPerformanceState");
    fbw_set_fact(facts, FBW_FACT_PERFORMANCE_STATE, state <= NVML_PSTATE_15 ? state : NAN);
}

void fbw_load_samples_add(struct fbw_load_samples *samples, struct fbw_nvml *nvml,
                          const struct fbw_pcie_path *path, double end_s)
{
    if (samples->count == FBW_LOAD_SAMPLES_MAX)
        return;
    take_sample(nvml, path, &samples->items[samples->count]);
    samples->count += fbw_now_s() <= end_s;
}

bool fbw_load_samples_conclude(struct fbw_load_samples *samples, struct fbw_nvml *nvml,
                               struct fbw_facts *facts)
{
    bool are_enough = samples->count >= SAMPLES_MIN;
    if (are_enough) {
        sum_up(samples->items, samples->count, facts);
        read_at_end(nvml, facts);
    }
    for (size_t i = 0; i < FBW_LOAD_SAMPLES_MAX; i++)
        fbw_facts_clear(&samples->items[i]);
    samples->count = 0;
    return are_enough;
}

bool fbw_read_under_load(struct fbw_nvml *nvml, const struct fbw_pcie_path *path, double duration_s,
                         struct fbw_facts *facts)
{
    struct fbw_load_samples samples = {0};
    double began_s = fbw_now_s();
    for (size_t i = 0; i < FBW_LOAD_SAMPLES_MAX && samples.count == i; i++) {
        double share =
            first_share + (last_share - first_share) * (double)i / (FBW_LOAD_SAMPLES_MAX - 1);
        fbw_sleep_s(fmax(0, began_s + share * duration_s - fbw_now_s()));
        fbw_load_samples_add(&samples, nvml, path, began_s + duration_s);
    }
    return fbw_load_samples_conclude(&samples, nvml, facts);
}
