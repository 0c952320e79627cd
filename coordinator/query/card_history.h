/* A card's past, in whichever hosts it has been. */
#ifndef FBW_QUERY_CARD_HISTORY_H
#define FBW_QUERY_CARD_HISTORY_H

#include "coordinator/view/past_view.h"

/* The card in each of its newest FBW_CARD_HISTORY_MAX records, oldest first, as a new reference;
 * NULL if the view's store never saw it. Its schema is `history`. */
enum { FBW_CARD_HISTORY_MAX = 100 };
json_t *fbw_card_history(const struct fbw_view *view, const char *uuid);

/* The host that held a card last, as it then was. The view's store must know the card. */
struct fbw_past_view fbw_card_last_view(const struct fbw_view *view, const char *uuid);

#endif
