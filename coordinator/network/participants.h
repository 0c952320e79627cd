/* Which nodes and ports can take part in the network's tests. Each function that turns a node away
 * states why among the limits of its `addition`. */
#ifndef FBW_NETWORK_PARTICIPANTS_H
#define FBW_NETWORK_PARTICIPANTS_H

#include "common/plan.h"
#include "coordinator/judge/policy.h"

/* Whether it answered, and is ours to load. */
bool fbw_node_may_take_part(const struct fbw_plan *plan, const struct fbw_policy *policy,
                            const struct fbw_node *node, struct fbw_node *addition);

bool fbw_node_has_active_port(const struct fbw_node *node, struct fbw_node *addition);

/* NCCL takes all of a node's GPUs, so each must be sound. */
bool fbw_node_may_run_nccl(const struct fbw_node *node, struct fbw_node *addition);

/* Whether the run has the port's nearest GPU. Where that is not known, the first GPU will do. */
bool fbw_port_has_gpu(const struct fbw_node *node, const struct fbw_port *port,
                      struct fbw_node *addition);

#endif
