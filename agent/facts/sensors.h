/* The chosen GPU's temperatures, power and clocks. */
#ifndef FBW_AGENT_SENSORS_H
#define FBW_AGENT_SENSORS_H

#include "agent/facts/nvml.h"

/* One instant. Whatever the card has no sensor for is NAN. */
struct fbw_sensors {
    double temperature_c, memory_temperature_c;
    double power_w; /* Cards after the A100 give the mean of the last second. */
    double sm_clock_mhz, memory_clock_mhz;
    double throttle_reasons; /* Bits of enum fbw_throttle. */
};

struct fbw_sensors fbw_sensors_read(struct fbw_nvml *nvml);

/* Only the clocks and the reasons, which are quick enough to sample a short load. */
struct fbw_sensors fbw_sensors_read_clocks(struct fbw_nvml *nvml);

/* The temperatures at which it slows itself and shuts down. */
void fbw_sensors_read_limits(struct fbw_nvml *nvml, struct fbw_facts *facts);

#endif
