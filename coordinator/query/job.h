/* Which nodes a Slurm job ran on. */
#ifndef FBW_QUERY_JOB_H
#define FBW_QUERY_JOB_H

#include "coordinator/model/run.h"

/* Accepts 123, an array's 123_4, a heterogeneous job's 123+0 and a step's 123.0. */
int fbw_job_check_id(const char *text, struct fbw_error *err);

/* Asks Slurm's controller, then its accounting, then `run`, then the store's runs. Each of the
 * last two may be NULL. */
int fbw_job_hosts(const char *job, const char *store, const struct fbw_run *run,
                  struct fbw_strings *hosts, struct fbw_error *err);

#endif
