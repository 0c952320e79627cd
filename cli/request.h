/* What `run` and `check` are asked to measure, from the options that they share. */
#ifndef FBW_REQUEST_H
#define FBW_REQUEST_H

#include "cli/print.h"
#include "common/plan.h"
#include "coordinator/judge/policy.h"
#include "coordinator/launch/burn_in.h"

extern const struct fbw_option fbw_option_suite, fbw_option_tests, fbw_option_gpus,
    fbw_option_ports, fbw_option_no_network, fbw_option_load_busy, fbw_option_load_time,
    fbw_option_power_steps, fbw_option_timeout, fbw_option_patience, fbw_option_no_retest,
    fbw_option_simulate, fbw_option_fault, fbw_option_fail_safe, fbw_option_node_name;

struct fbw_run_request {
    struct fbw_site site; /* This machine, or the simulated hosts. */

    struct fbw_plan plan;
    int patience_s;
    bool retest;
    struct fbw_burn_in_length length;
    struct fbw_policy *policy;
    struct fbw_printing printing;

    /* The verdict rests on this run's observations alone, and outlives a bad store or policy. */
    bool fail_safe;
    char *policy_error; /* With `fail_safe`: why `policy` holds the defaults; or NULL. */
};

/* Returns 0 or an exit status. Clear the request either way. */
int fbw_run_request_from_args(const struct fbw_args *args, const struct fbw_option *suite,
                              struct fbw_run_request *request, struct fbw_error *err);

/* Once the hosts are settled: each fault must name one of them. */
int fbw_run_request_check_faults(const struct fbw_run_request *request, struct fbw_error *err);
void fbw_run_request_clear(struct fbw_run_request *request);

#endif
