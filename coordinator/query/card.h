/* One card's evidence, as a vendor wants it for a return. */
#ifndef FBW_CARD_H
#define FBW_CARD_H

#include "coordinator/history/index.h"
#include "coordinator/history/view.h"

/* The entry of the host that listed the card last, real before simulated; or NULL. */
const struct fbw_entry *fbw_card_home(const struct fbw_index *index, const char *uuid);

/* Finds a card by UUID or serial, also one that has left its host, and leaves in the report only
 * that card and what is found of its node. A card that has left is at best `unknown`. `evidence`
 * is a new reference; docs/history.md lists its members. */
int fbw_view_narrow_to_card(struct fbw_view *view, const struct fbw_policy *policy,
                            const char *name, json_t **evidence, struct fbw_error *err);

/* For card.c: the evidence that a judged node holds, without `present` and `history`. */
json_t *fbw_card_evidence(const struct fbw_node_report *judged, const struct fbw_gpu *gpu);

#endif
