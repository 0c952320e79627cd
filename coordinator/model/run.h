/* One run's description, as run.json holds it. It owns its strings. */
#ifndef FBW_RUN_H
#define FBW_RUN_H

#include "common/json.h"
#include "common/tests.h"

#define FBW_RUN_SCHEMA "fleetbw.run/1"

enum fbw_run_state {
    FBW_RUN_MEASURING,
    FBW_RUN_COMPLETE,
    FBW_RUN_INCOMPLETE, /* Cut short, for the run's `reason`. */
    FBW_RUN_STATE_COUNT
};
extern const char *const fbw_run_state_names[FBW_RUN_STATE_COUNT];

/* What a run that is measuring is at. */
enum fbw_run_phase { FBW_RUN_NODES, FBW_RUN_RETEST, FBW_RUN_NETWORK, FBW_RUN_PHASE_COUNT };

struct fbw_run {
    char *id; /* Safe as a file name. IDs sort by start time. */
    enum fbw_run_state state;
    char *reason;
    enum fbw_suite suite;
    struct fbw_strings tests; /* The globs of --tests, which then stood in for the suite. */
    bool simulated;
    bool sweep;               /* One job a host, each adding its record until `alive_until`. */
    bool hook;                /* An epilog or a health check made it. */
    struct fbw_strings hosts; /* Those expected. */
    char *coordinator;        /* The host that gathers it. */
    char *job;                /* The Slurm job's ID. */
    char *partition;
    struct fbw_strings partition_hosts; /* All that could have been measured, if known. */
    time_t started_at, finished_at;
    time_t alive_until; /* The heartbeat: a run still measuring after this has died. */
    int hosts_done;     /* Progress at the last heartbeat. */
    json_t *burn_in;    /* Its passes, as docs/formats.md describes them; NULL for any other run. */
    enum fbw_run_phase phase;
    int percent_done; /* Of that phase's steps, over all hosts. */
};

/* Why a host that the run expected has no record, for the caller. */
char *fbw_run_why_unreached(const struct fbw_run *run);

json_t *fbw_run_to_json(const struct fbw_run *run);
int fbw_run_from_json(const json_t *object, struct fbw_run *run, struct fbw_error *err);
void fbw_run_clear(struct fbw_run *run);

#endif
