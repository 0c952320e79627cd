/* Measures this node by spawning, scheduling and timing out its workers. No CUDA, NVML or MPI. */
#ifndef FBW_AGENT_NODE_H
#define FBW_AGENT_NODE_H

#include "common/plan.h"
#include "common/record.h"

struct fbw_node_progress {
    const struct fbw_node *record; /* All that is known so far. */
    size_t done, total;            /* Results. */
    const char *doing;             /* The test or step under way. */
    bool phase_ended;              /* A good moment to save the record. */
};

struct fbw_node_task {
    const struct fbw_plan *plan;
    const char *host;
    int gpus_expected; /* -1 if unknown. */
    int rank, ranks;   /* Its place among the nodes of its launch; 0 and 0 if it is alone. */
    /* Called on the caller's thread at least ten times a second, even while every worker hangs.
     * Returning false cuts the measurement short and leaves the record `unreached`. May be NULL. */
    bool (*on_progress)(const struct fbw_node_progress *progress, void *context);
    void *context;
};

/* Gives the caller a record within the plan's timeout. A broken GPU or driver is a record, not a
 * failure; it fails only if no worker can be run. */
int fbw_measure_node(const struct fbw_node_task *task, struct fbw_node **record,
                     struct fbw_error *err);

#endif
