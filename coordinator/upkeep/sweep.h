/* Covers a busy partition as its nodes come free: one short job for each node that is due. */
#ifndef FBW_SWEEP_H
#define FBW_SWEEP_H

#include "coordinator/model/report.h"

struct fbw_sweep {
    const char *store; /* An absolute path. */
    const char *partition;
    double older_than_s;
    size_t max_pending; /* Sweep jobs in the partition's queue, earlier ones included. */
    double deadline_s;  /* A job that cannot end within this is dropped. */
    double job_s;       /* Each job's time limit. */
    enum fbw_suite suite;
    bool simulated;
    struct fbw_strings sbatch_options;
    struct fbw_strings command; /* A `fleetbw run`, to which --run-id is added. */
    time_t now;
};

struct fbw_sweep_choice {
    struct fbw_strings partition; /* Its nodes with GPUs. */
    /* Those that are due fall into these four. */
    struct fbw_strings chosen; /* The longest unmeasured first. */
    struct fbw_strings queued, unavailable, deferred;
    bool adds_hosts; /* The fleet view lacks a node of the partition. */
};

int fbw_sweep_choose(const struct fbw_sweep *sweep, const struct fbw_report *fleet,
                     struct fbw_sweep_choice *choice, struct fbw_error *err);

/* Begins one run for the chosen hosts, which is the caller's to clear. */
int fbw_sweep_begin(const struct fbw_sweep *sweep, const struct fbw_sweep_choice *choice,
                    struct fbw_run *run, struct fbw_error *err);

/* Submits a job for each of its hosts, and leaves in it only those that Slurm took. */
int fbw_sweep_submit(const struct fbw_sweep *sweep, struct fbw_run *run, struct fbw_error *err);

void fbw_sweep_choice_clear(struct fbw_sweep_choice *choice);

#endif
