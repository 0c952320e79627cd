/* The rules whose findings blame no node. */
#ifndef FBW_FABRIC_RULES_H
#define FBW_FABRIC_RULES_H

#include "coordinator/judge/network/network_findings.h"

void fbw_judge_switches(struct fbw_network_context *context, const struct fbw_judged_rail *rail);
void fbw_judge_whole_rail(struct fbw_network_context *context, const struct fbw_judged_rail *rail);
void fbw_judge_paths(struct fbw_network_context *context, const struct fbw_judged_rail *rail,
                     enum fbw_memory memory);

/* This comes last, since the findings of the others may explain its own. */
void fbw_judge_shared_all_reduces(struct fbw_network_context *context);

#endif
