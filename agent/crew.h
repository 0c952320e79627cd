/* A node's workers, the one loop that waits for them, and the deadline of the whole. */
#ifndef FBW_AGENT_CREW_H
#define FBW_AGENT_CREW_H

#include "agent/node.h"
#include "agent/worker.h"

struct fbw_crew {
    const struct fbw_node_task *task;
    struct fbw_node *record;
    struct fbw_place places[FBW_GPUS_MAX]; /* By GPU index. */
    struct fbw_node_progress progress;
    bool halted; /* Out of time or cancelled, as the record then says. No handler runs after it. */

    char *program;
    struct fbw_patience patience;
    double deadline_s, reported_s;
    struct fbw_worker **workers;
    size_t worker_count;
};

int fbw_crew_begin(struct fbw_crew *crew, const struct fbw_node_task *task, struct fbw_node *record,
                   struct fbw_error *err);

/* Starts a worker that sees only the record's GPUs of these indices; given none, it sees what we
 * see. It lasts as long as the crew. */
struct fbw_worker *fbw_crew_hire(struct fbw_crew *crew, const int *indices, size_t count,
                                 fbw_reply_handler *handler, void *context);

/* Waits until every order is answered. False if the crew has halted. */
bool fbw_crew_wait(struct fbw_crew *crew);

/* The same, and then offers the record to the task's caller for saving. */
bool fbw_crew_end_phase(struct fbw_crew *crew);

/* Waits until dismissed workers have let go of their GPUs, or are abandoned. */
void fbw_crew_settle(struct fbw_crew *crew);

/* Kills whoever still serves, settles, and releases all but the record. */
void fbw_crew_end(struct fbw_crew *crew);

#endif
