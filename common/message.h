/* What the coordinator and its agents say to each other. Orders go out once, as arguments:
 *
 *     fleetbw-agent measure RANKS PATIENCE PLAN [HOSTS]...
 *     fleetbw-agent answer  RANKS PATIENCE PLAN [HOSTS]...     a roll call: start, join, leave
 *     fleetbw-agent watch   PATIENCE HOST                      see agent/watchdog.h
 *
 * RANKS is the size of the MPI world, or 0 to work alone without MPI. An agent's name is the one at
 * its rank among the sorted HOSTS, or without them Slurm's. Messages come back as lines of JSON on
 * the launcher's standard output: the first three kinds directly, the rest by way of rank 0.
 *
 * PLAN is the plan's JSON, with the GPUs that each host should see: in "gpus_expected":
 * [[4, "n[7-8]"], [8]] two hosts have four and the rest have eight. A count of 0 is unknown. */
#ifndef FBW_MESSAGE_H
#define FBW_MESSAGE_H

#include "common/record.h"

/* The one line that the watchdog says, once it runs. */
#define FBW_WATCHING "watching"

enum fbw_event {
    FBW_EVENT_STARTED,   /* Before MPI_Init, which shows who is missing when that hangs. */
    FBW_EVENT_JOINED,    /* From rank 0: the world is whole. */
    FBW_EVENT_SINGLETON, /* The launcher did not connect the ranks. */
    FBW_EVENT_PROGRESS,  /* Also the agent's sign of life. */
    FBW_EVENT_PARTIAL,   /* The record so far. */
    FBW_EVENT_RECORD,    /* An agent's last word is this or the next. */
    FBW_EVENT_ERROR,     /* Our own installation is at fault, not the node. */
    FBW_EVENT_COUNT
};

struct fbw_message {
    enum fbw_event event;
    char *host;
    int done, total; /* Results. */
    char *text;      /* At the start its Slurm step; then what is under way, or the error. */
    struct fbw_node *record;
    long launch; /* Set on arrival, and never 0: it tells one attempt on a host from the next. */
};

/* One line without its newline, for the caller. */
char *fbw_message_format(const struct fbw_message *message);

/* Fails on any other line that a launcher lets through. The message owns what it points to. */
int fbw_message_parse(const char *line, struct fbw_message *message, struct fbw_error *err);
void fbw_message_clear(struct fbw_message *message);

#endif
