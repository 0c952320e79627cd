/* Lists of hosts that were written for other programs: for MPI, for pdsh, or by PBS and LSF.
 * Both functions give each host once, in the order of the list, to a `hosts` that starts empty. */
#ifndef FBW_LAUNCH_HOSTFILE_H
#define FBW_LAUNCH_HOSTFILE_H

#include "common/text.h"

/* Fails on a file that names no host. Counts of slots are passed over. */
int fbw_hostfile_read(const char *path, struct fbw_strings *hosts, struct fbw_error *err);

/* The hosts of the PBS or LSF job that we run in; none outside such a job. */
int fbw_hostfile_of_job(struct fbw_strings *hosts, struct fbw_error *err);

#endif
