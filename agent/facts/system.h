/* What the kernel knows about a node and its GPUs, read without entering their driver. */
#ifndef FBW_AGENT_SYSTEM_H
#define FBW_AGENT_SYSTEM_H

#include "common/facts.h"

/* The platform, virtualisation, IOMMU, GPUs on the bus and our CUDA variables. */
void fbw_survey_system(struct fbw_facts *node_facts);

bool fbw_is_virtual_machine(void);

/* Appends the PCI addresses of NVIDIA's GPUs in order: all, or those bound to its driver. */
void fbw_gpus_on_bus(bool only_bound, struct fbw_strings *addresses);

/* How many of /dev/nvidia0, /dev/nvidia1 and so on we may open. */
int fbw_count_device_files(void);

#endif
