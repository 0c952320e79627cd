/* From a context's explained candidates to a report's findings. */
#ifndef FBW_FINDINGS_H
#define FBW_FINDINGS_H

#include "coordinator/judge/context.h"

/* Applies the policy's severities and waivers, and appends one finding for all the standing
 * candidates that share a code and a severity. */
void fbw_add_findings(struct fbw_node_context *context, struct fbw_report *report);

/* Says whether a finding is new, and since when it stands. */
void fbw_date_finding(const struct fbw_node_context *context, struct fbw_finding *finding);

/* Appends to `cleared` the node's past findings that no candidate repeats. */
void fbw_add_cleared(const struct fbw_node_context *context, struct fbw_report *report);

#endif
