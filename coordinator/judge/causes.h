/* The causes of slowness that one reading of a card shows by itself. The rules raise them, and the
 * fleet view asks whether an older rate was taken under one that has since been mended. */
#ifndef FBW_CAUSES_H
#define FBW_CAUSES_H

#include "coordinator/judge/policy.h"

enum fbw_restraint {
    FBW_BRAKED = 1 << 0,
    FBW_HOT = 1 << 1,
    FBW_CAPPED = 1 << 2, /* Under the default power limit, on purpose or not. */
    FBW_MEMORY_CLOCK_LOW = 1 << 3,
    FBW_SM_CLOCK_LOW = 1 << 4,
};

bool fbw_memory_is_too_hot(const struct fbw_facts *facts);

/* What holds the card back, as bits. */
unsigned fbw_restraints(const struct fbw_policy *policy, const struct fbw_facts *facts);

/* The lowest of the card's clocks and its power limit, each as a share of its full value. */
double fbw_held_share(const struct fbw_facts *facts);

/* Whether a card held to that share can be expected to give only `rate_share` of a rate. */
bool fbw_restraint_explains(const struct fbw_policy *policy, double held_share, double rate_share);

/* Whether others may have used the host's memory and links: a GPU was busy, or not the run's. */
bool fbw_host_was_shared(const struct fbw_policy *policy, const struct fbw_node *node);

/* NAN if unknown, or in MIG mode. The driver gives no count for a GPU whose links are all gone, so
 * one without a count has 0 if a like GPU of its node has a count. */
double fbw_nvlinks_up(const struct fbw_node *node, const struct fbw_gpu *gpu);

bool fbw_has_nvlink_errors(const struct fbw_policy *policy, const struct fbw_facts *facts);

/* Whether uploads from another NUMA node beat those from the card's own by the policy's margin. */
bool fbw_far_memory_wins(const struct fbw_policy *policy, double near_rate, double far_rate);

#endif
