/* Which nodes the evidence justifies draining. `fleetbw drain` and the page both ask here. */
#ifndef FBW_QUERY_DRAIN_H
#define FBW_QUERY_DRAIN_H

#include "coordinator/model/report.h"

/* The limits of `fleetbw drain`, unless its options change them. */
#define FBW_DRAIN_MAX_AGE_H 24
#define FBW_DRAIN_MAX_PERCENT 10

/* The node's worst critical finding that is real, not waived, and measured no earlier than
 * `not_before`; or NULL. */
const struct fbw_finding *fbw_drain_cause(const struct fbw_node_report *node, time_t not_before);

/* The most nodes that may be drained at once: that share of the live ones, rounded up. */
size_t fbw_drain_limit(size_t live_nodes, long max_percent);

/* What the usual limits give, as a new reference: {"hosts", "count", "limit", "refused"}. */
json_t *fbw_drain_to_json(const struct fbw_report *report);

/* When the evidence for a drain next becomes too old; 0 if there is none. */
time_t fbw_drain_changes_at(const struct fbw_report *report);

#endif
