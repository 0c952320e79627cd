/* How Slurm is asked, and what it knows of the job that we run in. */
#ifndef FBW_LAUNCH_SLURM_H
#define FBW_LAUNCH_SLURM_H

#include "coordinator/launch/site.h"

/* Runs one of Slurm's commands, unswayed by the user's defaults and by the job around us. */
int fbw_slurm_ask(char *const *argv, struct fbw_strings *lines, struct fbw_error *err);

/* Fills in each host's GPUs and whether it is down, and the partition with its hosts. */
int fbw_slurm_describe_job(struct fbw_site *site, struct fbw_error *err);

/* The part of that which reads the lines of `scontrol --details show job`. */
int fbw_slurm_read_job(const struct fbw_strings *lines, struct fbw_site *site,
                       struct fbw_error *err);

bool fbw_slurm_has_pmix(void);

#endif
