/* Whether a figure is slow among the figures of its peers. */
#ifndef FBW_OUTLIERS_H
#define FBW_OUTLIERS_H

#include "coordinator/judge/cohorts.h"
#include "coordinator/judge/target.h"

/* Whether `count` of `others` are most of them. */
bool fbw_are_most(const struct fbw_thresholds *thresholds, size_t count, size_t others);

/* The same for ports that are up, or faster. There one like node is enough, since two nodes that
 * form a cluster are cabled alike. */
bool fbw_most_ports(const struct fbw_thresholds *thresholds, size_t count, size_t others);

/* What the group's figures for `result` expected of `measured`, if it is an outlier among them or
 * lies under their gap; else no target. */
struct fbw_target fbw_outlier(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                              const struct fbw_result *result, double measured);

/* The same, except for a rate that is usual in its slot. `slot` is the part of `group` that is in
 * the same place on each node, and may be NULL. */
struct fbw_target fbw_outlier_for_slot(struct fbw_cohorts *cohorts,
                                       const struct fbw_like_group *group,
                                       const struct fbw_like_group *slot,
                                       const struct fbw_result *result, double measured);

/* Whether enough like nodes have such a figure in that slot to show how they are built. */
bool fbw_slot_is_known(struct fbw_cohorts *cohorts, const struct fbw_like_group *slot,
                       const struct fbw_result *result);

/* The median of the group's figures for `result`, if they are enough to compare; else NAN. */
double fbw_peer_median(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                       const struct fbw_result *result);

/* The same for its slot, where enough like nodes have that slot. */
double fbw_usual_for_slot(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                          const struct fbw_like_group *slot, const struct fbw_result *result);

#endif
