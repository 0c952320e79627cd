#include "coordinator/launch/launch.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/launch/slurm.h"
#include "coordinator/launch/ssh.h"

enum { COMPLAINT_BYTES = 240, ERRORS_READ_BYTES = 16 << 10 };
static const double leave_grace_s = 5;
static const double stop_grace_s = 2;

/* MPI_Init takes longer the more ranks there are, and far longer when they share one machine. */
static double start_allowance_s(const struct fbw_launch_spec *spec)
{
    double per_rank_s = spec->site->reach == FBW_REACH_LOCAL ? 0.25 : 0.01;
    return spec->patience_s + per_rank_s * (double)spec->host_count;
}

static int spawn(struct fbw_launch *launch, struct fbw_error *err)
{
    if (fbw_agents_command(&launch->spec, &launch->command, err) < 0)
        return -1;
    bool uses_ssh = launch->spec.site->reach == FBW_REACH_SSH;
    struct fbw_spawn spawn = {.argv = launch->command.argv.items,
                              .environment = launch->command.environment.items,
                              .no_terminal = uses_ssh,
                              .shares_output = uses_ssh,
                              .errors_fd = launch->errors_fd,
                              .orphan_signal = SIGTERM};
    return fbw_child_start(&launch->child, &spawn, err);
}

int fbw_launch_start(const struct fbw_launch_spec *spec, struct fbw_launch **launch,
                     struct fbw_error *err)
{
    *launch = fbw_alloc(1, sizeof **launch);
    **launch = (struct fbw_launch){
        .spec = *spec,
        .stages = fbw_alloc(spec->host_count, sizeof(enum fbw_stage)),
        .errors_fd = memfd_create("errors", MFD_CLOEXEC),
        .deadline_s = fbw_now_s() + start_allowance_s(spec),
        .limit_s = INFINITY,
    };
    (*launch)->spec.hosts = fbw_copy(spec->hosts, spec->host_count, sizeof(void *));
    if (spawn(*launch, err) == 0)
        return 0;
    fbw_launch_destroy(*launch);
    *launch = NULL;
    return -1;
}

void fbw_launch_stop(struct fbw_launch *launch, double grace_s)
{
    if (launch->stopping)
        return;
    fbw_child_signal(&launch->child, SIGTERM);
    fbw_child_signal(&launch->child, SIGCONT);
    if (launch->step) { /* srun heeds no signal while it is trying to reach a dead node. */
        char *argv[] = {"scancel", "--signal=KILL", launch->step, NULL};
        struct fbw_error ignored;
        fbw_slurm_start(argv, &launch->scancel, &ignored);
    }
    launch->stopping = true;
    launch->limit_s = launch->deadline_s = fbw_now_s() + grace_s;
}

static int compare_name_to_host(const void *name, const void *host)
{
    return fbw_compare_hosts(name, (*(const struct fbw_host *const *)host)->name);
}

/* Agents that are at work keep talking and those that have finished do not. So silence from the
 * whole launch means that every host still awaited is lost, however far rank 0 may lag behind. */
static void extend_deadline(struct fbw_launch *launch)
{
    double now_s = fbw_now_s();
    const struct fbw_launch_spec *spec = &launch->spec;
    bool all_done = launch->finished == spec->host_count || (spec->probe && launch->joined);
    if (launch->stopping)
        return;
    if (launch->joined && isinf(launch->limit_s))
        launch->limit_s = now_s + fbw_plan_timeout_s(spec->plan) + start_allowance_s(spec);
    if (all_done)
        launch->deadline_s = now_s + fmin(leave_grace_s, spec->patience_s);
    else
        launch->deadline_s = fmin(now_s + start_allowance_s(spec), launch->limit_s);
}

/* ssh makes the output that it shares with mpirun non-blocking, and mpirun drops whatever it cannot
 * write at once when it exits. Every ssh has done so by the time that an agent starts. */
static void keep_last_output(struct fbw_launch *launch)
{
    if (launch->child.their_fd >= 0 && (launch->started > 0 || fbw_child_wait(&launch->child, 0)))
        fbw_child_make_output_block(&launch->child);
}

/* Whether the message is about a measurement, and not only about the launch. */
static bool take_note(struct fbw_launch *launch, size_t place, const struct fbw_message *message)
{
    enum fbw_event event = message->event;
    const struct fbw_host *host = launch->spec.hosts[place];
    enum fbw_stage *stage = &launch->stages[place];
    bool is_last = event == FBW_EVENT_RECORD || event == FBW_EVENT_ERROR;
    launch->started += *stage == FBW_STAGE_UNHEARD;
    launch->finished += is_last;
    *stage = is_last ? FBW_STAGE_FINISHED : FBW_STAGE_STARTED;
    if (event == FBW_EVENT_STARTED && message->text && !launch->step && launch->spec.site->job)
        launch->step = fbw_format("%s.%s", launch->spec.site->job, message->text);
    if (event == FBW_EVENT_JOINED) {
        launch->joined = true;
        launch->root = host;
    }
    if (event == FBW_EVENT_SINGLETON) {
        launch->singletons = true;
        fbw_launch_stop(launch, stop_grace_s);
    }
    launch->relayed |= event >= FBW_EVENT_PROGRESS && host != launch->root;
    keep_last_output(launch);
    extend_deadline(launch);
    return event >= FBW_EVENT_PROGRESS;
}

struct decoding {
    const char **lines;
    struct fbw_message *messages;
};

static void decode(void *context, size_t at)
{
    const struct decoding *decoding = context;
    struct fbw_error ignored; /* Prologs and login scripts write here too. */
    fbw_message_parse(decoding->lines[at], &decoding->messages[at], &ignored);
}

/* While records stream in, it takes enough of them to keep all cores busy. */
static void read_batch(struct fbw_child *child)
{
    enum { STREAMING_BYTES = 4 << 10, BATCH_BYTES = 16 << 20 };
    static const double gap_s = 0.005, longest_s = 0.25;
    double end_s = fbw_now_s() + longest_s;
    size_t before = child->size - child->taken;
    fbw_child_read(child, 0);
    while (child->size - child->taken >= before + STREAMING_BYTES && before < BATCH_BYTES &&
           fbw_now_s() < end_s) {
        before = child->size - child->taken;
        fbw_child_read(child, fbw_now_s() + gap_s);
    }
}

static void drop_messages(struct fbw_launch *launch)
{
    while (launch->next_message < launch->message_count)
        fbw_message_clear(&launch->messages[launch->next_message++]);
    free(launch->messages);
    launch->messages = NULL;
    launch->message_count = launch->next_message = 0;
}

void fbw_launch_receive(struct fbw_launch *launch)
{
    struct decoding decoding = {0};
    if (launch->next_message < launch->message_count)
        return;
    drop_messages(launch);
    read_batch(&launch->child);
    for (const char *line; (line = fbw_child_line(&launch->child));)
        *FBW_APPEND(decoding.lines, launch->message_count) = line;
    launch->messages = decoding.messages =
        fbw_alloc(launch->message_count, sizeof *launch->messages);
    fbw_for_each(launch->message_count, decode, &decoding);
    free(decoding.lines);
}

const struct fbw_host *fbw_launch_next(struct fbw_launch *launch, struct fbw_message *message)
{
    const struct fbw_launch_spec *spec = &launch->spec;
    while (launch->next_message < launch->message_count) {
        *message = launch->messages[launch->next_message++];
        message->launch = launch->child.pid;
        const struct fbw_host **host = !message->host
                                           ? NULL
                                           : bsearch(message->host, spec->hosts, spec->host_count,
                                                     sizeof(void *), compare_name_to_host);
        if (host && launch->stages[host - spec->hosts] != FBW_STAGE_FINISHED &&
            take_note(launch, (size_t)(host - spec->hosts), message))
            return *host;
        fbw_message_clear(message);
    }
    return NULL;
}

void fbw_launch_postpone(struct fbw_launch *launch, double by_s)
{
    launch->deadline_s += by_s;
    launch->limit_s += by_s;
}

bool fbw_launch_is_over(struct fbw_launch *launch, double now_s)
{
    keep_last_output(launch);
    if (launch->child.output_fd < 0 && fbw_child_wait(&launch->child, 0) &&
        fbw_child_wait(&launch->scancel, 0))
        return true;
    if (now_s < launch->deadline_s)
        return false;
    if (launch->stopping)
        return true;
    if (poll(&(struct pollfd){.fd = launch->child.output_fd, .events = POLLIN}, 1, 0) > 0)
        return false; /* It is we who are late, as after a stall of the store. */
    launch->timed_out = true;
    fbw_launch_stop(launch, stop_grace_s);
    return false;
}

bool fbw_launch_shows_absentees(const struct fbw_launch *launch)
{
    return launch->timed_out && !launch->joined && launch->started > 0 &&
           launch->started < launch->spec.host_count;
}

/* Skips what Open MPI and Slurm say whatever the cause. */
static char *after_preamble(char *errors)
{
    static const char *const endings[] = {"the job has been aborted.", "support for cpu binding"};
    for (size_t i = 0; i < FBW_COUNT(endings); i++) {
        char *ending = strstr(errors, endings[i]);
        if (ending)
            errors = ending + strlen(endings[i]);
    }
    return errors;
}

struct errors {
    char text[ERRORS_READ_BYTES];
};

/* The start of the launcher's standard error. */
static struct errors read_errors(const struct fbw_launch *launch)
{
    struct errors errors = {""};
    if (pread(launch->errors_fd, errors.text, sizeof errors.text - 1, 0) < 0)
        errors.text[0] = '\0';
    return errors;
}

/* The same on one line, without Open MPI's rules of dashes. */
static char *complaint(const struct fbw_launch *launch)
{
    struct errors errors = read_errors(launch);
    fbw_blank_controls(errors.text);
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);

    char *rest;
    const char *gap = ": ";
    for (char *word = strtok_r(after_preamble(errors.text), " ", &rest);
         word && ftell(out) < COMPLAINT_BYTES; word = strtok_r(NULL, " ", &rest))
        if (!fbw_starts_with(word, "---")) {
            fprintf(out, "%s%s", gap, word);
            gap = " ";
        }
    return fbw_string_end(&stream);
}

char *fbw_launch_ssh_failure(const struct fbw_launch *launch)
{
    if (launch->spec.site->reach != FBW_REACH_SSH || launch->started > 0)
        return NULL;
    char *failure = fbw_ssh_failure(read_errors(launch).text);
    if (failure || !launch->timed_out)
        return failure;
    return fbw_format("ssh gave no answer in %d s, or mpirun's daemon could not call back",
                      launch->spec.patience_s);
}

char *fbw_launch_failure(const struct fbw_launch *launch)
{
    char *of_ssh = fbw_launch_ssh_failure(launch);
    if (of_ssh)
        return of_ssh;
    const char *launcher = launch->command.launcher;
    const char *who = launch->spec.orders ? FBW_NETWORK_PROGRAM : "the agent";
    if (launch->singletons)
        return fbw_format("%s gave each agent an MPI world of its own", launcher);
    if (launch->timed_out && launch->joined)
        return fbw_format("%s stopped answering for %d s", who, launch->spec.patience_s);
    if (launch->timed_out)
        return fbw_format("%s did not start in %d s", launch->started ? "MPI" : who,
                          launch->spec.patience_s);
    char *fate = fbw_child_fate(&launch->child);
    char *words = complaint(launch);
    char *failure = fbw_format("%s %s%s", launcher, fate, words);
    free(words);
    free(fate);
    return failure;
}

/* Slurm and systemd signal every process of a cgroup, so our child may end before our own signal
 * comes. An agent's alarm is set far past our deadlines, and rings only after we were paused. */
static bool was_told_to_end(const struct fbw_launch *launch)
{
    int cause = WIFSIGNALED(launch->child.status) ? WTERMSIG(launch->child.status) : 0;
    return !launch->stopping &&
           (cause == SIGTERM || cause == SIGINT || cause == SIGHUP || cause == SIGALRM);
}

/* An agent succeeds only once it has written its record, so the launcher has lost that. In the
 * network's tests, mpirun succeeds whatever its ranks do. */
static bool lost_a_record(const struct fbw_launch *launch)
{
    return !launch->spec.orders && launch->joined && !launch->stopping && launch->child.status == 0;
}

bool fbw_launch_was_our_fault(const struct fbw_launch *launch)
{
    /* In the words of Slurm, Open MPI, a shell that lacks its daemon, and the loader. */
    static const char *const signs[] = {"execve():", "could not access", "not found",
                                        "not in your allocation",
                                        "error while loading shared libraries"};
    char *words = complaint(launch);
    /* Slurm names nodes when it refuses a step because one has gone down. */
    bool is_ours = strstr(words, "Unable to create step") && !strcasestr(words, "node");
    for (size_t i = 0; i < FBW_COUNT(signs); i++)
        is_ours |= strstr(words, signs[i]) != NULL;
    free(words);
    is_ours |= fbw_ssh_failure_is_ours(read_errors(launch).text);
    return (is_ours && launch->started == 0) || was_told_to_end(launch) || lost_a_record(launch);
}

void fbw_launch_destroy(struct fbw_launch *launch)
{
    if (!launch)
        return;
    fbw_child_close(&launch->child);
    fbw_child_close(&launch->scancel);
    free(launch->step);
    fbw_command_line_clear(&launch->command);
    if (launch->errors_fd >= 0)
        close(launch->errors_fd);
    free(launch->spec.hosts);
    drop_messages(launch);
    free(launch->stages);
    free(launch);
}
