#include "agent/crew.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"

static const double tick_s = 0.04;
static const double reap_tick_s = 0.001;
static const double wind_down_s = 0.5; /* The end of the plan's time, kept for killing workers. */

/* A short --timeout shortens the wait for a test, so that a hang is still told from a lack of time,
 * but never to what a healthy test may need. Without persistence mode the driver takes seconds to
 * start each GPU. */
static int choose_patience(const struct fbw_plan *plan, struct fbw_patience *patience,
                           struct fbw_error *err)
{
    double timeout_s = fbw_plan_timeout_s(plan), share_s = timeout_s / 4;
    patience->driver_s = fmin(fmax(timeout_s * 2 / 3, 30), 120);
    patience->start_s = 30;
    patience->test_s =
        plan->simulated_gpus ? fmin(fmax(share_s, 2), 5) : fmin(fmax(share_s, 10), 20);

    const char *setting = getenv("FLEETBW_STEP_TIMEOUT_S");
    if (!setting || !*setting)
        return 0;
    char *end;
    patience->driver_s = patience->start_s = patience->test_s = strtod(setting, &end);
    if (*end || !(patience->test_s > 0))
        return fbw_fail(err, "FLEETBW_STEP_TIMEOUT_S is '%.60s', not a number of seconds above 0",
                        setting);
    return 0;
}

int fbw_crew_begin(struct fbw_crew *crew, const struct fbw_node_task *task, struct fbw_node *record,
                   struct fbw_error *err)
{
    *crew = (struct fbw_crew){
        .task = task,
        .record = record,
        .progress = {.record = record, .doing = "starting"},
        .deadline_s = fbw_now_s() + fbw_plan_timeout_s(task->plan),
    };
    if (choose_patience(task->plan, &crew->patience, err) < 0)
        return -1;
    return fbw_find_program("fleetbw-worker", &crew->program, err);
}

struct fbw_worker *fbw_crew_hire(struct fbw_crew *crew, const int *indices, size_t count,
                                 fbw_reply_handler *handler, void *context)
{
    /* It borrows from the plan, less the parts that grow with the fleet. */
    const struct fbw_plan *whole = crew->task->plan;
    struct fbw_assignment assignment = {.plan = *whole, .host = crew->record->host};
    assignment.plan.gpus = (struct fbw_strings){0};
    assignment.plan.faults = NULL;
    assignment.plan.fault_count = 0;
    for (size_t i = 0; i < whole->fault_count; i++)
        if (fbw_same_text(whole->faults[i].host, assignment.host))
            *FBW_APPEND(assignment.plan.faults, assignment.plan.fault_count) = whole->faults[i];
    for (size_t i = 0; i < count; i++) {
        assignment.indices[i] = indices[i];
        fbw_strings_add(&assignment.uuids, fbw_node_gpu(crew->record, indices[i])->uuid);
    }

    struct fbw_worker *worker = fbw_worker_start(crew->program, &assignment, handler, context);
    *FBW_APPEND(crew->workers, crew->worker_count) = worker;
    fbw_strings_clear(&assignment.uuids);
    free(assignment.plan.faults);
    return worker;
}

/* Neither a lack of time nor a cancellation is held against any GPU. Takes `reason`. */
static void halt(struct fbw_crew *crew, char *reason)
{
    crew->halted = true;
    crew->record->status = FBW_NODE_UNREACHED;
    free(crew->record->reason);
    crew->record->reason = reason;
    for (size_t i = 0; i < crew->worker_count; i++)
        fbw_worker_kill(crew->workers[i]);
}

/* False if the caller wants no more. */
static bool report(struct fbw_crew *crew, bool phase_ended)
{
    if (!crew->task->on_progress || (!phase_ended && fbw_now_s() < crew->reported_s + tick_s))
        return true;
    crew->reported_s = fbw_now_s();
    crew->progress.phase_ended = phase_ended;
    return crew->task->on_progress(&crew->progress, crew->task->context);
}

static void check_in(struct fbw_crew *crew, bool phase_ended)
{
    if (!report(crew, phase_ended))
        halt(crew, fbw_format("the measurement was cut short at %s", crew->progress.doing));
}

static void sleep_until_news(const struct fbw_crew *crew)
{
    struct pollfd *outputs = fbw_alloc(crew->worker_count, sizeof *outputs);
    size_t count = 0;
    double wait_s = tick_s;
    for (size_t i = 0; i < crew->worker_count; i++) {
        const struct fbw_worker *worker = crew->workers[i];
        if (worker->order_count == 0 && !fbw_worker_is_leaving(worker))
            continue;
        if (worker->child.output_fd < 0)
            wait_s = reap_tick_s;
        else
            outputs[count++] = (struct pollfd){.fd = worker->child.output_fd, .events = POLLIN};
    }
    poll(outputs, count, (int)ceil(wait_s * 1e3));
    free(outputs);
}

static void tick(struct fbw_crew *crew)
{
    double began_s = fbw_now_s();
    for (size_t i = 0; i < crew->worker_count; i++)
        fbw_worker_send(crew->workers[i]);
    sleep_until_news(crew);
    /* While we were suspended or starved, so were the workers: that is not their silence. */
    double elapsed_s = fmin(fbw_now_s() - began_s, 2 * tick_s);
    for (size_t i = 0; i < crew->worker_count; i++)
        fbw_worker_tend(crew->workers[i], elapsed_s, &crew->patience);
}

static const struct fbw_order *first_order(const struct fbw_crew *crew)
{
    for (size_t i = 0; i < crew->worker_count; i++)
        if (crew->workers[i]->order_count > 0)
            return &crew->workers[i]->orders[0];
    return NULL;
}

bool fbw_crew_wait(struct fbw_crew *crew)
{
    double timeout_s = fbw_plan_timeout_s(crew->task->plan);
    double last_call_s = crew->deadline_s - fmin(wind_down_s, timeout_s / 5);
    for (const struct fbw_order *order; !crew->halted && (order = first_order(crew));) {
        crew->progress.doing = fbw_order_name(order);
        if (fbw_now_s() >= last_call_s) {
            halt(crew, fbw_format("the %g s allowed ran out at %s; raise --timeout", timeout_s,
                                  crew->progress.doing));
        } else {
            tick(crew);
            check_in(crew, false);
        }
    }
    return !crew->halted;
}

bool fbw_crew_end_phase(struct fbw_crew *crew)
{
    if (fbw_crew_wait(crew))
        check_in(crew, true);
    return !crew->halted;
}

static bool is_anyone_leaving(const struct fbw_crew *crew)
{
    for (size_t i = 0; i < crew->worker_count; i++)
        if (fbw_worker_is_leaving(crew->workers[i]))
            return true;
    return false;
}

void fbw_crew_settle(struct fbw_crew *crew)
{
    while (is_anyone_leaving(crew) && fbw_now_s() < crew->deadline_s - 2 * tick_s) {
        tick(crew);
        if (!report(crew, false) && !crew->halted)
            return;
    }
}

void fbw_crew_end(struct fbw_crew *crew)
{
    for (size_t i = 0; i < crew->worker_count; i++)
        if (fbw_worker_serves(crew->workers[i]))
            fbw_worker_kill(crew->workers[i]);
    crew->reported_s = 0; /* The last count is always reported. */
    fbw_crew_settle(crew);
    for (size_t i = 0; i < crew->worker_count; i++)
        fbw_worker_destroy(crew->workers[i]);
    for (size_t i = 0; i < FBW_GPUS_MAX; i++)
        fbw_place_clear(&crew->places[i]);
    free(crew->workers);
    free(crew->program);
}
