/* A job runs at the pace of its slowest GPU, which may be too good for any finding. */
#ifndef FBW_RANKING_H
#define FBW_RANKING_H

#include "coordinator/judge/judge.h"

/* The report's GPUs, slowest first, each by its worst headline figure, as a new reference:
 * [{"host", "index", "uuid", "test", "unit", "median", "expected", "percent", "deviations"}].
 * A loss counts in its cohort's robust deviations, since healthy host links spread ten times as
 * widely as device memory. A GPU without a usable figure is left out. */
json_t *fbw_rank_slowest(const struct fbw_report *report, const struct fbw_policy *policy);

#endif
