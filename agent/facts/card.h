/* What NVML says about the chosen GPU without any load of ours. A function that the driver lacks or
 * the card does not support leaves its fact unknown. */
#ifndef FBW_AGENT_CARD_H
#define FBW_AGENT_CARD_H

#include "agent/facts/nvml.h"
#include "agent/topology.h"

/* Its UUID, bus ID, model and MIG mode. Fails without a UUID. */
int fbw_identify_card(struct fbw_nvml *nvml, struct fbw_gpu *gpu, struct fbw_error *err);

/* Whether anyone else is using it. This can take two seconds just after someone has. */
void fbw_read_busy(struct fbw_nvml *nvml, struct fbw_facts *facts);

/* Its make, ceilings and settings. */
void fbw_read_card(struct fbw_nvml *nvml, struct fbw_facts *facts);

/* Its error counters and remapped rows. */
void fbw_read_health(struct fbw_nvml *nvml, struct fbw_facts *facts);

/* Its NVLinks, where they end, and the state of the fabric. */
void fbw_read_nvlinks(struct fbw_nvml *nvml, struct fbw_facts *facts,
                      struct fbw_location *location);

#endif
