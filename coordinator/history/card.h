/* One card's evidence. */
#ifndef FBW_CARD_H
#define FBW_CARD_H

#include "coordinator/history/index.h"

/* The entry of the host that listed the card last, real before simulated; or NULL. */
const struct fbw_entry *fbw_card_home(const struct fbw_index *index, const char *uuid);

#endif
