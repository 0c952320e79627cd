/* What one record's reading of a card is good for. */
#ifndef FBW_READING_H
#define FBW_READING_H

#include "coordinator/judge/policy.h"

/* The record's entry for that card: by UUID, or where one is missing by slot, else by index. */
const struct fbw_gpu *fbw_find_card(const struct fbw_node *node, const struct fbw_gpu *card);

/* Whether the GPU's figures are its own: it has some, was not busy, and none is impossible. */
bool fbw_reading_is_usable(const struct fbw_policy *policy, const struct fbw_gpu *gpu);

/* Whether a record holds a usable figure or a failure: it was not just passive, busy or cut off. */
bool fbw_record_measured(const struct fbw_policy *policy, const struct fbw_node *node);

/* A card that was cut off with its node, or that a broken driver kept out, did not itself fail. */
bool fbw_card_failed(const struct fbw_node *node, const struct fbw_gpu *gpu);

#endif
