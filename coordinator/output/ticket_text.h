/* A card's ticket as text. Its dates are absolute, since it will be read on another day. */
#ifndef FBW_OUTPUT_TICKET_TEXT_H
#define FBW_OUTPUT_TICKET_TEXT_H

#include "common/json.h"

/* `ticket` is what fbw_ticket gives. */
void fbw_write_ticket(FILE *out, const json_t *ticket);

/* A list of them, with a line between that shows where to cut. */
void fbw_write_tickets(FILE *out, const json_t *tickets);

#endif
