/* When each GPU of a node does which part of the sustained load and of the power steps. */
#ifndef FBW_AGENT_LOAD_SCHEDULE_H
#define FBW_AGENT_LOAD_SCHEDULE_H

#include "agent/node.h"
#include "agent/protocol.h"

/* Each turn is one point of the curves, so a longer load has longer turns and no more of them. */
enum { FBW_LOAD_TURNS_MAX = 36, FBW_POWER_STEP_ORDERS = 3 };

/* The turns of the node's `position`-th GPU, at products and at copies, and how many they are. No
 * two GPUs of a node start together, nor two nodes of a launch. */
size_t fbw_schedule_load(const struct fbw_node_task *task, size_t position, double now_s,
                         struct fbw_order orders[FBW_LOAD_TURNS_MAX]);

/* The steps, which all the node's GPUs take together. The nodes of a launch spread theirs evenly
 * over each period by `time_of_day_s`, their clock at `now_s`, so that the site's draw is level. */
size_t fbw_schedule_power_steps(const struct fbw_node_task *task, double now_s,
                                double time_of_day_s,
                                struct fbw_order orders[FBW_POWER_STEP_ORDERS]);

#endif
