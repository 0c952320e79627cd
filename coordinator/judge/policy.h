/* A site's departures from the default rules. Wherever one is read, NULL means the defaults. */
#ifndef FBW_POLICY_H
#define FBW_POLICY_H

#include "common/record.h"

#define FBW_POLICY_SCHEMA "fleetbw.policy/1"
enum { FBW_POLICY_BYTES_MAX = 1 << 20 };

struct fbw_policy;

/* Reads a policy file; a NULL path gives the defaults. The policy is the caller's. */
int fbw_policy_load(const char *path, struct fbw_policy **policy, struct fbw_error *err);
int fbw_policy_decode(const char *bytes, size_t size, struct fbw_policy **policy,
                      struct fbw_error *err);
void fbw_policy_destroy(struct fbw_policy *policy);

/* The age from which a measurement is stale; NAN if there is no limit. */
double fbw_policy_max_age_s(const struct fbw_policy *policy);

/* Whether a GPU's figures are unfit to compare: someone else was using it, or one is impossible. */
bool fbw_policy_gpu_was_busy(const struct fbw_policy *policy, const struct fbw_facts *facts);
bool fbw_policy_gpu_is_implausible(const struct fbw_policy *policy, const struct fbw_gpu *gpu);

#endif
