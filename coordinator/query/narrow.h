/* Cuts a view down to some cards, so that every format can show just those. */
#ifndef FBW_QUERY_NARROW_H
#define FBW_QUERY_NARROW_H

#include "coordinator/query/cards.h"

/* Leaves in the report only these cards and what is found of their nodes. A card that has left is
 * at best `unknown`. The cards are void afterwards. Not for a view that is shared. */
void fbw_view_narrow_to_cards(struct fbw_view *view, const struct fbw_policy *policy,
                              const struct fbw_cards *cards);

#endif
