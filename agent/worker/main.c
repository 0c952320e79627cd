/* fleetbw-worker: carries out an agent's orders from standard input. See agent/protocol.h. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "agent/facts/ports.h"
#include "agent/worker/backend.h"
#include "common/memory.h"

struct service {
    const struct fbw_assignment *assignment;
    const struct fbw_backend *backend;
    void *state;
    FILE *channel;
};

/* An order of the peer worker, on a thread of its own. */
struct pair_thread {
    const struct service *service;
    struct fbw_order order;
    pthread_t thread;
    bool is_running;
};

/* Real ports need no GPU, and may be asked for beside simulated ones. */
static void list_real_ports(const struct fbw_assignment *assignment, struct fbw_reply *reply)
{
    reply->network = fbw_node_create(assignment->host);
    fbw_ports_read(&assignment->plan.ports, reply->network);
}

static void carry_out(const struct service *service, const struct fbw_order *order)
{
    struct fbw_reply reply = {.id = order->id};
    fbw_step *step = service->backend->steps[order->verb];
    if (order->verb == FBW_DO_LIST_PORTS && !fbw_plan_simulates_network(&service->assignment->plan))
        list_real_ports(service->assignment, &reply);
    else if (step)
        step(service->state, order, &reply);
    char *line = fbw_reply_encode(&reply);
    fprintf(service->channel, "%s\n", line);
    fflush(service->channel);
    free(line);
    fbw_reply_clear(&reply);
}

static void *run_pair(void *argument)
{
    const struct pair_thread *pair = argument;
    carry_out(pair->service, &pair->order);
    return NULL;
}

static void finish_pair(struct pair_thread *pair)
{
    if (pair->is_running)
        pthread_join(pair->thread, NULL);
    pair->is_running = false;
}

static void start_pair(struct pair_thread *pair, const struct service *service,
                       const struct fbw_order *order)
{
    finish_pair(pair);
    *pair = (struct pair_thread){.service = service, .order = *order};
    pair->is_running = pthread_create(&pair->thread, NULL, run_pair, pair) == 0;
    if (!pair->is_running)
        carry_out(service, order);
}

static int take_orders(const struct service *service, struct fbw_error *err)
{
    struct pair_thread pairs[FBW_GPUS_MAX] = {0}; /* By the pair's first GPU. */
    char *line = NULL;
    size_t room = 0;
    int status = 0;
    for (ssize_t size; status == 0 && (size = getline(&line, &room, stdin)) > 0;) {
        struct fbw_order order = {0};
        status = fbw_order_decode(line, (size_t)size, &order, err);
        if (status == 0 && (order.verb == FBW_DO_OPEN_PEER || order.verb == FBW_DO_PAIR))
            start_pair(&pairs[order.gpu], service, &order);
        else if (status == 0)
            carry_out(service, &order);
    }
    for (size_t i = 0; i < FBW_COUNT(pairs); i++)
        finish_pair(&pairs[i]);
    free(line);
    return status;
}

static int serve(const struct fbw_assignment *assignment, struct fbw_error *err)
{
    /* Libraries print on standard output, so the replies move to a descriptor of their own. */
    struct service service = {
        .assignment = assignment,
        .backend = assignment->plan.simulated_gpus ? &fbw_simulated_backend : &fbw_real_backend,
        .channel = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w"),
    };
    if (!service.channel)
        return fbw_fail(err, "it has no standard output");
    dup2(STDERR_FILENO, STDOUT_FILENO);

    service.state = service.backend->create(assignment, service.channel);
    int status = take_orders(&service, err);
    service.backend->destroy(service.state);
    fclose(service.channel);
    return status;
}

static int read_assignment(struct fbw_assignment *assignment, struct fbw_error *err)
{
    char *line = NULL;
    size_t room = 0;
    ssize_t size = getline(&line, &room, stdin);
    int status = fbw_assignment_decode(line, size > 0 ? (size_t)size : 0, assignment, err);
    free(line);
    return status;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1 || isatty(STDIN_FILENO)) {
        fputs("fleetbw-worker is started by fleetbw-agent; use `fleetbw check`\n", stderr);
        return EX_USAGE;
    }
    struct fbw_assignment assignment = {0};
    struct fbw_error err;
    int status = read_assignment(&assignment, &err) < 0 ? -1 : serve(&assignment, &err);
    if (status < 0)
        fprintf(stderr, "fleetbw-worker: standard input: %s\n", err.text);
    fbw_assignment_clear(&assignment);
    return status < 0 ? EX_DATAERR : 0;
}
