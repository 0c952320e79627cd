/* How the figures moved between two reports. */
#ifndef FBW_QUERY_DIFF_FIGURES_H
#define FBW_QUERY_DIFF_FIGURES_H

#include "coordinator/model/report.h"

/* The same host in another report, unless just one of the two is simulated; or NULL. */
const struct fbw_node_report *fbw_diff_same_host(const struct fbw_report *other,
                                                 const struct fbw_node *node);

/* Sets the diff's members `cohorts`, `moves` and `move_count`. */
void fbw_diff_put_figures(json_t *diff, const struct fbw_report *before,
                          const struct fbw_report *after);

#endif
