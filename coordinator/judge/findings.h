/* From a context's explained candidates to a report's findings. */
#ifndef FBW_FINDINGS_H
#define FBW_FINDINGS_H

#include "coordinator/judge/context.h"

/* Applies the policy's severities and waivers, and appends one finding for all the standing
 * candidates that share a code and a severity. */
void fbw_add_findings(struct fbw_node_context *context, struct fbw_report *report);

/* Says whether a finding is new, and since when it stands. */
void fbw_date_finding(const struct fbw_past_finding *earlier, size_t count,
                      struct fbw_finding *finding);

/* Appends to `cleared` the node's past findings that no candidate repeats. */
void fbw_add_cleared(const struct fbw_node_context *context, struct fbw_report *report);

/* The severity that the policy gives a finding of that code, which its rule graded so. */
enum fbw_verdict fbw_regraded(const struct fbw_policy *policy, enum fbw_code code,
                              enum fbw_verdict severity);

/* The waiver, which may be NULL, unless it has expired. The evidence then says when it did. */
const struct fbw_waiver *fbw_waiver_in_force(const struct fbw_waiver *waiver, time_t now,
                                             time_t *changes_at, json_t *evidence);

/* Words a finding as one that ended at that time, by the resolution or else by a measurement. */
void fbw_mark_cleared(struct fbw_finding *finding, const struct fbw_resolution *resolution,
                      time_t at);

#endif
