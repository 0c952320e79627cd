#include "agent/worker.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agent/sysfs.h"
#include "common/clock.h"
#include "common/memory.h"

/* Freeing a card's memory takes a moment. What outlasts a kill is stuck in the driver. */
static const double exit_limit_s = 10;
static const double kill_limit_s = 1;

struct fbw_worker *fbw_worker_start(char *program, const struct fbw_assignment *assignment,
                                    fbw_reply_handler *handler, void *context)
{
    struct fbw_worker *worker = fbw_alloc(1, sizeof *worker);
    worker->handler = handler;
    worker->context = context;
    worker->oom_kills_before = fbw_count_oom_kills();

    char *uuids = fbw_strings_join(&assignment->uuids, ",");
    char *mask = assignment->uuids.count ? fbw_format("CUDA_VISIBLE_DEVICES=%s", uuids) : NULL;
    struct fbw_spawn spawn = {
        .argv = (char *[]){program, NULL},
        /* Otherwise hwloc enters the driver of every GPU. */
        .environment = (char *[]){"HWLOC_COMPONENTS=-opencl,-gl,-cuda,-nvml", mask, NULL},
        .with_input = true,
    };
    struct fbw_error err;
    if (fbw_child_start(&worker->child, &spawn, &err) < 0)
        worker->start_error = fbw_strdup(err.text);
    free(mask);
    free(uuids);

    char *line = fbw_assignment_encode(assignment);
    fbw_child_send(&worker->child, line);
    free(line);
    return worker;
}

bool fbw_worker_is_active(const struct fbw_worker *worker)
{
    return worker && !worker->stopped;
}

bool fbw_worker_is_exiting(const struct fbw_worker *worker)
{
    return worker->stopped && worker->child.pid > 0;
}

void fbw_worker_order(struct fbw_worker *worker, struct fbw_order order)
{
    if (!fbw_worker_is_active(worker))
        return;
    order.id = ++worker->last_id;
    *FBW_APPEND(worker->orders, worker->order_count) = order;
    worker->unsent++;
}

/* One write for all: a socket's buffer holds few small ones. A failure shows as silence. */
void fbw_worker_send(struct fbw_worker *worker)
{
    if (worker->unsent == 0)
        return;
    struct fbw_strings lines = {0};
    for (; worker->unsent > 0; worker->unsent--)
        fbw_strings_take(&lines,
                         fbw_order_encode(&worker->orders[worker->order_count - worker->unsent]));
    char *text = fbw_strings_join(&lines, "\n");
    fbw_child_send(&worker->child, text);
    free(text);
    fbw_strings_clear(&lines);
}

void fbw_worker_kill(struct fbw_worker *worker)
{
    fbw_child_signal(&worker->child, SIGKILL);
    worker->stopped = worker->killed = true;
    worker->order_count = worker->unsent = 0;
    worker->silent_s = 0;
}

void fbw_worker_stop(struct fbw_worker *worker)
{
    if (!fbw_worker_is_active(worker))
        return;
    if (worker->order_count > 0)
        fbw_worker_kill(worker);
    else
        shutdown(worker->child.input_fd, SHUT_WR);
    worker->stopped = true;
}

static void deliver(struct fbw_worker *worker, const struct fbw_order *order,
                    struct fbw_reply *reply)
{
    const char *reason = reply->gpu.reason ? reply->gpu.reason : "no reason was given";
    if (reply->gpu.status != FBW_STATUS_OK && !fbw_starts_with(reason, fbw_order_name(order)))
        fbw_reply_fail(reply, reply->gpu.status, "%s: %s", fbw_order_name(order), reason);
    worker->handler(worker->context, worker, order, reply);
}

/* Kills the worker and fails each of its orders. Takes `reason`. */
static void fail_orders(struct fbw_worker *worker, enum fbw_status status, char *reason)
{
    size_t count = worker->order_count;
    fbw_worker_kill(worker);
    for (size_t i = 0; i < count; i++) {
        struct fbw_reply reply = {0};
        fbw_reply_fail(&reply, status, "%s", reason);
        deliver(worker, &worker->orders[i], &reply);
        fbw_reply_clear(&reply);
    }
    free(reason);
}

static int take_order(struct fbw_worker *worker, int id, struct fbw_order *order,
                      struct fbw_error *err)
{
    for (size_t i = 0; i < worker->order_count - worker->unsent; i++) {
        if (worker->orders[i].id == id) {
            *order = worker->orders[i];
            worker->order_count--;
            memmove(&worker->orders[i], &worker->orders[i + 1],
                    (worker->order_count - i) * sizeof *order);
            return 0;
        }
    }
    return fbw_fail(err, "it answers no order");
}

static void take_line(struct fbw_worker *worker, const char *line)
{
    struct fbw_reply reply = {0};
    struct fbw_order order;
    struct fbw_error err;
    worker->silent_s = 0;
    if (fbw_reply_decode(line, strlen(line), &reply, &err) < 0 ||
        take_order(worker, reply.id, &order, &err) < 0)
        fail_orders(worker, FBW_STATUS_FAILED,
                    fbw_format("the worker wrote garbage (%s)", err.text));
    else
        deliver(worker, &order, &reply);
    fbw_reply_clear(&reply);
}

static bool ran_out_of_memory(const struct fbw_worker *worker)
{
    return WIFSIGNALED(worker->child.status) && WTERMSIG(worker->child.status) == SIGKILL &&
           fbw_count_oom_kills() > worker->oom_kills_before;
}

static void reap(struct fbw_worker *worker)
{
    if (ran_out_of_memory(worker)) {
        fail_orders(
            worker, FBW_STATUS_SKIPPED,
            fbw_strdup("the worker was killed for lack of host memory; give the job 2 GiB a "
                       "GPU, or all with --mem=0"));
        return;
    }
    char *fate = fbw_child_fate(&worker->child);
    fail_orders(worker,
                fbw_child_is_blameless(&worker->child) ? FBW_STATUS_SKIPPED : FBW_STATUS_FAILED,
                fbw_format("the worker %s", fate));
    free(fate);
}

static double limit_s(const struct fbw_order *order, const struct fbw_step_limits *limits)
{
    if (order->limit_s > 0 && order->limit_s < limits->start_s)
        return order->limit_s;
    if (order->verb == FBW_DO_LIST || order->verb == FBW_DO_ASK_CUDA)
        return limits->driver_s;
    if (order->verb == FBW_DO_STEP_POWER || fbw_tests[order->test].uses_cublas)
        return limits->driver_s + order->duration_s;
    bool is_test = order->verb == FBW_DO_RUN || order->verb == FBW_DO_RUN_NODE ||
                   order->verb == FBW_DO_PAIR || order->duration_s > 0;
    return is_test ? limits->test_s + order->duration_s : limits->start_s;
}

static void poll_orders(struct fbw_worker *worker, const struct fbw_step_limits *limits)
{
    bool is_open = fbw_child_read(&worker->child, 0);
    for (const char *line; worker->order_count > 0 && (line = fbw_child_line(&worker->child));)
        take_line(worker, line);
    if (worker->order_count == 0)
        return;

    double allowed_s = limit_s(&worker->orders[0], limits);
    if (worker->start_error)
        fail_orders(worker, FBW_STATUS_SKIPPED, fbw_strdup(worker->start_error));
    else if (!is_open && fbw_child_wait(&worker->child, 0))
        reap(worker);
    else if (worker->silent_s > allowed_s)
        fail_orders(worker, FBW_STATUS_TIMEOUT, fbw_format("no answer in %.3g s", allowed_s));
}

static void poll_exit(struct fbw_worker *worker)
{
    fbw_child_read(&worker->child, 0);
    while (fbw_child_line(&worker->child))
        continue;
    if (fbw_child_wait(&worker->child, 0))
        return;
    if (!worker->killed && worker->silent_s > exit_limit_s)
        fbw_worker_kill(worker);
    else if (worker->killed && worker->silent_s > kill_limit_s)
        worker->child.pid = 0;
}

void fbw_worker_poll(struct fbw_worker *worker, double elapsed_s,
                     const struct fbw_step_limits *limits)
{
    if (worker->order_count > 0) {
        if (fbw_now_s() >= worker->orders[0].start_s)
            worker->silent_s += elapsed_s;
        poll_orders(worker, limits);
    } else if (fbw_worker_is_exiting(worker)) {
        worker->silent_s += elapsed_s;
        poll_exit(worker);
    }
}

void fbw_worker_destroy(struct fbw_worker *worker)
{
    if (!worker)
        return;
    fbw_child_signal(&worker->child, SIGKILL);
    worker->child.pid = 0;
    fbw_child_close(&worker->child);
    free(worker->orders);
    free(worker->start_error);
    free(worker);
}
