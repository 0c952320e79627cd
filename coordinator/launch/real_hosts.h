/* Which real hosts a run measures, and whether Slurm or ssh reaches them. */
#ifndef FBW_LAUNCH_REAL_HOSTS_H
#define FBW_LAUNCH_REAL_HOSTS_H

#include "coordinator/launch/site.h"

/* Replaces the site's hosts by the named, or without names by those of the Slurm, PBS or LSF job
 * around us, if there is one. Fails on a name outside a Slurm job, unless that node is drained. */
int fbw_real_hosts_choose(struct fbw_site *site, const struct fbw_strings *names,
                          struct fbw_error *err);

#endif
