#include "agent/worker_pool.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/planted.h"

static const double tick_s = 0.04;
static const double reap_tick_s = 0.001;
static const double wind_down_s = 0.5; /* The end of the plan's time, kept for killing workers. */

/* A short --timeout shortens the wait for a test, so that a hang is still told from a lack of time,
 * but never to what a healthy test may need. Without persistence mode the driver takes seconds to
 * start each GPU. */
static int choose_limits(const struct fbw_plan *plan, struct fbw_step_limits *limits,
                         struct fbw_error *err)
{
    double timeout_s = fbw_plan_timeout_s(plan), share_s = timeout_s / 4;
    limits->driver_s = fmin(fmax(timeout_s * 2 / 3, 30), 120);
    limits->start_s = 30;
    limits->test_s = plan->simulated_gpus ? fmin(fmax(share_s, 2), 5) : fmin(fmax(share_s, 10), 20);

    const char *setting = getenv("FLEETBW_STEP_TIMEOUT_S");
    if (!setting || !*setting)
        return 0;
    char *end;
    limits->driver_s = limits->start_s = limits->test_s = strtod(setting, &end);
    if (*end || !(limits->test_s > 0))
        return fbw_fail(err, "FLEETBW_STEP_TIMEOUT_S is '%.60s', not a number of seconds above 0",
                        setting);
    return 0;
}

int fbw_worker_pool_init(struct fbw_worker_pool *pool, const struct fbw_node_task *task,
                         struct fbw_node *record, struct fbw_error *err)
{
    *pool = (struct fbw_worker_pool){
        .task = task,
        .record = record,
        .progress = {.record = record, .doing = "starting"},
        .deadline_s = fbw_now_s() + fbw_plan_timeout_s(task->plan),
    };
    if (choose_limits(task->plan, &pool->limits, err) < 0)
        return -1;
    return fbw_find_program("fleetbw-worker", &pool->program, err);
}

struct fbw_worker *fbw_worker_pool_spawn(struct fbw_worker_pool *pool, const int *indices,
                                         size_t count, fbw_reply_handler *handler, void *context)
{
    /* It borrows from the plan, less the parts that grow with the fleet. */
    struct fbw_assignment assignment = {
        .plan = fbw_planted_on_host(pool->task->plan, pool->record->host),
        .host = pool->record->host};
    assignment.plan.gpus = (struct fbw_strings){0};
    for (size_t i = 0; i < count; i++) {
        assignment.indices[i] = indices[i];
        fbw_strings_add(&assignment.uuids, fbw_node_gpu(pool->record, indices[i])->uuid);
    }

    struct fbw_worker *worker = fbw_worker_start(pool->program, &assignment, handler, context);
    *FBW_APPEND(pool->workers, pool->worker_count) = worker;
    fbw_strings_clear(&assignment.uuids);
    free(assignment.plan.faults);
    return worker;
}

/* Neither a lack of time nor a cancellation is held against any GPU. Takes `reason`. */
static void halt(struct fbw_worker_pool *pool, char *reason)
{
    pool->halted = true;
    pool->record->status = FBW_NODE_UNREACHED;
    free(pool->record->reason);
    pool->record->reason = reason;
    for (size_t i = 0; i < pool->worker_count; i++)
        fbw_worker_kill(pool->workers[i]);
}

/* False if the caller wants no more. */
static bool report(struct fbw_worker_pool *pool, bool phase_ended)
{
    if (!pool->task->on_progress || (!phase_ended && fbw_now_s() < pool->reported_s + tick_s))
        return true;
    pool->reported_s = fbw_now_s();
    pool->progress.phase_ended = phase_ended;
    return pool->task->on_progress(&pool->progress, pool->task->context);
}

static void report_or_halt(struct fbw_worker_pool *pool, bool phase_ended)
{
    if (!report(pool, phase_ended))
        halt(pool, fbw_format("the measurement was cut short at %s", pool->progress.doing));
}

static void await_replies(const struct fbw_worker_pool *pool)
{
    struct pollfd *outputs = fbw_alloc(pool->worker_count, sizeof *outputs);
    size_t count = 0;
    double wait_s = tick_s;
    for (size_t i = 0; i < pool->worker_count; i++) {
        const struct fbw_worker *worker = pool->workers[i];
        if (worker->order_count == 0 && !fbw_worker_is_exiting(worker))
            continue;
        if (worker->child.output_fd < 0)
            wait_s = reap_tick_s;
        else
            outputs[count++] = (struct pollfd){.fd = worker->child.output_fd, .events = POLLIN};
    }
    poll(outputs, count, (int)ceil(wait_s * 1e3));
    free(outputs);
}

static void tick(struct fbw_worker_pool *pool)
{
    double began_s = fbw_now_s();
    for (size_t i = 0; i < pool->worker_count; i++)
        fbw_worker_send(pool->workers[i]);
    await_replies(pool);
    /* While we were suspended or starved, so were the workers: that is not their silence. */
    double elapsed_s = fmin(fbw_now_s() - began_s, 2 * tick_s);
    for (size_t i = 0; i < pool->worker_count; i++)
        fbw_worker_poll(pool->workers[i], elapsed_s, &pool->limits);
}

static const struct fbw_order *first_order(const struct fbw_worker_pool *pool)
{
    for (size_t i = 0; i < pool->worker_count; i++)
        if (pool->workers[i]->order_count > 0)
            return &pool->workers[i]->orders[0];
    return NULL;
}

bool fbw_worker_pool_wait(struct fbw_worker_pool *pool)
{
    double timeout_s = fbw_plan_timeout_s(pool->task->plan);
    double last_call_s = pool->deadline_s - fmin(wind_down_s, timeout_s / 5);
    for (const struct fbw_order *order; !pool->halted && (order = first_order(pool));) {
        pool->progress.doing = fbw_order_name(order);
        if (fbw_now_s() >= last_call_s) {
            halt(pool, fbw_format("the %g s allowed ran out at %s; raise --timeout", timeout_s,
                                  pool->progress.doing));
        } else {
            if (pool->on_tick)
                pool->on_tick(pool->tick_context);
            tick(pool);
            report_or_halt(pool, false);
        }
    }
    return !pool->halted;
}

bool fbw_worker_pool_end_phase(struct fbw_worker_pool *pool)
{
    if (fbw_worker_pool_wait(pool))
        report_or_halt(pool, true);
    return !pool->halted;
}

static bool is_any_exiting(const struct fbw_worker_pool *pool)
{
    for (size_t i = 0; i < pool->worker_count; i++)
        if (fbw_worker_is_exiting(pool->workers[i]))
            return true;
    return false;
}

void fbw_worker_pool_await_exits(struct fbw_worker_pool *pool)
{
    while (is_any_exiting(pool) && fbw_now_s() < pool->deadline_s - 2 * tick_s) {
        tick(pool);
        if (!report(pool, false) && !pool->halted)
            return;
    }
}

void fbw_worker_pool_clear(struct fbw_worker_pool *pool)
{
    for (size_t i = 0; i < pool->worker_count; i++)
        if (fbw_worker_is_active(pool->workers[i]))
            fbw_worker_kill(pool->workers[i]);
    pool->reported_s = 0; /* The last count is always reported. */
    fbw_worker_pool_await_exits(pool);
    for (size_t i = 0; i < pool->worker_count; i++)
        fbw_worker_destroy(pool->workers[i]);
    for (size_t i = 0; i < FBW_GPUS_MAX; i++)
        fbw_location_clear(&pool->locations[i]);
    free(pool->workers);
    free(pool->program);
}
