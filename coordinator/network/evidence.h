/* Turns the outcomes of meetings into the transfers, collectives and results of the nodes' records.
 * `additions` are by the parties' `node_at`, and have the ports of their records. */
#ifndef FBW_NETWORK_EVIDENCE_H
#define FBW_NETWORK_EVIDENCE_H

#include "common/plan.h"
#include "coordinator/model/rails.h"
#include "coordinator/network/meeting.h"

/* Adds a sentence to the node's `network_limits`, once. */
void fbw_add_network_limit(struct fbw_node *addition, const char *format, ...) FBW_PRINTF(2);

/* Each meeting reports how far a port's error counters rose while it lasted. This sums them. */
void fbw_add_error_rises(struct fbw_facts *into, const struct fbw_facts *from);

void fbw_keep_outcomes(const struct fbw_meetings *meetings, struct fbw_node *const *additions);

/* If no transfer of the rail has worked, that is a limit. Where MPI itself refused, it is no more.
 */
void fbw_excuse_idle_rail(const struct fbw_rail *rail, struct fbw_node *const *additions);

/* Tells each transfer of the rail, or each group's all-reduce, its partner's best with others. */
void fbw_note_partners_best(const struct fbw_rail *rail);
void fbw_note_group_partners_best(struct fbw_node *const *additions, size_t count);

/* Sets the results that the plan selects, each the best over all partners. */
void fbw_sum_up_network(const struct fbw_plan *plan, struct fbw_node *addition);

#endif
