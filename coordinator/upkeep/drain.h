/* Decides which nodes a report justifies draining. A pure function: it drains nothing itself. */
#ifndef FBW_DRAIN_H
#define FBW_DRAIN_H

#include "coordinator/upkeep/roster.h"

struct fbw_drain_limits {
    double max_age_s;
    long max_percent; /* Of the live nodes, rounded up. */
};

/* Fails, with no command, if that would leave too many nodes drained by us. A live node is one that
 * Slurm has in service and the report knows, or one that we drained. */
int fbw_plan_drains(const struct fbw_roster *roster, const struct fbw_drain_limits *limits,
                    struct fbw_node_changes *changes, struct fbw_error *err);

#endif
