/* Child processes that are never waited for without a deadline, and never run through a shell. */
#ifndef FBW_PROCESS_H
#define FBW_PROCESS_H

#include <sys/types.h>

#include "common/text.h"

struct fbw_spawn {
    char *const *argv; /* argv[0] is looked up on PATH. */
    char *const
        *environment;    /* Changes to ours, ended by NULL: "NAME=value", or "NAME" to unset. */
    bool with_input;     /* Else the child reads /dev/null. */
    bool capture_errors; /* Standard error joins the output; else it is ours. */
    bool no_terminal;    /* It cannot open /dev/tty, so a prompt fails and does not hang. */
    bool shares_output;  /* With children of its own. See fbw_child_make_output_block. */
    int errors_fd;       /* If positive, standard error goes there instead. */
    int orphan_signal;   /* Sent to the child if we die; 0 means SIGKILL. */
};

/* The child leads a process group of its own, so a terminal's Ctrl-C reaches only us. */
struct fbw_child {
    pid_t pid;     /* 0 once it is reaped or abandoned. */
    int input_fd;  /* A socket, so that fbw_child_send raises no SIGPIPE; or -1. */
    int output_fd; /* Does not block; -1 after the end of the output. Poll this. */
    int their_fd;  /* With `shares_output`, the child's end of the output, for a while; or -1. */
    int status;    /* As waitpid gives it, once reaped. */
    char *pending; /* Output not yet handed out: `pending[taken]` up to `pending[size]`. */
    size_t taken, size;
};

enum { FBW_LINE_MAX = 16 << 20 };

int fbw_child_start(struct fbw_child *child, const struct fbw_spawn *spawn, struct fbw_error *err);

/* Undoes O_NONBLOCK on the child's end of the output, which any process that shares it may have
 * set. With `shares_output`, the output cannot end before this is called. */
void fbw_child_make_output_block(struct fbw_child *child);

/* Writes a line to the child without blocking. False if it is gone or not reading. */
bool fbw_child_send(struct fbw_child *child, const char *line);

/* Takes in what the child has written, waiting until the deadline for anything to come (0: do not
 * wait). False once the output has ended; lines already taken in can still be had. */
bool fbw_child_read(struct fbw_child *child, double deadline_s);

/* The next line taken in, without its newline, or NULL. It lasts until the next read. Text that
 * reaches FBW_LINE_MAX or the end of the output without a newline counts as a line. */
char *fbw_child_line(struct fbw_child *child);

/* Whether the child has ended by the deadline. What is left of its process group is killed. */
bool fbw_child_wait(struct fbw_child *child, double deadline_s);

void fbw_child_signal(const struct fbw_child *child, int signal);

/* "exited with status 3" or "was killed by signal 11 (Segmentation fault)", for a reaped child. */
char *fbw_child_fate(const struct fbw_child *child);

/* Whether a reaped child was told to stop, as all of a cancelled job are, or lacked a library. */
bool fbw_child_is_blameless(const struct fbw_child *child);

/* Kills the process group and releases everything. A child that cannot die, being stuck in a
 * driver, is abandoned. Accepts a zeroed or already closed child. */
void fbw_child_close(struct fbw_child *child);

/* Runs a command to its end and appends its lines of output. Fails unless it exits with 0 in time;
 * with `capture_errors` the error then quotes its last line. */
int fbw_run_command(const struct fbw_spawn *spawn, double timeout_s, struct fbw_strings *lines,
                    struct fbw_error *err);

#endif
