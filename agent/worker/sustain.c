#include "agent/worker/sustain.h"

#include <math.h>

#include "agent/facts/loaded.h"
#include "agent/facts/sensors.h"
#include "common/clock.h"

/* This far under its shutdown, a card's hardware has already halved its clocks without avail. */
static const double shutdown_margin_c = 3;
static const double watch_every_s = 0.2;
static const double settling_s = 1.5; /* The driver's power is the mean of the last second. */
static const double facts_s = 1.5;    /* The end of a turn, when it is hottest, gives its facts. */

struct load_watch {
    double start_s, end_s;
    bool reads_facts;
    struct fbw_load_samples samples;
    struct fbw_sensors last;
    double watts_sum; /* At its cap a card swings by a tenth, so only the mean is steady. */
    int watts_count;
};

static double heat_limit_c(struct fbw_nvml *nvml)
{
    struct fbw_facts limits = {0};
    fbw_sensors_read_limits(nvml, &limits);
    double limit_c = fbw_fact(&limits, FBW_FACT_TEMPERATURE_SHUTDOWN_C) - shutdown_margin_c;
    if (isnan(limit_c))
        limit_c = fbw_fact(&limits, FBW_FACT_TEMPERATURE_SLOWDOWN_C);
    fbw_facts_clear(&limits);
    return limit_c;
}

/* False if the GPU is too hot to go on. */
static bool watch_load(struct load_watch *watch, struct fbw_nvml *nvml,
                       const struct fbw_pcie_path *path)
{
    double limit_c = heat_limit_c(nvml);
    int hot_readings = 0; /* In a row. One alone may be the sensor's error. */
    do {
        fbw_sleep_s(watch_every_s);
        watch->last = fbw_sensors_read(nvml);
        hot_readings = watch->last.temperature_c >= limit_c ? hot_readings + 1 : 0;
        if (fbw_now_s() >= watch->start_s + settling_s && !isnan(watch->last.power_w)) {
            watch->watts_sum += watch->last.power_w;
            watch->watts_count++;
        }
        if (watch->reads_facts && fbw_now_s() >= watch->end_s - facts_s)
            fbw_load_samples_add(&watch->samples, nvml, path, watch->end_s);
    } while (hot_readings == 1 ||
             (hot_readings == 0 && fbw_now_s() + watch_every_s < watch->end_s));
    return hot_readings == 0;
}

static void note_stop(const struct fbw_sensors *sensors, struct fbw_facts *facts)
{
    fbw_set_fact(facts, FBW_FACT_LOAD_STOPPED_AT_C, sensors->temperature_c);
    fbw_set_fact(facts, FBW_FACT_TEMPERATURE_C, sensors->temperature_c);
    fbw_set_fact(facts, FBW_FACT_MEMORY_TEMPERATURE_C, sensors->memory_temperature_c);
    fbw_set_fact(facts, FBW_FACT_SM_CLOCK_MHZ, sensors->sm_clock_mhz);
    fbw_set_fact(facts, FBW_FACT_THROTTLE_REASONS, sensors->throttle_reasons);
}

/* Products leave the host link idle, and an idle link may slow down. */
static void forget_link(struct fbw_facts *facts)
{
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        if (fbw_fact_table[fact].renewal == FBW_WITH_LINK)
            fbw_set_fact_text(facts, fact, NULL);
}

int fbw_sustain(struct fbw_tester *tester, struct fbw_nvml *nvml, const struct fbw_pcie_path *path,
                const struct fbw_order *order, struct fbw_gpu *read, struct fbw_device_error *err)
{
    bool is_turn = order->verb == FBW_DO_SUSTAIN;
    bool multiplies = !is_turn || order->test == FBW_SUSTAINED_BF16;
    struct fbw_load_setup setup = {multiplies ? FBW_LOAD_PRODUCTS : FBW_LOAD_COPIES, order->start_s,
                                   order->duration_s, order->period_s};
    if (fbw_tester_start_load(tester, setup, err) < 0)
        return -1;
    double start_s = order->start_s ? order->start_s : fbw_now_s();
    struct load_watch watch = {start_s, start_s + order->duration_s, .reads_facts = is_turn};
    bool is_too_hot = !watch_load(&watch, nvml, path);
    if (is_too_hot)
        fbw_tester_stop_load(tester);
    fbw_load_samples_conclude(&watch.samples, nvml, &read->facts);
    if (is_too_hot)
        note_stop(&watch.last, &read->facts);
    if (multiplies)
        forget_link(&read->facts);

    struct fbw_result rate;
    int status = fbw_tester_finish_load(tester, &rate, err);
    fbw_results_put(&read->results, rate);
    if (multiplies && watch.watts_count > 0 && !fbw_tester_info(tester).tensor_limit) {
        double watts = round(10 * watch.watts_sum / watch.watts_count) / 10;
        fbw_results_put(&read->results, fbw_result_of_samples(FBW_SUSTAINED_POWER, &watts, 1));
    }
    return status;
}
