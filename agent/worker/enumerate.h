/* How a worker finds real GPUs through NVML. Each function fills the reply to an order. */
#ifndef FBW_WORKER_ENUMERATE_H
#define FBW_WORKER_ENUMERATE_H

#include "agent/facts/nvml.h"
#include "agent/protocol.h"

/* FBW_DO_LIST */
void fbw_enumerate_count(struct fbw_nvml *nvml, struct fbw_reply *reply);

/* FBW_DO_IDENTIFY. It also makes the card the one that `nvml` is asked about. */
void fbw_enumerate_identify(struct fbw_nvml *nvml, int index, struct fbw_reply *reply);

#endif
