/* What changed between two runs or two times. `fleetbw diff` and /api/v1/diff both ask here. */
#ifndef FBW_QUERY_DIFF_H
#define FBW_QUERY_DIFF_H

#include "coordinator/query/diff_sides.h"

#define FBW_DIFF_SCHEMA "fleetbw.diff/1"

/* `diff` is a new reference; docs/formats.md lists its members. `verdict` is that of the new
 * findings. Fails if a side cannot be read, or if the two have no host in common. */
int fbw_diff(const struct fbw_diff_request *request, json_t **diff, enum fbw_verdict *verdict,
             struct fbw_error *err);

#endif
