/* The link, clocks and throttle reasons of a GPU while it is under our load. */
#ifndef FBW_AGENT_LOADED_H
#define FBW_AGENT_LOADED_H

#include "agent/facts/nvml.h"
#include "agent/facts/pcie.h"

/* Samples a load that has just begun and lasts `duration_s`. False, with no fact set, if the driver
 * answered too slowly to tell what persisted. */
bool fbw_read_under_load(struct fbw_nvml *nvml, const struct fbw_pcie_path *path, double duration_s,
                         struct fbw_facts *facts);

#endif
