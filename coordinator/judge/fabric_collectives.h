/* Rules on all-reduces across nodes that went wrong with no one node to blame. */
#ifndef FBW_FABRIC_COLLECTIVES_H
#define FBW_FABRIC_COLLECTIVES_H

#include "coordinator/judge/network_findings.h"

/* The findings about switches and paths must have been raised, since they may explain these. */
void fbw_judge_shared_all_reduces(struct fbw_network_context *context);

#endif
