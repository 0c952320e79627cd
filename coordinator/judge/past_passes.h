/* One record cannot show every fault of a burn-in's passes. A fact has one value there, and a
 * finding that rests on several nodes needs the same pass of each. So a finding that the record no
 * longer shows is raised again in the words that `pass_findings` kept. */
#ifndef FBW_PAST_PASSES_H
#define FBW_PAST_PASSES_H

#include "coordinator/judge/context.h"
#include "coordinator/judge/network/network_findings.h"

/* Of the policy's thresholds, expectations and references; it may be NULL. Kept words hold only
 * under those that judged their pass. */
unsigned fbw_rules_checksum(const struct fbw_policy *policy);

/* Each comes after the rules that judge the records. */
void fbw_raise_past_passes(struct fbw_node_context *context);
void fbw_add_past_network_passes(struct fbw_network_context *context);

#endif
