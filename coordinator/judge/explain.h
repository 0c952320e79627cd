/* One cause, one finding. */
#ifndef FBW_EXPLAIN_H
#define FBW_EXPLAIN_H

#include "coordinator/judge/context.h"

/* Points every candidate that another explains at its root cause. No candidate is raised
 * afterwards. */
void fbw_explain(struct fbw_node_context *context);

#endif
