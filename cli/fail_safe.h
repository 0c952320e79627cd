/* The answer of `check --fail-safe`, on which an epilog or health check drains its node. */
#ifndef FBW_FAIL_SAFE_H
#define FBW_FAIL_SAFE_H

#include "cli/request.h"

/* Answers for a request whose policy could not be read, from a report that was judged by the
 * default rules. The site's waivers and thresholds are unknown, so only wrong data and a failed GPU
 * count. Prints the finding that shows either and returns a critical status. Without such a finding
 * it prints nothing and returns FBW_EXIT_INPUT. The policy's error is told either way. */
int fbw_answer_without_policy(const struct fbw_run_request *request,
                              const struct fbw_report *report, struct fbw_error *err);

#endif
