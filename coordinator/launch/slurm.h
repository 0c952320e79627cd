/* How Slurm is asked, and what it knows of the job that we run in. */
#ifndef FBW_LAUNCH_SLURM_H
#define FBW_LAUNCH_SLURM_H

#include "common/process.h"
#include "coordinator/launch/site.h"

/* Appends the names of our environment variables that would change what a Slurm command does: the
 * user's defaults, and the requests of the job or step that we run in. With `for_step`, those that
 * identify the job are left out of the list, so that srun and mpirun can start a step in it. */
void fbw_slurm_list_defaults(bool for_step, struct fbw_strings *names);

/* Runs one of Slurm's commands without those variables; the second does not wait for it. */
int fbw_slurm_ask(char *const *argv, struct fbw_strings *lines, struct fbw_error *err);
int fbw_slurm_start(char *const *argv, struct fbw_child *child, struct fbw_error *err);

/* As fbw_slurm_ask, with every date in seconds since 1970. */
int fbw_slurm_ask_in_seconds(char *const *argv, struct fbw_strings *lines, struct fbw_error *err);

/* Fills in each host's GPUs and whether it is down, and the partition with its hosts. */
int fbw_slurm_describe_job(struct fbw_site *site, struct fbw_error *err);

/* The part of that which reads the lines of `scontrol --details show job`. */
int fbw_slurm_read_job(const struct fbw_strings *lines, struct fbw_site *site,
                       struct fbw_error *err);

/* Whether we are in a job that lacks some of the hosts, and all of those are drained. No job can
 * have them, so the job around us serves only to keep their partners idle. */
bool fbw_slurm_job_lacks_drained(const struct fbw_strings *hosts);

/* Until the time limit of the job around us; NAN outside a job, or if it has none. */
double fbw_slurm_time_left_s(void);

bool fbw_slurm_has_pmix(void);

#endif
