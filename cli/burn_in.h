/* The options that make `run` or `check` a burn-in. */
#ifndef FBW_CLI_BURN_IN_H
#define FBW_CLI_BURN_IN_H

#include "cli/request.h"

extern const struct fbw_option fbw_option_passes, fbw_option_duration;

/* Sets the request's length, once its hosts and plan are settled. Fails also if the burn-in would
 * outlast the Slurm job around us. */
int fbw_burn_in_from_args(const struct fbw_args *args, struct fbw_run_request *request,
                          struct fbw_error *err);

#endif
