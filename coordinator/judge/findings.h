/* From a trial's explained claims to a report's findings. */
#ifndef FBW_FINDINGS_H
#define FBW_FINDINGS_H

#include "coordinator/judge/trial.h"

/* Applies the policy's severities and waivers, and appends one finding for all the standing claims
 * that share a code and a severity. */
void fbw_add_findings(struct fbw_trial *trial, struct fbw_report *report);

/* Says whether a finding is new, and since when it stands. */
void fbw_date_finding(const struct fbw_trial *trial, struct fbw_finding *finding);

/* Appends to `cleared` the node's past findings that no claim repeats. */
void fbw_add_cleared(const struct fbw_trial *trial, struct fbw_report *report);

#endif
