/* Which leaf switch each host hangs from. */
#ifndef FBW_LAUNCH_TOPOLOGY_H
#define FBW_LAUNCH_TOPOLOGY_H

#include "coordinator/judge/policy.h"
#include "coordinator/launch/site.h"

/* Sets `leaves`, which are as the site's hosts and for the caller: by the policy if it has a
 * topology, else by Slurm in a job. Simulated hosts get leaves that are made up. On failure all are
 * NULL, as is that of a host that the topology lacks. */
int fbw_find_leaves(const struct fbw_site *site, const struct fbw_policy *policy, char **leaves,
                    struct fbw_error *err);

/* The part of that which reads the lines of `scontrol show topology`, for a tree or for blocks. */
int fbw_read_slurm_topology(const struct fbw_strings *lines, const struct fbw_site *site,
                            char **leaves, struct fbw_error *err);

#endif
