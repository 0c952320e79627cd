/* The state of cards and of their pairs. */
#ifndef FBW_FOLD_GPUS_H
#define FBW_FOLD_GPUS_H

#include "coordinator/fold/state.h"

/* `places` are from fbw_slots_update. */
void fbw_gpus_fold(struct fbw_fold *fold, const struct fbw_attempt *attempt, const int *places);

/* On every card in a slot, until its next undisturbed memory figure. `cause` is static. */
void fbw_gpus_cast_doubt(struct fbw_fold *fold, const char *cause, time_t at);

/* Moves the cards that count, and their pairs, into the fold's node. Returns whether one of them
 * is another machine's. */
bool fbw_gpus_finish(struct fbw_fold *fold, struct fbw_member *member);

#endif
