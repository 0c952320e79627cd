/* Chooses the program that starts a site's agents. */
#ifndef FBW_LAUNCH_LAUNCHER_H
#define FBW_LAUNCH_LAUNCHER_H

#include "coordinator/launch/site.h"

/* Finds the agent and sets the site's launcher. In a Slurm job it also asks Slurm about the job's
 * hosts. `mpirun` may be NULL for the one that we were built with. */
int fbw_launcher_choose(struct fbw_site *site, enum fbw_launcher wanted, const char *mpirun,
                        struct fbw_error *err);

#endif
