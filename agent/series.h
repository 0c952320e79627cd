/* The curves of the sustained load, which grow by a point for each interval of it. */
#ifndef FBW_AGENT_SERIES_H
#define FBW_AGENT_SERIES_H

#include "common/plan.h"
#include "common/record.h"

/* Adds to the GPU's curves what `interval` read while it lasted. */
void fbw_extend_series(struct fbw_gpu *gpu, const struct fbw_gpu *interval, double duration_s,
                       const struct fbw_plan *plan);

#endif
