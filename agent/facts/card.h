/* What the chosen GPU is, and how it is set. A function that the driver lacks or the card does not
 * support leaves its fact unknown. */
#ifndef FBW_AGENT_CARD_H
#define FBW_AGENT_CARD_H

#include "agent/facts/nvml.h"
#include "common/record.h"

/* Its UUID, bus ID, device file, model and MIG mode. Fails without a UUID. */
int fbw_card_identify(struct fbw_nvml *nvml, struct fbw_gpu *gpu, struct fbw_error *err);

/* Its make, ceilings and settings. */
void fbw_card_read(struct fbw_nvml *nvml, struct fbw_facts *facts);

/* Whether it reaches the host over NVLink-C2C, as in a Grace superchip, and not over PCIe. */
bool fbw_card_is_c2c(struct fbw_nvml *nvml);

/* A value of the fact `compute_mode`, or NULL. */
const char *fbw_card_compute_mode(struct fbw_nvml *nvml);

/* Whether the node's GPUs are in confidential computing mode: 1, 0 or NAN. None need be chosen. */
double fbw_card_is_confidential(struct fbw_nvml *nvml);

#endif
