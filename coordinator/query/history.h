/* The past of a card, a port or a node, run by run. A passive check that found nothing changed
 * is left out, unless it is the first or the newest. */
#ifndef FBW_QUERY_HISTORY_H
#define FBW_QUERY_HISTORY_H

#include "coordinator/view/past_view.h"

/* The subject in each of its newest FBW_HISTORY_MAX records, oldest first, as a new reference; NULL
 * if the view's store never saw it. A card is followed from host to host. Without a port, a node's
 * history is of its own figures and findings. The schemas are `history` and `node_history`. */
enum { FBW_HISTORY_MAX = 100 };
json_t *fbw_card_history(const struct fbw_view *view, const char *uuid);
json_t *fbw_node_history(const struct fbw_view *view, const char *name, const char *port);

/* The host that held a card last, as it then was. The view's store must know the card. */
struct fbw_past_view fbw_card_last_view(const struct fbw_view *view, const char *uuid);

#endif
