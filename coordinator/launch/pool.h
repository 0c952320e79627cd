/* Runs a bounded number of launches at once, and hands on their messages as they arrive. */
#ifndef FBW_LAUNCH_POOL_H
#define FBW_LAUNCH_POOL_H

#include "coordinator/launch/launch.h"

enum { FBW_LAUNCHES_AT_ONCE = 32 };

/* Whoever gathers. A call that fails halts the pool. */
struct fbw_listener {
    int (*on_message)(const struct fbw_host *host, struct fbw_message *message, void *context,
                      struct fbw_error *err);
    int (*on_tick)(void *context, struct fbw_error *err); /* Several times a second. */
    void *context;
};

struct fbw_pool {
    struct fbw_listener listener;
    double deadline_s;
    double awake_s; /* When the pool last looked at the clock. */
    struct fbw_launch *launches[FBW_LAUNCHES_AT_ONCE];
    size_t count;
};

/* The pool must have room. */
int fbw_pool_start(struct fbw_pool *pool, const struct fbw_launch_spec *spec,
                   struct fbw_error *err);

/* Waits until one of the launches is over, and gives it to the caller. Fails when the listener
 * does or the deadline passes, having ended all of them. */
int fbw_pool_wait(struct fbw_pool *pool, struct fbw_launch **launch, struct fbw_error *err);

/* Ends all launches, still handing on what they had already sent. */
void fbw_pool_halt(struct fbw_pool *pool);

#endif
