/* What changed between two views. */
#ifndef FBW_DIFF_H
#define FBW_DIFF_H

#include "coordinator/history/view.h"

#define FBW_DIFF_SCHEMA "fleetbw.diff/1"

enum fbw_side { FBW_BEFORE, FBW_AFTER };

/* Each host's last measurement before the date, or its first from then on. Fails if none has one.
 */
int fbw_view_date(const char *store, time_t when, enum fbw_side side,
                  const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                  struct fbw_error *err);

/* `diff` is a new reference; docs/history.md lists its members. `verdict` is that of the new
 * findings. Fails if the two have no host in common, or one is simulated and the other not. */
int fbw_diff(const struct fbw_report *before, const struct fbw_report *after,
             const struct fbw_policy *policy, json_t **diff, enum fbw_verdict *verdict,
             struct fbw_error *err);

/* For diff.c: its parts, as new references. */
json_t *fbw_diff_figures(const struct fbw_report *before, const struct fbw_report *after,
                         const struct fbw_policy *policy);
json_t *fbw_diff_findings(const struct fbw_report *before, const struct fbw_report *after,
                          const struct fbw_policy *policy, enum fbw_verdict *verdict);

/* The same host in another report, unless just one of the two is simulated; or NULL. */
const struct fbw_node_report *fbw_counterpart(const struct fbw_report *other,
                                              const struct fbw_node *node);

#endif
