/* A view's past. `run` is the run that the view shows, or NULL for the fleet. */
#ifndef FBW_RECALL_H
#define FBW_RECALL_H

#include "coordinator/history/view.h"

/* Gives each member what came before its record. */
void fbw_view_recall(struct fbw_view *view, const char *run);

/* A finding that the view does not show may only have gone unmeasured. Leaves as cleared those
 * that the index, which must have taken in the view's records, knows to have ended. */
void fbw_view_confirm_cleared(struct fbw_view *view, const char *run,
                              const struct fbw_policy *policy);

#endif
