/* What the kernel knows about a node, read without entering the GPUs' driver. */
#ifndef FBW_AGENT_SYSTEM_H
#define FBW_AGENT_SYSTEM_H

#include "common/facts.h"

/* The machine's identity and platform, virtualisation, IOMMU, GPUs on the bus and our CUDA
 * variables. */
void fbw_system_survey(struct fbw_facts *node_facts);

bool fbw_system_is_virtual(void);

#endif
