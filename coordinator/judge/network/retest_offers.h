/* The commands that measure a part of the network again, so that a drained node can come back. */
#ifndef FBW_RETEST_OFFERS_H
#define FBW_RETEST_OFFERS_H

#include "coordinator/judge/cohorts.h"

/* Ends the finding's action with `fleetbw run` over the hosts, for the tests of the glob and on the
 * ports that `node` was asked for, and cites it as `retest`. It does nothing if a host's name could
 * not be typed. */
void fbw_add_retest_command(struct fbw_finding *finding, const struct fbw_node *node,
                            const struct fbw_strings *hosts, const char *tests);

/* Does so for each of the cohorts' offers, with two good partners. Every node must have been
 * judged, and the findings not yet sorted. */
void fbw_make_retest_offers(const struct fbw_cohorts *cohorts, struct fbw_report *report);

#endif
