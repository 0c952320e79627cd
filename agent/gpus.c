/* One worker a GPU, led through the phases of enum fbw_phase. */
#include <math.h>
#include <stdlib.h>

#include "agent/load_schedule.h"
#include "agent/series.h"
#include "agent/stages.h"
#include "common/clock.h"
#include "common/memory.h"

static const double quick_load_s = 0.12;
static const double standard_load_s = 0.25;

/* A GPU of the record and its worker. */
struct gpu_run {
    struct fbw_worker_pool *pool;
    struct fbw_gpu *gpu;
    struct fbw_worker *worker;
    int turn;        /* At the host link, from 1; 0 while it waits for one. */
    double loaded_s; /* By the sustained load, so far. */
    bool tried_cuda;
    double cuda_error; /* From starting CUDA, or NAN. */
};

bool fbw_may_load(const struct fbw_plan *plan, const struct fbw_gpu *gpu)
{
    return gpu->status == FBW_STATUS_OK && fbw_plan_selects_any(plan) &&
           !gpu->facts.known[FBW_FACT_LOAD_STOPPED_AT_C] &&
           (plan->load_busy || !fbw_gpu_was_busy(&gpu->facts));
}

/* The plan's next test of the phase from `test` on, or FBW_TEST_COUNT. */
static enum fbw_test next_test(const struct fbw_plan *plan, enum fbw_phase phase,
                               enum fbw_test test)
{
    while (test < FBW_TEST_COUNT &&
           (fbw_tests[test].phase != phase || !fbw_plan_selects(plan, test)))
        test++;
    return test;
}

static void order_step(struct gpu_run *run, enum fbw_verb verb, enum fbw_test test,
                       double duration_s)
{
    if (test < FBW_TEST_COUNT)
        fbw_worker_order(run->worker, (struct fbw_order){.verb = verb,
                                                         .gpu = run->gpu->index,
                                                         .test = test,
                                                         .duration_s = duration_s});
}

static void order_phase(struct gpu_run *run, enum fbw_phase phase, bool crossing_sockets)
{
    const struct fbw_plan *plan = run->pool->task->plan;
    for (enum fbw_test test = 0; (test = next_test(plan, phase, test)) < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].crosses_sockets == crossing_sockets)
            order_step(run, FBW_DO_RUN, test, 0);
}

/* All that a GPU can do without regard to its neighbours follows at once on its inspection. */
static void after_inspection(struct gpu_run *run)
{
    const struct fbw_plan *plan = run->pool->task->plan;
    struct fbw_gpu *gpu = run->gpu;
    if (gpu->status == FBW_STATUS_OK && fbw_plan_selects_any(plan) &&
        fbw_fact(&gpu->facts, FBW_FACT_MIG_ENABLED) > 0) {
        gpu->status = FBW_STATUS_SKIPPED;
        gpu->reason = fbw_strdup("MIG is on, and only whole GPUs are measured; turn it off with "
                                 "`nvidia-smi -mig 0`");
    }
    if (!fbw_may_load(plan, gpu)) {
        fbw_worker_stop(run->worker);
        return;
    }
    run->pool->opens[gpu->index]++;
    order_step(run, FBW_DO_OPEN, 0, 0);
    order_phase(run, FBW_PHASE_DEVICE, false);
    order_step(run, FBW_DO_LOAD, 0, plan->suite <= FBW_QUICK ? quick_load_s : standard_load_s);
    order_step(run, FBW_DO_PREPARE, next_test(plan, FBW_PHASE_HOST, 0), 0);
}

/* The first reason stands, but a fault outranks a limit of ours. A test that meets such a limit
 * stops no other. */
static void take_failure(struct gpu_run *run, const struct fbw_order *order,
                         const struct fbw_gpu *failure)
{
    struct fbw_gpu *gpu = run->gpu;
    enum fbw_status status = failure->status;
    if (gpu->status == FBW_STATUS_OK ||
        (gpu->status == FBW_STATUS_SKIPPED && status != FBW_STATUS_SKIPPED)) {
        gpu->status = status;
        fbw_set_text(&gpu->reason, failure->reason);
    }
    if (status != FBW_STATUS_SKIPPED || order->verb == FBW_DO_OPEN)
        fbw_worker_stop(run->worker);
}

static void take_readings(struct gpu_run *run, const struct fbw_order *order,
                          const struct fbw_gpu *read)
{
    struct fbw_gpu *gpu = run->gpu;
    if (order->verb == FBW_DO_SUSTAIN || order->verb == FBW_DO_STEP_POWER) {
        run->loaded_s += order->duration_s;
        fbw_extend_series(gpu, order, read, run->loaded_s, run->pool->task->plan);
        if (read->facts.known[FBW_FACT_LOAD_STOPPED_AT_C])
            fbw_worker_stop(run->worker);
        return;
    }
    fbw_facts_merge(&gpu->facts, &read->facts);
    /* The short load is too short for a figure, but wrong data counts wherever it shows. */
    for (size_t i = 0; i < read->results.count; i++)
        if (order->verb == FBW_DO_RUN || read->results.items[i].mismatches > 0)
            fbw_results_put(&gpu->results, fbw_result_copy(&read->results.items[i]));
}

static void take_reply(void *context, struct fbw_worker *worker, const struct fbw_order *order,
                       struct fbw_reply *reply)
{
    (void)worker;
    struct gpu_run *run = context;
    take_readings(run, order, &reply->gpu);
    if (reply->gpu.status != FBW_STATUS_OK)
        take_failure(run, order, &reply->gpu);

    if (order->verb == FBW_DO_INSPECT) {
        run->pool->locations[run->gpu->index] = reply->location;
        reply->location = (struct fbw_location){0};
        after_inspection(run);
    } else if (order->verb == FBW_DO_OPEN) {
        run->tried_cuda = true;
        run->cuda_error = fbw_fact(&reply->node_facts, FBW_FACT_CUDA_ERROR);
    } else if (order->verb == FBW_DO_RUN || order->verb == FBW_DO_SUSTAIN ||
               order->verb == FBW_DO_STEP_POWER) {
        run->pool->progress.done++;
    }
}

/* If CUDA starts for any GPU, its failing for another is that GPU's fault and not the node's. */
static void judge_cuda_start(struct fbw_node *node, const struct gpu_run *runs, size_t count)
{
    const struct gpu_run *failed = NULL;
    FBW_EACH (run, runs, count) {
        if (run->tried_cuda && isnan(run->cuda_error))
            return;
        if (run->tried_cuda)
            failed = run;
    }
    if (failed) {
        fbw_set_fact(&node->facts, FBW_FACT_CUDA_ERROR, failed->cuda_error);
        fbw_set_text(&node->reason, failed->gpu->reason);
    }
}

static void run_devices(struct fbw_worker_pool *pool, struct gpu_run *runs, size_t count)
{
    FBW_EACH (run, runs, count) {
        run->worker = fbw_worker_pool_spawn(pool, &run->gpu->index, 1, take_reply, run);
        order_step(run, FBW_DO_INSPECT, 0, 0);
        fbw_worker_send(run->worker);
    }
    if (fbw_worker_pool_wait(pool))
        judge_cuda_start(pool->record, runs, count);
}

/* Whether the GPU's host copies are known to stay within one socket and its own NUMA node. */
static bool stays_local(const struct gpu_run *run)
{
    return run->pool->locations[run->gpu->index].root_port &&
           !isnan(fbw_fact(&run->gpu->facts, FBW_FACT_NUMA_NODE)) &&
           fbw_fact(&run->gpu->facts, FBW_FACT_NUMA_LOCAL) != 0;
}

static bool share_host_path(const struct gpu_run *a, const struct gpu_run *b)
{
    const struct fbw_location *locations = a->pool->locations;
    return !stays_local(a) || !stays_local(b) ||
           locations[a->gpu->index].socket == locations[b->gpu->index].socket ||
           fbw_fact(&a->gpu->facts, FBW_FACT_NUMA_NODE) ==
               fbw_fact(&b->gpu->facts, FBW_FACT_NUMA_NODE);
}

/* Starts the host tests of as many waiting GPUs as share nothing. False if none was waiting. */
static bool start_turn(struct gpu_run *runs, size_t count, int turn)
{
    bool has_started = false;
    FBW_EACH (run, runs, count) {
        bool fits = run->turn == 0 && fbw_worker_is_active(run->worker);
        FBW_EACH (other, runs, count)
            fits = fits && (other->turn != turn || !share_host_path(run, other));
        if (fits) {
            run->turn = turn;
            order_phase(run, FBW_PHASE_HOST, false);
            has_started = true;
        }
    }
    return has_started;
}

static void run_in_turns(struct fbw_worker_pool *pool, struct gpu_run *runs, size_t count)
{
    for (int turn = 1; fbw_worker_pool_wait(pool) && start_turn(runs, count, turn); turn++)
        continue;
    for (size_t i = 0; i < count && fbw_worker_pool_wait(pool); i++)
        order_phase(&runs[i], FBW_PHASE_HOST, true);
}

static void order_all(struct gpu_run *runs, size_t count, enum fbw_verb verb, enum fbw_test test,
                      double duration_s)
{
    for (size_t i = 0; i < count; i++)
        order_step(&runs[i], verb, test, duration_s);
}

/* The wait is a barrier: no GPU starts to copy until every one has its buffers filled. */
static void run_together(struct fbw_worker_pool *pool, struct gpu_run *runs, size_t count)
{
    const struct fbw_plan *plan = pool->task->plan;
    for (enum fbw_test test = 0;
         (test = next_test(plan, FBW_PHASE_TOGETHER, test)) < FBW_TEST_COUNT; test++) {
        order_all(runs, count, FBW_DO_PREPARE, test, 0);
        fbw_worker_pool_wait(pool);
        order_all(runs, count, FBW_DO_RUN, test, 0);
        fbw_worker_pool_wait(pool);
    }
}

static void take_node_reply(void *context, struct fbw_worker *worker, const struct fbw_order *order,
                            struct fbw_reply *reply)
{
    (void)worker;
    (void)order;
    struct fbw_worker_pool *pool = context;
    fbw_results_merge(&pool->record->results, &reply->gpu.results);
    if (!pool->record->reason)
        fbw_set_text(&pool->record->reason, reply->gpu.reason);
    pool->progress.done++;
}

/* The node's tests have a worker of their own, so that no GPU answers for a failure of theirs. */
static void run_node_tests(struct fbw_worker_pool *pool, struct gpu_run *runs, size_t count)
{
    const struct fbw_plan *plan = pool->task->plan;
    enum fbw_test test = next_test(plan, FBW_PHASE_NODE, 0);
    bool is_loaded = false;
    FBW_EACH (run, runs, count)
        is_loaded |= fbw_worker_is_active(run->worker);
    if (!is_loaded || test == FBW_TEST_COUNT)
        return;
    struct fbw_worker *worker = fbw_worker_pool_spawn(pool, NULL, 0, take_node_reply, pool);
    for (; test < FBW_TEST_COUNT; test = next_test(plan, FBW_PHASE_NODE, test + 1))
        fbw_worker_order(worker, (struct fbw_order){.verb = FBW_DO_RUN_NODE, .test = test});
    fbw_worker_pool_wait(pool);
    fbw_worker_stop(worker);
}

static void order_each(struct gpu_run *run, const struct fbw_order *orders, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct fbw_order order = orders[i];
        order.gpu = run->gpu->index;
        fbw_worker_order(run->worker, order);
    }
}

static void run_sustained(struct fbw_worker_pool *pool, struct gpu_run *runs, size_t count)
{
    struct fbw_order orders[FBW_LOAD_TURNS_MAX];
    for (size_t i = 0; i < count; i++)
        order_each(&runs[i], orders, fbw_schedule_load(pool->task, i, fbw_now_s(), orders));
    if (!pool->task->plan->power_steps)
        return;
    /* So that no GPU misses the first steps while it loads the library. */
    order_all(runs, count, FBW_DO_PREPARE, FBW_SUSTAINED_BF16, 0);
    fbw_worker_pool_wait(pool);
    struct timespec day;
    clock_gettime(CLOCK_REALTIME, &day);
    size_t steps = fbw_schedule_power_steps(pool->task, fbw_now_s(),
                                            (double)day.tv_sec + (double)day.tv_nsec / 1e9, orders);
    FBW_EACH (run, runs, count)
        order_each(run, orders, steps);
}

static size_t count_steps(const struct fbw_node_task *task, size_t gpus)
{
    const struct fbw_plan *plan = task->plan;
    struct fbw_order orders[FBW_LOAD_TURNS_MAX];
    size_t steps = gpus * (fbw_schedule_load(task, 0, 0, orders) +
                           fbw_schedule_power_steps(task, 0, 0, orders));
    const size_t times[FBW_PHASE_COUNT] = {
        [FBW_PHASE_DEVICE] = gpus,
        [FBW_PHASE_HOST] = gpus,
        [FBW_PHASE_TOGETHER] = gpus,
        [FBW_PHASE_NODE] = gpus > 0,
        [FBW_PHASE_PEER] = gpus * (gpus - 1),
    };
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        steps += fbw_plan_selects(plan, test) ? times[fbw_tests[test].phase] : 0;
    return steps;
}

/* A job that has begun on a GPU has more right to it, and would spoil its figures anyway. */
static void leave_busy_gpus(struct gpu_run *runs, size_t count)
{
    FBW_EACH (run, runs, count)
        if (!run->pool->task->plan->load_busy && fbw_gpu_was_busy(&run->gpu->facts))
            fbw_worker_stop(run->worker);
}

void fbw_measure_gpus(struct fbw_worker_pool *pool, struct fbw_monitor *monitor)
{
    static void (*const phases[FBW_PHASE_PEER])(struct fbw_worker_pool *, struct gpu_run *,
                                                size_t) = {
        [FBW_PHASE_DEVICE] = run_devices,      [FBW_PHASE_HOST] = run_in_turns,
        [FBW_PHASE_TOGETHER] = run_together,   [FBW_PHASE_NODE] = run_node_tests,
        [FBW_PHASE_SUSTAINED] = run_sustained,
    };
    struct fbw_node *node = pool->record;
    struct gpu_run *runs = fbw_alloc(node->gpu_count, sizeof *runs);
    size_t count = 0;
    for (size_t i = 0; i < node->gpu_count; i++)
        if (node->gpus[i].status == FBW_STATUS_OK)
            runs[count++] = (struct gpu_run){.pool = pool, .gpu = &node->gpus[i]};
    pool->progress.total = count_steps(pool->task, count);

    for (enum fbw_phase phase = 0; phase < FBW_PHASE_PEER && !pool->halted; phase++) {
        size_t done_before = pool->progress.done;
        phases[phase](pool, runs, count);
        if (!fbw_worker_pool_wait(pool))
            break;
        fbw_monitor_collect(monitor);
        leave_busy_gpus(runs, count);
        if (pool->progress.done > done_before)
            fbw_worker_pool_end_phase(pool);
    }
    for (size_t i = 0; i < count; i++)
        fbw_worker_stop(runs[i].worker);
    free(runs);
}
