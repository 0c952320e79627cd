/* `check --fail-safe`: the answer on which an epilog or a health check drains its node. */
#ifndef FBW_FAIL_SAFE_H
#define FBW_FAIL_SAFE_H

#include "cli/request.h"

/* The store that was typed, else the site's. NULL without one, or after telling why it is no use.
 */
const char *fbw_fail_safe_store(const struct fbw_args *args, const char *typed);

/* Prints the line and returns the exit status. It is critical only for a finding that may drain the
 * node: one about a port may only if the policy says so.
 *
 * If the policy could not be read, the site's waivers and thresholds are unknown, so only wrong
 * data and a failed GPU count. Without either, it prints nothing and returns FBW_EXIT_INPUT. The
 * policy's error is told either way. */
int fbw_answer_fail_safe(const struct fbw_run_request *request, const struct fbw_report *report,
                         struct fbw_error *err);

#endif
