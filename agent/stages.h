/* The stages of measuring a node, in order. Each adds to the pool's record. */
#ifndef FBW_AGENT_STAGES_H
#define FBW_AGENT_STAGES_H

#include "agent/monitor.h"

/* The node's facts and the GPUs that the run is about. Fails only if no worker can be started. */
int fbw_list_gpus(struct fbw_monitor *monitor, struct fbw_error *err);

/* The node's ports and their facts. They arrive while the pool waits for the next stage. */
void fbw_start_listing_ports(struct fbw_worker_pool *pool);

/* Each GPU's facts and its own tests, by one worker a GPU. */
void fbw_measure_gpus(struct fbw_worker_pool *pool, struct fbw_monitor *monitor);

/* Every ordered pair of the GPUs that passed their own tests, by one worker for all. */
void fbw_measure_pairs(struct fbw_worker_pool *pool, struct fbw_monitor *monitor);

/* Whether the plan has us put load on the GPU, as far as the record knows it. */
bool fbw_may_load(const struct fbw_plan *plan, const struct fbw_gpu *gpu);

#endif
