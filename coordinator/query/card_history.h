/* A card's past, in whichever hosts it has been. */
#ifndef FBW_QUERY_CARD_HISTORY_H
#define FBW_QUERY_CARD_HISTORY_H

#include "coordinator/history/index.h"
#include "coordinator/history/view.h"

/* The entry of the host that listed the card last, real before simulated; or NULL. */
const struct fbw_entry *fbw_card_home(const struct fbw_index *index, const char *uuid);

/* The card in each of its newest FBW_CARD_HISTORY_MAX records, oldest first, as a new reference;
 * NULL if the view's store never saw it. Its schema is `history`. */
enum { FBW_CARD_HISTORY_MAX = 100 };
json_t *fbw_card_history(const struct fbw_view *view, const char *uuid);

/* A copy of the host that a card has left, with the card put back beside the others as its last
 * GPU, as it last was. */
struct fbw_node *fbw_card_put_back(const struct fbw_view *view, const struct fbw_node *host,
                                   const char *uuid);

#endif
