/* The pairs of a node's GPUs, and the groups in which they are compared. */
#ifndef FBW_PAIR_COHORTS_H
#define FBW_PAIR_COHORTS_H

#include "coordinator/judge/cohorts.h"

/* Makes the node's pairs, once its GPUs are described, and adds their figures to their groups. */
void fbw_add_pairs(struct fbw_cohorts *cohorts, struct fbw_judged_node *judged);

/* The part of `parent` whose host link is that of the card. A NULL card has an unknown link. */
struct fbw_like_group *fbw_with_host_link(struct fbw_like_groups *groups, const void *parent,
                                          const struct fbw_judged_gpu *card);

/* How the links between the same two slots of like nodes stand to this one, in one property. A
 * nearer path counts as higher. */
struct fbw_peer_counts fbw_count_links_in_slot(struct fbw_like_groups *groups,
                                               const struct fbw_judged_link *direction,
                                               enum fbw_link_property property);

#endif
