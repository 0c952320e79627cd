#include "coordinator/launch/pool.h"

#include <poll.h>

#include "common/clock.h"

enum { TICK_MS = 100, EXIT_POLL_MS = 2 };
static const double pause_from_s = 1; /* A turn of the loop this long was not spent waiting. */
static const double halt_grace_s = 1; /* Slurm may follow SIGTERM with SIGKILL within seconds. */

int fbw_pool_start(struct fbw_pool *pool, const struct fbw_launch_spec *spec, struct fbw_error *err)
{
    if (pool->count == 0)
        pool->awake_s = fbw_now_s();
    if (fbw_launch_start(spec, &pool->launches[pool->count], err) < 0)
        return -1;
    pool->count++;
    return 0;
}

static void await_output(const struct fbw_pool *pool)
{
    struct pollfd outputs[FBW_LAUNCHES_AT_ONCE];
    int wait_ms = TICK_MS;
    for (size_t i = 0; i < pool->count; i++) {
        outputs[i] = (struct pollfd){.fd = pool->launches[i]->child.output_fd, .events = POLLIN};
        if (outputs[i].fd < 0)
            wait_ms = EXIT_POLL_MS;
    }
    poll(outputs, pool->count, wait_ms);
}

static int deliver(const struct fbw_pool *pool, struct fbw_launch *launch, struct fbw_error *err)
{
    struct fbw_message message;
    int status = 0;
    fbw_launch_receive(launch);
    for (const struct fbw_host *host; status == 0 && (host = fbw_launch_next(launch, &message));) {
        status = pool->listener.on_message(host, &message, pool->listener.context, err);
        fbw_message_clear(&message);
    }
    return status;
}

/* While we were suspended, frozen with our cgroup or starved, our agents may have been too, or have
 * waited for us to read. That time is not their silence, so every deadline moves by it. */
static void discount_pause(struct fbw_pool *pool)
{
    double now_s = fbw_now_s();
    double gap_s = now_s - pool->awake_s;
    pool->awake_s = now_s;
    if (gap_s < pause_from_s)
        return;
    pool->deadline_s += gap_s;
    for (size_t i = 0; i < pool->count; i++)
        fbw_launch_postpone(pool->launches[i], gap_s);
}

/* Serves every launch once. One that is over leaves the pool by `ended`. */
static int serve(struct fbw_pool *pool, struct fbw_launch **ended, struct fbw_error *err)
{
    *ended = NULL;
    await_output(pool);
    for (size_t i = 0; i < pool->count && !*ended; i++) {
        int status = deliver(pool, pool->launches[i], err);
        discount_pause(pool);
        if (fbw_launch_is_over(pool->launches[i], pool->awake_s)) {
            *ended = pool->launches[i];
            pool->launches[i] = pool->launches[--pool->count];
        }
        if (status < 0)
            return -1;
    }
    return 0;
}

void fbw_pool_halt(struct fbw_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        fbw_launch_stop(pool->launches[i], halt_grace_s);
    while (pool->count > 0) {
        struct fbw_launch *ended;
        struct fbw_error ignored; /* The first cause stands. */
        serve(pool, &ended, &ignored);
        fbw_launch_destroy(ended);
    }
}

int fbw_pool_wait(struct fbw_pool *pool, struct fbw_launch **launch, struct fbw_error *err)
{
    int status = 0;
    for (*launch = NULL; status == 0 && !*launch;) {
        if (serve(pool, launch, err) < 0 || pool->listener.on_tick(pool->listener.context, err) < 0)
            status = -1;
        else if (!*launch && pool->awake_s > pool->deadline_s)
            status = fbw_fail(err, "the run reached its deadline");
    }
    if (status < 0) {
        fbw_launch_destroy(*launch);
        *launch = NULL;
        fbw_pool_halt(pool);
    }
    return status;
}
