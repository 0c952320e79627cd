/* The runs that pruning must keep. */
#ifndef FBW_QUERY_NEEDED_H
#define FBW_QUERY_NEEDED_H

#include "coordinator/view/view.h"

/* `kept` has a flag for each run of the index, set for those that stay in any case. This sets it
 * for those without which the fleet view would show a host otherwise. `retired` has a key for each
 * host that no longer matters. */
void fbw_keep_needed_runs(const struct fbw_view *view, const json_t *retired, bool *kept);

#endif
