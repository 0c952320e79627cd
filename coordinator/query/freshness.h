/* How old a report's figures are, and how little its run may have been asked to measure. */
#ifndef FBW_QUERY_FRESHNESS_H
#define FBW_QUERY_FRESHNESS_H

#include "coordinator/model/report.h"

/* Both are 0 until a date is added. */
struct fbw_date_range {
    time_t oldest, newest;
};
void fbw_date_range_add(struct fbw_date_range *range, time_t when);

/* The dates between which the report's headline figures were measured. A node's own date counts as
 * the newest only if the report has no figure, so that a failed visit makes nothing look fresh. */
struct fbw_date_range fbw_figure_dates(const struct fbw_report *report);

/* "passive check" or "only the tests host.*", for the caller; NULL for a whole suite. */
char *fbw_run_scope(const struct fbw_run *run);

/* That of its run. Without one, the scope that all its nodes share. */
char *fbw_report_scope(const struct fbw_report *report);

#endif
