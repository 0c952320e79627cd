/* Decides which of the nodes that we drained may return. A pure function, like its opposite. */
#ifndef FBW_RESUME_H
#define FBW_RESUME_H

#include "coordinator/upkeep/roster.h"

/* Every node that we drained gets a command, or a remark on what holds it back. */
void fbw_plan_resumes(const struct fbw_roster *roster, double max_age_s,
                      struct fbw_node_changes *changes);

#endif
