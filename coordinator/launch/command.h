/* The command lines that start agents. No word of them passes through a shell. */
#ifndef FBW_LAUNCH_COMMAND_H
#define FBW_LAUNCH_COMMAND_H

#include "common/orders.h"
#include "common/plan.h"
#include "coordinator/launch/site.h"

/* What one launch is to start, and where. */
struct fbw_launch_spec {
    const struct fbw_site *site;
    const struct fbw_plan *plan;
    int patience_s; /* How long agents may take to start, and may then stay silent. */
    const struct fbw_host **hosts; /* In the site's order. */
    size_t host_count;
    bool apart; /* Start one host on its own, without MPI. */
    bool probe; /* Agents only answer, to show that the launcher works. */
    /* With orders, the network's program is started in place of the agents. */
    const struct fbw_orders *orders;
    const char *program;
};

struct fbw_command_line {
    const char *launcher; /* Its name, for messages. */
    struct fbw_strings argv;
    struct fbw_strings environment; /* Changes, as fbw_spawn takes them. */
    int hostfile_fd;                /* Keep it open while the command runs; or -1. */
};

int fbw_agents_command(const struct fbw_launch_spec *spec, struct fbw_command_line *command,
                       struct fbw_error *err);

/* For the agent that, from `host`, cancels the job if our own host dies. */
void fbw_watchdog_command(const struct fbw_site *site, const struct fbw_host *host, int patience_s,
                          struct fbw_command_line *command);

void fbw_command_line_clear(struct fbw_command_line *command);

#endif
