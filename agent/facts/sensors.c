#include "agent/facts/sensors.h"

#include <math.h>

#include "common/memory.h"

/* CUDA 13 deprecates the getters of temperature and throttle reasons that every driver has. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static const struct {
    unsigned long long theirs;
    enum fbw_throttle ours;
} reasons[] = {
    {nvmlClocksThrottleReasonSwPowerCap, FBW_SW_POWER_CAP},
    {nvmlClocksThrottleReasonHwSlowdown, FBW_HW_SLOWDOWN},
    {nvmlClocksThrottleReasonHwThermalSlowdown, FBW_HW_THERMAL},
    {nvmlClocksThrottleReasonSwThermalSlowdown, FBW_SW_THERMAL},
    {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, FBW_HW_POWER_BRAKE},
    {nvmlClocksThrottleReasonApplicationsClocksSetting, FBW_APPLICATIONS_CLOCKS},
};

static double clock_mhz(struct fbw_nvml *nvml, nvmlClockType_t clock)
{
    unsigned mhz = 0;
    return FBW_NVML_GPU(nvml, nvmlDeviceGetClockInfo, clock, &mhz) ? (double)mhz : NAN;
}

static double throttle_reasons(struct fbw_nvml *nvml)
{
    unsigned long long theirs = 0;
    if (!FBW_NVML_GPU_LIKE(nvml, nvmlDeviceGetCurrentClocksThrottleReasons,
                           "nvmlDeviceGetCurrentClocksEventReasons", &theirs) &&
        !FBW_NVML_GPU(nvml, nvmlDeviceGetCurrentClocksThrottleReasons, &theirs))
        return NAN;
    unsigned ours = 0;
    for (size_t i = 0; i < FBW_COUNT(reasons); i++)
        ours |= theirs & reasons[i].theirs ? reasons[i].ours : 0;
    return ours;
}

/* A card without a sensor, or without a limit, may answer with 0. */
static double if_positive(double reading)
{
    return reading > 0 ? reading : NAN;
}

static double temperature_c(struct fbw_nvml *nvml)
{
    unsigned celsius = 0;
    bool known = FBW_NVML_GPU(nvml, nvmlDeviceGetTemperature, NVML_TEMPERATURE_GPU, &celsius);
    return known ? (double)celsius : NAN;
}

struct fbw_sensors fbw_sensors_read_clocks(struct fbw_nvml *nvml)
{
    return (struct fbw_sensors){
        .temperature_c = NAN,
        .memory_temperature_c = NAN,
        .power_w = NAN,
        .sm_clock_mhz = clock_mhz(nvml, NVML_CLOCK_SM),
        .memory_clock_mhz = clock_mhz(nvml, NVML_CLOCK_MEM),
        .throttle_reasons = throttle_reasons(nvml),
    };
}

struct fbw_sensors fbw_sensors_read(struct fbw_nvml *nvml)
{
    struct fbw_sensors sensors = fbw_sensors_read_clocks(nvml);
    sensors.temperature_c = temperature_c(nvml);
    sensors.memory_temperature_c = if_positive(fbw_nvml_field(nvml, FBW_FIELD_MEMORY_TEMPERATURE));
    sensors.power_w = fbw_nvml_number(nvml, "nvmlDeviceGetPowerUsage") / 1000;
    return sensors;
}

static double threshold_c(struct fbw_nvml *nvml, nvmlTemperatureThresholds_t threshold)
{
    unsigned celsius = 0;
    bool known = FBW_NVML_GPU(nvml, nvmlDeviceGetTemperatureThreshold, threshold, &celsius);
    return known ? if_positive(celsius) : NAN;
}

/* From Ada on, a driver may give a limit only as a margin: the degrees left before the highest
 * working temperature, which are negative at the limits that lie above it. */
static double limit_by_margin_c(struct fbw_nvml *nvml, enum fbw_nvml_field margin_at_limit)
{
#ifdef nvmlMarginTemperature_v1 /* Since CUDA 12.8. */
    nvmlMarginTemperature_t now = {.version = nvmlMarginTemperature_v1};
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetMarginTemperature, &now))
        return temperature_c(nvml) + now.marginTemperature - fbw_nvml_field(nvml, margin_at_limit);
#endif
    (void)nvml;
    (void)margin_at_limit;
    return NAN;
}

void fbw_sensors_read_limits(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    static const struct {
        enum fbw_fact fact;
        nvmlTemperatureThresholds_t threshold;
        enum fbw_nvml_field margin;
    } limits[] = {
        {FBW_FACT_TEMPERATURE_SLOWDOWN_C, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN,
         FBW_FIELD_SLOWDOWN_MARGIN},
        {FBW_FACT_TEMPERATURE_SHUTDOWN_C, NVML_TEMPERATURE_THRESHOLD_SHUTDOWN,
         FBW_FIELD_SHUTDOWN_MARGIN},
    };
    for (size_t i = 0; i < FBW_COUNT(limits); i++) {
        double celsius = threshold_c(nvml, limits[i].threshold);
        fbw_set_fact(facts, limits[i].fact,
                     isnan(celsius) ? limit_by_margin_c(nvml, limits[i].margin) : celsius);
    }
    fbw_set_fact(facts, FBW_FACT_MEMORY_TEMPERATURE_MAX_C,
                 threshold_c(nvml, NVML_TEMPERATURE_THRESHOLD_MEM_MAX));
}
