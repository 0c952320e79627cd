/* The rounds that settle what a rail's figures so far leave in doubt. */
#ifndef FBW_NETWORK_RETESTS_H
#define FBW_NETWORK_RETESTS_H

#include "coordinator/judge/network/rail_blame.h"
#include "coordinator/network/schedule.h"

/* Plans at most `rounds` more, up to FBW_ROUNDS_MAX, and none if nothing is in doubt. Suspect
 * leaves meet two good leaves, suspect ports two good partners, and a doubtful pair runs alone. Of
 * many doubtful pairs, those that share no leaf first run side by side, unless these rounds are the
 * last.
 */
void fbw_schedule_retests(struct fbw_rail_schedule *schedule, const struct fbw_rail_blame *blame,
                          int rounds, bool is_last);

#endif
