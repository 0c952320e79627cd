/* The most that a piece of hardware can carry, in GB/s, and the figures that claim more. */
#ifndef FBW_CAPACITY_H
#define FBW_CAPACITY_H

#include "coordinator/judge/policy.h"

bool fbw_has_c2c(const struct fbw_facts *facts);

/* Whether the hops between a PCIe card and the host are unknown, as in most guests. */
bool fbw_path_is_hidden(const struct fbw_facts *facts);

/* The rate of the host link as it was negotiated, over PCIe or C2C; NAN if unknown. */
double fbw_host_link_rate(const struct fbw_facts *facts);

/* The figure that is farthest over what can be carried. `result` is NULL if none is. */
struct fbw_excess {
    const struct fbw_result *result;
    double capacity;
    bool over_link; /* Else it is over the memory's pins. */
};
struct fbw_excess fbw_gpu_excess(const struct fbw_policy *policy, const struct fbw_gpu *gpu);
struct fbw_excess fbw_link_excess(const struct fbw_policy *policy, const struct fbw_node *node,
                                  const struct fbw_link *link);

/* The phases whose rates an impossible figure shows may be too high, as bits. A host copy over its
 * link speaks only of host copies. Memory over its pins may be a wrong timer, and speaks of all. */
enum { FBW_EVERY_PHASE = (1U << FBW_PHASE_COUNT) - 1 };
unsigned fbw_inflated_phases(const struct fbw_policy *policy, const struct fbw_gpu *gpu);

#endif
