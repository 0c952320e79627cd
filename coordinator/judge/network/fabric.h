/* Rules on what lies between nodes: switches, paths, whole rails and shared all-reduces. */
#ifndef FBW_FABRIC_H
#define FBW_FABRIC_H

#include "coordinator/judge/context.h"

/* Notes in the node and its ports what its candidates account for, so that no path is blamed for
 * it. */
void fbw_note_network_causes(const struct fbw_node_context *context,
                             struct fbw_judged_node *judged);

/* Adds the findings that blame no node. Every node must have been judged. */
void fbw_judge_fabric(struct fbw_cohorts *cohorts, struct fbw_report *report);

#endif
