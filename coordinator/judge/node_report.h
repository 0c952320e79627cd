/* A node's verdict and its GPUs', and the figures that healthy hardware would have given. */
#ifndef FBW_NODE_REPORT_H
#define FBW_NODE_REPORT_H

#include "coordinator/judge/context.h"

/* Appends the node to the report. Its findings are the report's last ones, from `from` on. */
void fbw_report_add_node(const struct fbw_node_context *context, size_t from,
                         struct fbw_report *report);

#endif
