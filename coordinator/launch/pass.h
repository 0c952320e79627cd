/* One pass over a run's hosts: gather their records, measure the network, measure suspects again. A
 * run has one pass, unless it is a burn-in. */
#ifndef FBW_LAUNCH_PASS_H
#define FBW_LAUNCH_PASS_H

#include "coordinator/launch/hot_network.h"
#include "coordinator/launch/intake.h"
#include "coordinator/launch/survey.h"

/* The caller sets the first two members and zeroes the rest. */
struct fbw_pass {
    const struct fbw_survey *survey;
    const struct fbw_burn_in *burn_in; /* Or NULL. */

    struct fbw_intake intake;
    size_t host_count; /* Of the gathering under way. */
    double deadline_s;
    struct fbw_network_survey network;
    struct fbw_hot_network hot;
    bool was_cancelled;
    struct fbw_view *view; /* From the search for suspects, if that found none. */
};

/* The longest that a pass goes on, whatever its nodes do. */
double fbw_pass_limit_s(const struct fbw_plan *plan, int patience_s);

/* Leaves what has arrived in the ledger, also when it fails. */
int fbw_pass_measure(struct fbw_pass *pass, struct fbw_error *err);
void fbw_pass_clear(struct fbw_pass *pass);

#endif
