/* A site's departures from the default rules. Wherever one is read, NULL means the defaults. */
#ifndef FBW_POLICY_H
#define FBW_POLICY_H

#include "common/record.h"
#include "coordinator/judge/network/rail_rules.h"

#define FBW_POLICY_SCHEMA "fleetbw.policy/1"
enum { FBW_POLICY_BYTES_MAX = 1 << 20 };

struct fbw_policy;

/* Reads a policy file; a NULL path gives the defaults. The policy is the caller's. */
int fbw_policy_load(const char *path, struct fbw_policy **policy, struct fbw_error *err);
int fbw_policy_decode(const char *bytes, size_t size, struct fbw_policy **policy,
                      struct fbw_error *err);
void fbw_policy_destroy(struct fbw_policy *policy);

/* The globs that choose a node's ports; none for the usual ones. */
const struct fbw_strings *fbw_policy_ports(const struct fbw_policy *policy);

/* The host's leaf switch in the policy's topology, or NULL. */
const char *fbw_policy_leaf(const struct fbw_policy *policy, const char *host);
bool fbw_policy_has_topology(const struct fbw_policy *policy);

/* Whether the epilog and the health check may drain a node for a port. */
bool fbw_policy_drains_for_ports(const struct fbw_policy *policy);

/* How to blame the ports of a rail, and the nodes of all-reduces in groups. */
struct fbw_rail_rules fbw_policy_rail_rules(const struct fbw_policy *policy,
                                            enum fbw_memory memory);
struct fbw_rail_rules fbw_policy_group_rules(const struct fbw_policy *policy);

/* Whether a GPU's figures are unfit to compare, because someone else was using it. */
bool fbw_policy_gpu_was_busy(const struct fbw_policy *policy, const struct fbw_facts *facts);

#endif
