/* The all-reduces of a network pass. `is_ready` has a flag for each node: whether it can go on to
 * NCCL's next test. */
#ifndef FBW_NETWORK_COLLECTIVES_H
#define FBW_NETWORK_COLLECTIVES_H

#include "coordinator/network/pass.h"

/* Within each node that is ready. One that has no such test shows that it can load NCCL, if
 * `is_needed_later`. */
int fbw_reduce_within_nodes(const struct fbw_network_pass *pass, struct fbw_node *const *additions,
                            bool *is_ready, bool is_needed_later, struct fbw_error *err);

/* In pairs of like nodes, and then once over all of each kind that have passed. */
int fbw_reduce_across_nodes(const struct fbw_network_pass *pass, struct fbw_node *const *additions,
                            const bool *is_ready, struct fbw_error *err);

#endif
