/* Each run's verdict under the present policy, for the list of runs. A stored report may have had
 * another policy, and judging a large run takes seconds, so verdicts are kept between requests and
 * renewed a few at a time. Safe among threads. */
#ifndef FBW_WEB_RUN_VERDICTS_H
#define FBW_WEB_RUN_VERDICTS_H

#include "coordinator/judge/policy.h"

struct fbw_run_verdicts;

struct fbw_run_verdicts *fbw_run_verdicts_create(void);
void fbw_run_verdicts_destroy(struct fbw_run_verdicts *verdicts);

/* Sets `verdict` and `summary` in each of the rows, by their `id`, whose run has ended. Where there
 * was no time to judge one, they are those of its stored report, if any, and `as_stored` is set. */
void fbw_run_verdicts_put(struct fbw_run_verdicts *verdicts, const char *store,
                          const struct fbw_policy *policy, json_t *rows);

#endif
