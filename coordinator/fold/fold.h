/* The one fold: it takes a host's attempts in order, and gives the state of each subject. A run's
 * record, the fleet view and both sides of a diff all come from it. It does no I/O.
 *
 * Wrong data, errors and failures of every attempt stay until their own evidence is measured again.
 * Absence ends nothing, and only a rate can be bettered by a second reading. */
#ifndef FBW_FOLD_H
#define FBW_FOLD_H

#include <stdint.h>

#include "coordinator/fold/attempt.h"
#include "coordinator/model/fleet.h"

struct fbw_fold;

/* The policy says when a GPU counts as busy or held back. It must outlive the fold. */
struct fbw_fold *fbw_fold_create(const char *host, bool simulated, const struct fbw_policy *policy);
void fbw_fold_destroy(struct fbw_fold *fold);

void fbw_fold_add(struct fbw_fold *fold, const struct fbw_attempt *attempt);

/* Forgets the evidence that no measurement could end: wrong data, and what has gone missing. */
void fbw_fold_resolve(struct fbw_fold *fold, const struct fbw_resolution *resolution);

/* Whether some exchange with another node was wrong, failed, or was slow for that partner. */
bool fbw_fold_has_suspect_traffic(const struct fbw_fold *fold);

/* Destroys the fold, and fills an empty member with its state. Levels are not its business. */
void fbw_fold_finish(struct fbw_fold *fold, struct fbw_member *member);

/* The record of a run after one more attempt, for the caller. `earlier` may be NULL. */
struct fbw_node *fbw_fold_records(const struct fbw_node *earlier, const struct fbw_node *later,
                                  enum fbw_join join, const struct fbw_policy *policy);

enum fbw_digest_kind {
    FBW_DIGEST_WHOLE,  /* Folds with the same behave alike from then on. */
    FBW_DIGEST_SHOWN,  /* Without the cards that were replaced, unless they gave wrong data. */
    FBW_DIGEST_STEADY, /* Without figures, dates and all else that varies on a healthy machine. */
};
uint64_t fbw_fold_digest(const struct fbw_fold *fold, enum fbw_digest_kind kind);

#endif
