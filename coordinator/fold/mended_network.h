/* All-reduces and transfers from GPU memory cross several parts, and are slow if any of them is.
 * Once such a part has been mended, their old figures would read as a fault of their own. */
#ifndef FBW_FOLD_MENDED_NETWORK_H
#define FBW_FOLD_MENDED_NETWORK_H

#include "coordinator/fold/state.h"

/* Drops those that crossed a port or a GPU which the attempt shows as mended. It comes before the
 * attempt is folded. Wrong data stays. */
void fbw_drop_mended_traffic(struct fbw_fold *fold, const struct fbw_attempt *attempt);

#endif
