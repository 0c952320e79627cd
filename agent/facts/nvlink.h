/* The chosen GPU's NVLinks, and the NVSwitch fabric behind them. */
#ifndef FBW_AGENT_NVLINK_H
#define FBW_AGENT_NVLINK_H

#include "agent/facts/nvml.h"
#include "agent/topology.h"

/* The links that are up, their error counters, where they end, and the state of the fabric. */
void fbw_nvlink_read(struct fbw_nvml *nvml, struct fbw_facts *facts, struct fbw_location *location);

#endif
