/* What ssh says when it fails, picked out of the errors of the mpirun that called it. */
#ifndef FBW_LAUNCH_SSH_H
#define FBW_LAUNCH_SSH_H

#include <stdbool.h>

/* A phrase that starts with "ssh" and quotes it, for the caller; NULL if ssh did not fail. */
char *fbw_ssh_failure(const char *errors);

/* Whether the cause lies in our keys, names or programs, and so says nothing of a host's health. */
bool fbw_ssh_failure_is_ours(const char *errors);

#endif
