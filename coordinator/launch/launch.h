/* One launch: a launcher, what its agents have said, and the deadlines that end it. */
#ifndef FBW_LAUNCH_H
#define FBW_LAUNCH_H

#include "common/message.h"
#include "common/process.h"
#include "coordinator/launch/command.h"

/* How far a host's agent has come. */
enum fbw_stage { FBW_STAGE_UNHEARD, FBW_STAGE_STARTED, FBW_STAGE_FINISHED };

struct fbw_launch {
    struct fbw_launch_spec spec; /* With a list of hosts of its own. */
    enum fbw_stage *stages;      /* One a host. */
    size_t started, finished;
    bool joined;     /* MPI connected all of them. */
    bool relayed;    /* Word has come from more than one host over MPI. */
    bool singletons; /* The launcher gave each a world of its own. */
    bool timed_out;

    struct fbw_command_line command;
    struct fbw_child child;       /* Poll its output. */
    struct fbw_message *messages; /* Decoded from it, and handed on up to `next_message`. */
    size_t message_count, next_message;
    int errors_fd;
    char *step; /* Slurm's JOB.STEP, once an agent has told it. */
    struct fbw_child scancel;
    const struct fbw_host *root;
    double deadline_s, limit_s;
    bool stopping;
};

int fbw_launch_start(const struct fbw_launch_spec *spec, struct fbw_launch **launch,
                     struct fbw_error *err);

/* Takes in what has come. Follow it with fbw_launch_next until that gives NULL. */
void fbw_launch_receive(struct fbw_launch *launch);

/* The sender of the next message about a measurement, which the caller clears; or NULL. */
const struct fbw_host *fbw_launch_next(struct fbw_launch *launch, struct fbw_message *message);

/* Enforces the deadlines. True once the launcher has ended or has had its chance to. */
bool fbw_launch_is_over(struct fbw_launch *launch, double now_s);

/* Moves the deadlines by a time in which the caller did not run. */
void fbw_launch_postpone(struct fbw_launch *launch, double by_s);

/* Asks the launcher to end its agents, and allows it `grace_s`. */
void fbw_launch_stop(struct fbw_launch *launch, double grace_s);

/* Whether the others merely waited in MPI_Init for hosts whose agent never started. */
bool fbw_launch_shows_absentees(const struct fbw_launch *launch);

/* How a launch that is over went wrong, with the launcher's own complaint. For the caller. */
char *fbw_launch_failure(const struct fbw_launch *launch);

/* The same if the cause is that ssh got to no shell on some host; else NULL. */
char *fbw_launch_ssh_failure(const struct fbw_launch *launch);

/* Whether it failed for a reason that says nothing of its nodes: the agent or one of its libraries
 * was absent, Slurm or sshd turned us away, the agent was told to end, or its record was lost on
 * the way. */
bool fbw_launch_was_our_fault(const struct fbw_launch *launch);

void fbw_launch_destroy(struct fbw_launch *launch);

#endif
