/* One worker a GPU, led through the phases of enum fbw_phase. */
#include <math.h>
#include <stdlib.h>

#include "agent/series.h"
#include "agent/stages.h"
#include "common/memory.h"

static const double quick_load_s = 0.12;
static const double standard_load_s = 0.25;
static const double stretch_s = 5;
enum { STRETCHES = 36 };

/* A GPU of the record and its worker. */
struct station {
    struct fbw_crew *crew;
    struct fbw_gpu *gpu;
    struct fbw_worker *worker;
    bool tried_cuda;
    double cuda_error; /* From starting CUDA, or NAN. */
};

bool fbw_may_load(const struct fbw_plan *plan, const struct fbw_gpu *gpu)
{
    return gpu->status == FBW_STATUS_OK && fbw_plan_selects_any(plan) &&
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

static void give(struct station *station, enum fbw_verb verb, enum fbw_test test, double duration_s)
{
    if (test < FBW_TEST_COUNT)
        fbw_worker_order(station->worker, (struct fbw_order){.verb = verb,
                                                             .gpu = station->gpu->index,
                                                             .test = test,
                                                             .duration_s = duration_s});
}

static void give_phase(struct station *station, enum fbw_phase phase)
{
    const struct fbw_plan *plan = station->crew->task->plan;
    for (enum fbw_test test = 0; (test = next_test(plan, phase, test)) < FBW_TEST_COUNT; test++)
        give(station, FBW_DO_RUN, test, 0);
}

/* All that a GPU can do without regard to its neighbours follows at once on its inspection. */
static void after_inspection(struct station *station)
{
    const struct fbw_plan *plan = station->crew->task->plan;
    struct fbw_gpu *gpu = station->gpu;
    if (gpu->status == FBW_STATUS_OK && fbw_plan_selects_any(plan) &&
        fbw_fact(&gpu->facts, FBW_FACT_MIG_ENABLED) > 0) {
        gpu->status = FBW_STATUS_SKIPPED;
        gpu->reason = fbw_strdup("MIG is on, and only whole GPUs are measured; turn it off with "
                                 "`nvidia-smi -mig 0`");
    }
    if (!fbw_may_load(plan, gpu)) {
        fbw_worker_dismiss(station->worker);
        return;
    }
    give(station, FBW_DO_OPEN, 0, 0);
    give_phase(station, FBW_PHASE_DEVICE);
    give(station, FBW_DO_LOAD, 0, plan->suite <= FBW_QUICK ? quick_load_s : standard_load_s);
    give(station, FBW_DO_PREPARE, next_test(plan, FBW_PHASE_HOST, 0), 0);
}

static bool is_node_test(const struct fbw_order *order)
{
    return order->verb == FBW_DO_RUN && fbw_tests[order->test].phase == FBW_PHASE_NODE;
}

/* The first reason stands, but a fault outranks a limit of ours. A test that meets such a limit
 * stops no other. */
static void take_failure(struct station *station, const struct fbw_order *order,
                         const struct fbw_gpu *failure)
{
    struct fbw_gpu *gpu = station->gpu;
    enum fbw_status status = is_node_test(order) ? FBW_STATUS_SKIPPED : failure->status;
    if (gpu->status == FBW_STATUS_OK ||
        (gpu->status == FBW_STATUS_SKIPPED && status != FBW_STATUS_SKIPPED)) {
        gpu->status = status;
        fbw_set_text(&gpu->reason, failure->reason);
    }
    if (status != FBW_STATUS_SKIPPED || order->verb == FBW_DO_OPEN)
        fbw_worker_dismiss(station->worker);
}

static void take_readings(struct station *station, const struct fbw_order *order,
                          const struct fbw_gpu *read)
{
    struct fbw_gpu *gpu = station->gpu;
    if (order->verb == FBW_DO_SUSTAIN) {
        fbw_extend_series(gpu, read, order->duration_s, station->crew->task->plan);
        return;
    }
    fbw_facts_merge(&gpu->facts, &read->facts);
    /* The short load is too short for a figure, but wrong data counts wherever it shows. */
    for (size_t i = 0; i < read->results.count; i++)
        if (order->verb == FBW_DO_RUN || read->results.items[i].mismatches > 0)
            fbw_results_put(is_node_test(order) ? &station->crew->record->results : &gpu->results,
                            fbw_result_copy(&read->results.items[i]));
}

static void take_reply(void *context, struct fbw_worker *worker, const struct fbw_order *order,
                       struct fbw_reply *reply)
{
    (void)worker;
    struct station *station = context;
    take_readings(station, order, &reply->gpu);
    if (reply->gpu.status != FBW_STATUS_OK)
        take_failure(station, order, &reply->gpu);

    if (order->verb == FBW_DO_INSPECT) {
        station->crew->places[station->gpu->index] = reply->place;
        reply->place = (struct fbw_place){0};
        after_inspection(station);
    } else if (order->verb == FBW_DO_OPEN) {
        station->tried_cuda = true;
        station->cuda_error = fbw_fact(&reply->node_facts, FBW_FACT_CUDA_ERROR);
    } else if (order->verb == FBW_DO_RUN || order->verb == FBW_DO_SUSTAIN) {
        station->crew->progress.done++;
    }
}

/* If CUDA starts for any GPU, its failing for another is that GPU's fault and not the node's. */
static void judge_cuda_start(struct fbw_node *node, const struct station *stations, size_t count)
{
    const struct station *failed = NULL;
    FBW_EACH (station, stations, count) {
        if (station->tried_cuda && isnan(station->cuda_error))
            return;
        if (station->tried_cuda)
            failed = station;
    }
    if (failed) {
        fbw_set_fact(&node->facts, FBW_FACT_CUDA_ERROR, failed->cuda_error);
        fbw_set_text(&node->reason, failed->gpu->reason);
    }
}

static void run_devices(struct fbw_crew *crew, struct station *stations, size_t count)
{
    FBW_EACH (station, stations, count) {
        station->worker = fbw_crew_hire(crew, &station->gpu->index, 1, take_reply, station);
        give(station, FBW_DO_INSPECT, 0, 0);
        fbw_worker_send(station->worker);
    }
    if (fbw_crew_wait(crew))
        judge_cuda_start(crew->record, stations, count);
}

static void run_in_turns(struct fbw_crew *crew, struct station *stations, size_t count)
{
    for (size_t i = 0; i < count && fbw_crew_wait(crew); i++)
        give_phase(&stations[i], FBW_PHASE_HOST);
}

static void give_all(struct station *stations, size_t count, enum fbw_verb verb, enum fbw_test test,
                     double duration_s)
{
    for (size_t i = 0; i < count; i++)
        give(&stations[i], verb, test, duration_s);
}

static void run_together(struct fbw_crew *crew, struct station *stations, size_t count)
{
    const struct fbw_plan *plan = crew->task->plan;
    enum fbw_test test = next_test(plan, FBW_PHASE_TOGETHER, 0);
    give_all(stations, count, FBW_DO_PREPARE, test, 0);
    for (; test < FBW_TEST_COUNT && fbw_crew_wait(crew);
         test = next_test(plan, FBW_PHASE_TOGETHER, test + 1))
        give_all(stations, count, FBW_DO_RUN, test, 0);
}

static void run_once(struct fbw_crew *crew, struct station *stations, size_t count)
{
    (void)crew;
    size_t first = 0;
    while (first < count && !fbw_worker_serves(stations[first].worker))
        first++;
    if (first < count)
        give_phase(&stations[first], FBW_PHASE_NODE);
}

static void run_sustained(struct fbw_crew *crew, struct station *stations, size_t count)
{
    enum fbw_test test = next_test(crew->task->plan, FBW_PHASE_SUSTAINED, 0);
    for (int i = 0; i < STRETCHES; i++)
        give_all(stations, count, FBW_DO_SUSTAIN, test, stretch_s);
}

static size_t count_steps(const struct fbw_plan *plan, size_t gpus)
{
    size_t steps = next_test(plan, FBW_PHASE_SUSTAINED, 0) < FBW_TEST_COUNT ? gpus * STRETCHES : 0;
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

void fbw_measure_gpus(struct fbw_crew *crew)
{
    static void (*const phases[FBW_PHASE_PEER])(struct fbw_crew *, struct station *, size_t) = {
        [FBW_PHASE_DEVICE] = run_devices,      [FBW_PHASE_HOST] = run_in_turns,
        [FBW_PHASE_TOGETHER] = run_together,   [FBW_PHASE_NODE] = run_once,
        [FBW_PHASE_SUSTAINED] = run_sustained,
    };
    struct fbw_node *node = crew->record;
    struct station *stations = fbw_alloc(node->gpu_count, sizeof *stations);
    size_t count = 0;
    for (size_t i = 0; i < node->gpu_count; i++)
        if (node->gpus[i].status == FBW_STATUS_OK)
            stations[count++] = (struct station){.crew = crew, .gpu = &node->gpus[i]};
    crew->progress.total = count_steps(crew->task->plan, count);

    for (enum fbw_phase phase = 0; phase < FBW_PHASE_PEER && !crew->halted; phase++) {
        size_t done_before = crew->progress.done;
        phases[phase](crew, stations, count);
        if (fbw_crew_wait(crew) && crew->progress.done > done_before)
            fbw_crew_end_phase(crew);
    }
    give_all(stations, count, FBW_DO_REVIEW, 0, 0);
    fbw_crew_wait(crew);
    for (size_t i = 0; i < count; i++)
        fbw_worker_dismiss(stations[i].worker);
    free(stations);
}
