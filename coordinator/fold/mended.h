/* Rates that were taken under heat, a power cap, low clocks, slow memory or another ECC mode, after
 * that cause has been mended.
 *
 * Such a cause explains only so much of a loss. The rates that it explained would now read as a
 * fault of their own, so they go. Those that were healthy, or slower than it can explain, stay. */
#ifndef FBW_FOLD_MENDED_H
#define FBW_FOLD_MENDED_H

#include "coordinator/judge/policy.h"
#include "coordinator/model/report.h"

/* The report, which is the fleet's, says what a healthy card gives. Returns whether any rate went;
 * the fleet must then be judged again. */
bool fbw_drop_mended_rates(struct fbw_fleet *fleet, const struct fbw_report *report,
                           const struct fbw_policy *policy);

#endif
