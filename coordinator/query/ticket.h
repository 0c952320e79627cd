/* One card's evidence, as a vendor wants it for a return. */
#ifndef FBW_QUERY_TICKET_H
#define FBW_QUERY_TICKET_H

#include "coordinator/query/cards.h"

/* A new reference, which stands by itself; docs/formats.md lists its members. A card that has left
 * is judged as it last was, against today's fleet. The view may be shared. */
json_t *fbw_ticket(const struct fbw_view *view, const struct fbw_policy *policy,
                   const struct fbw_card_entry *card);

#endif
