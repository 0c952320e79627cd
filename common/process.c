#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"

enum { READ_BYTES = 64 << 10 };
static const double abandon_after_s = 0.2;
static const struct fbw_child no_child = {.input_fd = -1, .output_fd = -1, .their_fd = -1};

/* The two ends of the child's standard input and output, and of the pipe that reports exec. */
enum { OURS, THEIRS };
struct channels {
    int input[2], output[2], exec_error[2];
};

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void close_side(struct channels *channels, int side)
{
    close_fd(&channels->input[side]);
    close_fd(&channels->output[side]);
    close_fd(&channels->exec_error[side]);
}

static bool is_changed(const char *variable, char *const *changes)
{
    size_t length = strcspn(variable, "=");
    for (; changes && *changes; changes++)
        if (strcspn(*changes, "=") == length && strncmp(*changes, variable, length) == 0)
            return true;
    return false;
}

static struct fbw_strings changed_environment(char *const *changes)
{
    struct fbw_strings variables = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (!is_changed(*variable, changes))
            fbw_strings_add(&variables, *variable);
    for (; changes && *changes; changes++)
        if (strchr(*changes, '=') && !is_changed(*changes, changes + 1))
            fbw_strings_add(&variables, *changes);
    return variables;
}

/* Runs between fork and exec, where only async-signal-safe calls are allowed. */
static _Noreturn void become(const struct fbw_spawn *spawn, const struct channels *channels,
                             char *const *environment, pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    if (spawn->no_terminal)
        setsid();
    else
        setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN); /* The new group is in a terminal's background. */
    prctl(PR_SET_PDEATHSIG, spawn->orphan_signal ? spawn->orphan_signal : SIGKILL);
    int errors_fd = spawn->capture_errors ? STDOUT_FILENO : spawn->errors_fd;
    if (getppid() == parent && dup2(channels->input[THEIRS], STDIN_FILENO) >= 0 &&
        dup2(channels->output[THEIRS], STDOUT_FILENO) >= 0 &&
        (errors_fd <= 0 || dup2(errors_fd, STDERR_FILENO) >= 0))
        execvpe(spawn->argv[0], spawn->argv, environment);
    int cause = errno;
    _exit(write(channels->exec_error[THEIRS], &cause, sizeof cause) < 0 ? 126 : 127);
}

static int open_channels(struct channels *channels, bool with_input)
{
    *channels = (struct channels){{-1, -1}, {-1, -1}, {-1, -1}};
    if (with_input)
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channels->input);
    else
        channels->input[THEIRS] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (channels->input[THEIRS] < 0 || pipe2(channels->output, O_CLOEXEC) < 0 ||
        pipe2(channels->exec_error, O_CLOEXEC) < 0)
        return -1;
    return fcntl(channels->output[OURS], F_SETFL, O_NONBLOCK);
}

int fbw_child_start(struct fbw_child *child, const struct fbw_spawn *spawn, struct fbw_error *err)
{
    struct channels channels;
    struct fbw_strings environment = changed_environment(spawn->environment);
    pid_t parent = getpid();
    pid_t pid = open_channels(&channels, spawn->with_input) < 0 ? -1 : fork();
    if (pid == 0)
        become(spawn, &channels, environment.items, parent);
    int cause = pid < 0 ? errno : 0;
    fbw_strings_clear(&environment);
    int their_fd = spawn->shares_output ? fcntl(channels.output[THEIRS], F_DUPFD_CLOEXEC, 0) : -1;
    close_side(&channels, THEIRS);

    if (pid > 0 && TEMP_FAILURE_RETRY(read(channels.exec_error[OURS], &cause, sizeof cause)) > 0)
        waitpid(pid, NULL, 0);
    if (cause) {
        close_side(&channels, OURS);
        close_fd(&their_fd);
        *child = no_child;
        return fbw_fail(err, "cannot run %s: %s", spawn->argv[0], strerror(cause));
    }
    close_fd(&channels.exec_error[OURS]);
    *child = (struct fbw_child){.pid = pid,
                                .input_fd = channels.input[OURS],
                                .output_fd = channels.output[OURS],
                                .their_fd = their_fd,
                                .pending = fbw_alloc(1, 1)};
    return 0;
}

void fbw_child_make_output_block(struct fbw_child *child)
{
    if (child->their_fd >= 0)
        fcntl(child->their_fd, F_SETFL, 0);
    close_fd(&child->their_fd);
}

bool fbw_child_send(struct fbw_child *child, const char *line)
{
    char *text = fbw_format("%s\n", line);
    size_t size = strlen(text);
    bool sent = send(child->input_fd, text, size, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size;
    free(text);
    return sent;
}

bool fbw_child_read(struct fbw_child *child, double deadline_s)
{
    if (child->output_fd < 0)
        return false;
    struct pollfd output = {.fd = child->output_fd, .events = POLLIN};
    if (poll(&output, 1, fbw_ms_until(deadline_s)) <= 0)
        return true;

    child->size -= child->taken;
    memmove(child->pending, child->pending + child->taken, child->size);
    child->taken = 0;
    child->pending = fbw_allocated(realloc(child->pending, child->size + READ_BYTES + 1));
    ssize_t got = read(child->output_fd, child->pending + child->size, READ_BYTES);
    if (got > 0)
        child->size += (size_t)got;
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        close_fd(&child->output_fd);
    return child->output_fd >= 0;
}

char *fbw_child_line(struct fbw_child *child)
{
    size_t left = child->size - child->taken;
    if (left == 0)
        return NULL;
    char *line = child->pending + child->taken;
    char *newline = memchr(line, '\n', left);
    if (!newline && child->output_fd >= 0 && left < FBW_LINE_MAX)
        return NULL;
    size_t length = newline ? (size_t)(newline - line) : left;
    line[length] = '\0';
    child->taken += newline ? length + 1 : length;
    return line;
}

bool fbw_child_wait(struct fbw_child *child, double deadline_s)
{
    while (child->pid > 0) {
        /* Until the leader is reaped its number cannot be reused, so the group is safe to kill. */
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0) {
            child->pid = 0;
        } else if (ended.si_pid) {
            fbw_child_signal(child, SIGKILL);
            waitpid(child->pid, &child->status, 0);
            child->pid = 0;
        } else if (fbw_now_s() >= deadline_s) {
            return false;
        } else {
            fbw_sleep_s(0.002);
        }
    }
    return true;
}

void fbw_child_signal(const struct fbw_child *child, int signal)
{
    if (child->pid > 0)
        kill(-child->pid, signal);
}

char *fbw_child_fate(const struct fbw_child *child)
{
    if (WIFSIGNALED(child->status))
        return fbw_format("was killed by signal %d (%s)", WTERMSIG(child->status),
                          strsignal(WTERMSIG(child->status)));
    return fbw_format("exited with status %d", WEXITSTATUS(child->status));
}

bool fbw_child_is_blameless(const struct fbw_child *child)
{
    enum { LOADER_FAILED = 127 };
    if (WIFEXITED(child->status))
        return WEXITSTATUS(child->status) == LOADER_FAILED;
    int cause = WTERMSIG(child->status);
    return cause == SIGTERM || cause == SIGINT || cause == SIGHUP;
}

void fbw_child_close(struct fbw_child *child)
{
    if (!child->pending)
        return;
    fbw_child_signal(child, SIGKILL);
    fbw_child_wait(child, fbw_now_s() + abandon_after_s);
    close_fd(&child->input_fd);
    close_fd(&child->output_fd);
    close_fd(&child->their_fd);
    free(child->pending);
    int status = child->status;
    *child = no_child;
    child->status = status;
}

int fbw_run_command(const struct fbw_spawn *spawn, double timeout_s, struct fbw_strings *lines,
                    struct fbw_error *err)
{
    struct fbw_child child;
    if (fbw_child_start(&child, spawn, err) < 0)
        return -1;
    double deadline_s = fbw_now_s() + timeout_s;
    size_t lines_before = lines->count;
    for (bool more = true; more && fbw_now_s() < deadline_s;) {
        more = fbw_child_read(&child, deadline_s);
        for (const char *line; (line = fbw_child_line(&child));)
            fbw_strings_add(lines, line);
    }

    int status = 0;
    if (!fbw_child_wait(&child, deadline_s)) {
        status = fbw_fail(err, "%s did not finish in %g s", spawn->argv[0], timeout_s);
    } else if (child.status != 0) {
        char *fate = fbw_child_fate(&child);
        bool quoted = spawn->capture_errors && lines->count > lines_before;
        status = fbw_fail(err, "%s %s%s%s", spawn->argv[0], fate, quoted ? ": " : "",
                          quoted ? lines->items[lines->count - 1] : "");
        free(fate);
    }
    fbw_child_close(&child);
    return status;
}
