/* Which nodes a Slurm job ran on. */
#ifndef FBW_JOB_H
#define FBW_JOB_H

#include "coordinator/history/view.h"

/* 123, an array's 123_4, a heterogeneous job's 123+0 or a step's 123.0. */
bool fbw_is_job_id(const char *text);

/* Asks Slurm's controller, then its accounting, then the view's run and the store's other runs. */
int fbw_job_hosts(const struct fbw_view *view, const char *job, struct fbw_strings *hosts,
                  struct fbw_error *err);

#endif
