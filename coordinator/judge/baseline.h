/* A site's references, taken from the healthy GPUs of a report. */
#ifndef FBW_BASELINE_H
#define FBW_BASELINE_H

#include "coordinator/judge/judge.h"

/* A new policy document: `policy`, with a reference for each kind of GPU in the report in place of
 * any that it had. References from simulated GPUs say so, and fit only simulated GPUs. Fails if no
 * GPU is fit to be one. */
int fbw_baseline(const struct fbw_report *report, const struct fbw_policy *policy,
                 json_t **document, struct fbw_error *err);

#endif
