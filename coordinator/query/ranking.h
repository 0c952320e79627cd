/* A job runs at the pace of its slowest GPU, which may be too good for any finding. */
#ifndef FBW_QUERY_RANKING_H
#define FBW_QUERY_RANKING_H

#include "coordinator/model/report.h"

/* The report's GPUs and its nodes, each slowest first by its worst headline figure, as a new
 * reference; docs/formats.md lists the members. A loss counts in robust deviations, since healthy
 * host links spread ten times as widely as device memory. What has no usable figure is left out. */
json_t *fbw_rankings(const struct fbw_report *report);

#endif
