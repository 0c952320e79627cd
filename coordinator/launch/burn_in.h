/* A burn-in is one run of many passes. Each pass is measured and judged by itself, in memory, and
 * is then folded into the run's one record of each host. So a fault of any pass stands, nothing
 * grows with the number of passes, and a coordinator that is killed loses only the pass under way.
 */
#ifndef FBW_LAUNCH_BURN_IN_H
#define FBW_LAUNCH_BURN_IN_H

#include "coordinator/launch/ledger.h"

/* One of the two is set for a burn-in, and neither for any other run. */
struct fbw_burn_in_length {
    int passes;
    double duration_s; /* No pass begins after this. */
};

/* The caller sets the first five members and zeroes the rest. */
struct fbw_burn_in {
    struct fbw_burn_in_length length;
    const struct fbw_site *site;
    const struct fbw_plan *plan;
    const struct fbw_policy *policy;
    struct fbw_ledger *ledger;

    int pass; /* The one under way, or the last. */
    int passes_done, passes_failed;
    struct fbw_burn_in_host *hosts; /* As the site's. */
    double began_s, pass_began_s, passes_took_s;
    time_t pass_began_at;
};

bool fbw_is_burn_in(struct fbw_burn_in_length length);

/* About how long it takes on healthy hosts. */
double fbw_burn_in_expected_s(struct fbw_burn_in_length length, const struct fbw_site *site,
                              const struct fbw_plan *plan);

bool fbw_burn_in_is_over(const struct fbw_burn_in *burn_in);
double fbw_burn_in_time_left_s(const struct fbw_burn_in *burn_in);

/* As in "pass 3 of 20, 12 min left", for the caller. `passes` may be 0. */
char *fbw_describe_pass(int pass, int passes, double time_left_s);

/* A host that was lost in two passes running is left out of the rest, which it would only delay. */
bool fbw_burn_in_has_dropped(const struct fbw_burn_in *burn_in, size_t host_at);

/* From here to the pass's end, the ledger holds that pass's records alone. */
int fbw_burn_in_begin_pass(struct fbw_burn_in *burn_in, struct fbw_error *err);

/* Stores the pass, of which `report` is the judgement. A pass that was cut short is not `is_whole`.
 * `outcome` gets a phrase for the caller, such as "ok" or "data_corruption on n2". */
int fbw_burn_in_end_pass(struct fbw_burn_in *burn_in, const struct fbw_report *report,
                         bool is_whole, char **outcome, struct fbw_error *err);

void fbw_burn_in_clear(struct fbw_burn_in *burn_in);

#endif
