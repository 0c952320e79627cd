/* Judging is a pure function: no I/O, clock, MPI or CUDA sits behind it. */
#ifndef FBW_JUDGE_H
#define FBW_JUDGE_H

#include "coordinator/judge/policy.h"
#include "coordinator/model/report.h"

/* Fills a report that the caller clears. A NULL policy means the defaults. A fleet with nothing to
 * judge is FBW_UNKNOWN. */
void fbw_judge(const struct fbw_fleet *fleet, const struct fbw_policy *policy,
               struct fbw_report *report);

#endif
