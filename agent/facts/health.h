/* What the driver and the kernel say about the chosen GPU's health. */
#ifndef FBW_AGENT_HEALTH_H
#define FBW_AGENT_HEALTH_H

#include "agent/facts/nvml.h"
#include "agent/facts/pcie.h"

/* All that a load can change: error counters, worn memory and the driver's request for a reset. */
void fbw_health_read_counters(struct fbw_nvml *nvml, const struct fbw_pcie_path *path,
                              struct fbw_facts *facts);

void fbw_health_check_inforom(struct fbw_nvml *nvml, struct fbw_facts *facts);

#endif
