/* Which card is in which slot: cards that are gone, as against those that a job's cgroup hid. */
#ifndef FBW_FOLD_SLOTS_H
#define FBW_FOLD_SLOTS_H

#include "coordinator/fold/state.h"

/* Moves cards in and out by what the attempt lists. For each of its GPUs it sets the place of that
 * card in the fold, or -1. Call it before the node's facts are folded. */
void fbw_slots_update(struct fbw_fold *fold, const struct fbw_attempt *attempt, int *places);

/* Sets the facts that count GPUs, and gives the past its slots. */
void fbw_slots_finish(struct fbw_fold *fold, struct fbw_past *past);

#endif
