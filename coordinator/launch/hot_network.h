/* In each pass of a burn-in, the ports also carry traffic in the middle of the sustained load. An
 * adapter or a transceiver that fails only beside hot GPUs shows there. */
#ifndef FBW_LAUNCH_HOT_NETWORK_H
#define FBW_LAUNCH_HOT_NETWORK_H

#include "coordinator/launch/network.h"

/* Zeroed for each pass. */
struct fbw_hot_network {
    double load_began_s;
    bool was_tried;
    struct fbw_node **additions; /* As the site's hosts, or NULL. */
    size_t count;
};

/* Call it often while the agents measure, with what one of them last said that it was at. It is
 * true once, when half of the load is over. */
bool fbw_hot_network_is_due(struct fbw_hot_network *hot, const struct fbw_site *site,
                            const struct fbw_plan *plan, const char *doing);

/* Measures among the hosts that have a record in the ledger's pass so far. */
int fbw_hot_network_measure(struct fbw_hot_network *hot, struct fbw_network_survey *survey,
                            const struct fbw_ledger *ledger, struct fbw_error *err);

/* After the pass's usual rounds: each port keeps the worse of its two sets of transfers, and the
 * errors of both. */
void fbw_hot_network_apply(const struct fbw_hot_network *hot, const struct fbw_policy *policy,
                           struct fbw_ledger *ledger);

void fbw_hot_network_clear(struct fbw_hot_network *hot);

#endif
