/* One turn of the sustained load, or one run of power steps, under a watch on the GPU's heat. */
#ifndef FBW_WORKER_SUSTAIN_H
#define FBW_WORKER_SUSTAIN_H

#include "agent/facts/nvml.h"
#include "agent/facts/pcie.h"
#include "agent/protocol.h"
#include "kernels/tester.h"

/* Puts the turn's figures and facts in `read`. A GPU that nears its shutdown temperature is left to
 * cool at once, and has the fact `load_stopped_at_c`. */
int fbw_sustain(struct fbw_tester *tester, struct fbw_nvml *nvml, const struct fbw_pcie_path *path,
                const struct fbw_order *order, struct fbw_gpu *read, struct fbw_device_error *err);

#endif
