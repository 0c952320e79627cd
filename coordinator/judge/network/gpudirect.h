/* Whether a port's rate from GPU memory is held back by something other than the port. */
#ifndef FBW_GPUDIRECT_H
#define FBW_GPUDIRECT_H

#include "coordinator/judge/context.h"

/* Whether a candidate already says that the GPU behind the port is busy or has a poor host link. */
bool fbw_nearest_gpu_is_at_fault(const struct fbw_node_context *context,
                                 const struct fbw_judged_port *port);

/* Whether it is an RDMA port that is much slower from GPU memory than from host memory. */
bool fbw_gpudirect_falls_short(const struct fbw_node_context *context,
                               const struct fbw_judged_port *port);

#endif
