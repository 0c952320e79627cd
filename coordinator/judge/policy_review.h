/* Looks in a valid policy for what its writer probably did not mean. A pure function. */
#ifndef FBW_POLICY_REVIEW_H
#define FBW_POLICY_REVIEW_H

#include "coordinator/judge/policy.h"
#include "coordinator/model/report.h"

/* Appends one sentence for each, as "PLACE: ...". Without a `fleet`, selectors are not tried. */
void fbw_policy_review(const struct fbw_policy *policy, const struct fbw_report *fleet, time_t now,
                       struct fbw_strings *warnings);

/* The findings that a waiver covers, also those that blame no node. */
size_t fbw_count_waived(const struct fbw_report *report);

/* The findings that the waivers of `other` would cover in place of those of `policy`, which may be
 * NULL. */
size_t fbw_count_covered(const struct fbw_fleet *fleet, const struct fbw_policy *policy,
                         const struct fbw_policy *other);

#endif
