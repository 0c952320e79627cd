/* A site's departures from the default rules. */
#ifndef FBW_POLICY_H
#define FBW_POLICY_H

#include "common/error.h"

struct fbw_policy;

/* Reads a policy file; a NULL path gives the defaults. The policy is the caller's. */
int fbw_policy_load(const char *path, struct fbw_policy **policy, struct fbw_error *err);
void fbw_policy_destroy(struct fbw_policy *policy);

#endif
