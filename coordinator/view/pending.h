/* What the runs under way have yet to measure of a view's hosts. It comes from the same reading of
 * the store as their records, so the two always agree.
 *
 * `shown` is the run that the view is of, or NULL for the fleet. A sweep can wait for days, so in
 * the fleet it leaves nothing pending. */
#ifndef FBW_VIEW_PENDING_H
#define FBW_VIEW_PENDING_H

#include "coordinator/index/timeline.h"
#include "coordinator/view/view.h"

/* By the host's records in those runs. */
enum fbw_pending fbw_pending_by_records(const struct fbw_timeline *timeline,
                                        const struct fbw_indexed_run *shown);

/* Marks the members of which such a run has no record yet. */
void fbw_view_mark_awaited(struct fbw_view *view, const struct fbw_indexed_run *shown);

#endif
