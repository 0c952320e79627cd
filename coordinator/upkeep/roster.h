/* Slurm's nodes, each with what a report knows of it, and the changes to them that we propose. */
#ifndef FBW_UPKEEP_ROSTER_H
#define FBW_UPKEEP_ROSTER_H

#include "coordinator/model/report.h"
#include "coordinator/upkeep/queue.h"

struct fbw_roster_node {
    const struct fbw_slurm_node *slurm;
    /* A store may know one node under its short name, its full name and its NodeHostname. */
    const struct fbw_node_report **records;
    size_t record_count;
};

/* A host of the report that is no one node of Slurm's. */
struct fbw_roster_stranger {
    const struct fbw_node_report *record;
    bool is_ambiguous; /* Its name fits several nodes, or another domain's host fits its node. */
};

/* It borrows from the report and from Slurm's nodes. */
struct fbw_roster {
    time_t now;
    struct fbw_roster_node *nodes; /* One for each of Slurm's, in that order. */
    size_t count;
    struct fbw_roster_stranger *strangers;
    size_t stranger_count;
};

struct fbw_roster fbw_roster_of(const struct fbw_report *report,
                                const struct fbw_slurm_nodes *nodes);
void fbw_roster_clear(struct fbw_roster *roster);

struct fbw_node_changes {
    struct fbw_strings commands; /* Each is one line that is safe to hand to a shell. */
    struct fbw_strings remarks;  /* One line each, on a node that gets no command. */
    struct fbw_strings refused;  /* Hosts that get none for want of sound evidence. */
};

/* Takes the text, which may quote a record or Slurm. */
void fbw_node_changes_remark(struct fbw_node_changes *changes, char *text);
void fbw_node_changes_clear(struct fbw_node_changes *changes);

#endif
