/* Where the network adapters sit on the PCI bus. */
#ifndef FBW_AGENT_ADAPTERS_H
#define FBW_AGENT_ADAPTERS_H

#include "common/record.h"

/* Gives each port that has a bus ID its PCIe link, NUMA node and nearest GPU. */
void fbw_adapters_read(struct fbw_node *node);

#endif
