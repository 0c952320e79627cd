/* The one seam for the GPU: real cards on one side, the simulator on the other. */
#ifndef FBW_WORKER_BACKEND_H
#define FBW_WORKER_BACKEND_H

#include "agent/protocol.h"

/* Fills a zeroed reply. For FBW_DO_OPEN_PEER and FBW_DO_PAIR it runs on several threads at once. */
typedef void fbw_step(void *state, const struct fbw_order *order, struct fbw_reply *reply);

struct fbw_backend {
    /* Touches no driver. The assignment outlives the state; `channel` carries the replies. */
    void *(*create)(const struct fbw_assignment *assignment, FILE *channel);
    void (*destroy)(void *state);
    fbw_step *steps[FBW_VERB_COUNT]; /* NULL where there is nothing to do. */
};

extern const struct fbw_backend fbw_real_backend, fbw_simulated_backend;

#endif
