/* One worker process as its agent sees it. The pool drives it; nothing here blocks. */
#ifndef FBW_AGENT_WORKER_H
#define FBW_AGENT_WORKER_H

#include "agent/protocol.h"
#include "common/process.h"

struct fbw_worker;

/* Every order ends in one call, unless the worker is stopped first. For a worker that crashes,
 * hangs or talks nonsense the replies are made up, so a handler sees one kind of failure. A reason
 * starts with the order's name. It may give orders, stop the worker, and take what the reply owns.
 */
typedef void fbw_reply_handler(void *context, struct fbw_worker *worker,
                               const struct fbw_order *order, struct fbw_reply *reply);

/* How long one order may go unanswered. */
struct fbw_step_limits {
    double driver_s; /* For what starts every GPU of the node, one after another. */
    double start_s;  /* For reading facts, opening one GPU and pinning memory. */
    double test_s;
};

struct fbw_worker {
    struct fbw_child child;
    char *start_error;
    double oom_kills_before;
    fbw_reply_handler *handler;
    void *context;
    struct fbw_order *orders; /* Unanswered, oldest first. The last `unsent` are yet to go out. */
    size_t order_count, unsent;
    int last_id;
    double silent_s; /* Since the last reply, or since it was stopped. */
    bool stopped, killed;
};

/* If it cannot be started, `start_error` says why and its orders come back as skipped. */
struct fbw_worker *fbw_worker_start(char *program, const struct fbw_assignment *assignment,
                                    fbw_reply_handler *handler, void *context);

/* Whether it takes orders. This and the next two accept NULL. */
bool fbw_worker_is_active(const struct fbw_worker *worker);

/* Queues an order. */
void fbw_worker_order(struct fbw_worker *worker, struct fbw_order order);

/* Lets an idle worker exit, and kills one that has orders left. */
void fbw_worker_stop(struct fbw_worker *worker);

/* Its unanswered orders are dropped. */
void fbw_worker_kill(struct fbw_worker *worker);

/* Whether it is stopped but may still hold its GPUs. */
bool fbw_worker_is_exiting(const struct fbw_worker *worker);

void fbw_worker_send(struct fbw_worker *worker);

/* Hands on the replies that have come, and acts on the silence of a further `elapsed_s`. */
void fbw_worker_poll(struct fbw_worker *worker, double elapsed_s,
                     const struct fbw_step_limits *limits);

/* Kills it without waiting. */
void fbw_worker_destroy(struct fbw_worker *worker);

#endif
