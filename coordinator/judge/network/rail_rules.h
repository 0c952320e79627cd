/* The part of a policy by which the ports and leaves of a rail are blamed. */
#ifndef FBW_RAIL_RULES_H
#define FBW_RAIL_RULES_H

#include "common/port.h"

struct fbw_rail_rules {
    enum fbw_memory memory; /* Transfers from the other memory are passed over. */
    double loss_percent, latency_factor;
    double partners_min; /* With so many, each well with others, a fault is the port's own. */
    /* Where enough healthy figures show a wide spread, a slow one must also lie so many robust
     * deviations under them. A loss of `sure_loss_percent` is always enough. */
    double deviations, sure_loss_percent;
};

/* The least figure that still counts as `healthy`, given the spread of `figures`, which it sorts.
 */
double fbw_floor_under(const struct fbw_rail_rules *rules, double healthy, double *figures,
                       size_t count);

#endif
