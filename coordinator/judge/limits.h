/* The evidence that a report lacked, counted node by node and then put into words. */
#ifndef FBW_LIMITS_H
#define FBW_LIMITS_H

#include "coordinator/judge/context.h"

enum { FBW_LIMIT_COUNT = 8 };

struct fbw_limits {
    size_t gpus[FBW_LIMIT_COUNT]; /* How many each limit concerns. */
};

void fbw_limits_count(const struct fbw_node_context *context, struct fbw_limits *limits);
void fbw_limits_state(const struct fbw_limits *limits, struct fbw_report *report);

#endif
