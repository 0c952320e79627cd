/* The state of a node's ports, of their transfers with other nodes' ports, and of its all-reduces.
 * An attempt that moved no data over the network reads the ports' facts, and erases nothing. */
#ifndef FBW_FOLD_NETWORK_H
#define FBW_FOLD_NETWORK_H

#include "coordinator/fold/state.h"

void fbw_network_fold(struct fbw_fold *fold, const struct fbw_attempt *attempt);

void fbw_network_resolve(struct fbw_fold *fold, const struct fbw_resolution *resolution);

/* Moves the ports into the fold's node, and tells the past which were once active. */
void fbw_network_finish(struct fbw_fold *fold, struct fbw_past *past);

#endif
