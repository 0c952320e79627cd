/* What `drain` and `resume` share: they set the fleet beside Slurm's nodes, and print commands. */
#ifndef FBW_NODE_CHANGES_H
#define FBW_NODE_CHANGES_H

#include "cli/command.h"
#include "coordinator/upkeep/drain.h"

extern const struct fbw_option fbw_option_max_age;

/* Returns 0 or an exit status. The changes are printed either way. */
typedef int fbw_node_planner(const struct fbw_roster *roster, const struct fbw_drain_limits *limits,
                             struct fbw_node_changes *changes, struct fbw_error *err);

/* Sets `limits->max_age_s` from the option, and returns the exit status. */
int fbw_print_node_changes(const struct fbw_args *args, fbw_node_planner *plan,
                           struct fbw_drain_limits *limits, struct fbw_error *err);

/* 0, or the status of an error that reads "not DOING HOSTS: REMEDY". */
int fbw_tell_refusal(const struct fbw_node_changes *changes, const char *doing, const char *remedy,
                     struct fbw_error *err);

#endif
