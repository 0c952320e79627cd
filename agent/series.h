/* What the record keeps of the sustained load: curves that grow by a point with each turn, and the
 * facts of the worst turn. */
#ifndef FBW_AGENT_SERIES_H
#define FBW_AGENT_SERIES_H

#include "agent/protocol.h"

/* Adds what one order of the load or of the power steps read. It ended `at_s` into the load. */
void fbw_extend_series(struct fbw_gpu *gpu, const struct fbw_order *order,
                       const struct fbw_gpu *read, double at_s, const struct fbw_plan *plan);

#endif
