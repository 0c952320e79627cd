/* Where a run in progress keeps what it learns: in the store, or for one host in memory. */
#ifndef FBW_LEDGER_H
#define FBW_LEDGER_H

#include "common/plan.h"
#include "coordinator/launch/site.h"
#include "coordinator/store/writer.h"
#include "coordinator/view/view.h"

/* The caller sets the first three members and zeroes the rest, then begins or joins a run. */
struct fbw_ledger {
    const char *store; /* NULL keeps it in memory. */
    const char *past;  /* In memory: a store that gives the host's past, and is not written. */
    int silence_s;     /* After this long without a heartbeat, readers take the run for dead. */
    struct fbw_run run;
    struct fbw_strings own_hosts; /* A guest's. */
    bool is_guest;                /* It adds records to a run whose run.json another keeps. */
    bool has_failed;              /* The store could not be written or read. */
    struct fbw_node *held;        /* In memory. */
    struct fbw_record_writer writer;
    struct fbw_fleet pass; /* The records of a burn-in's pass, until it ends; */
    json_t *pass_places;   /* and each host's place among them. NULL outside a pass. */
    double written_s;
    time_t clock_offset_s; /* Added to our clock for every date: see fbw_store_clock_offset_s. */
};

int fbw_ledger_begin(struct fbw_ledger *ledger, const struct fbw_site *site,
                     const struct fbw_plan *plan, struct fbw_error *err);

/* Joins a sweep that expects the site's hosts. */
int fbw_ledger_join(struct fbw_ledger *ledger, const char *id, const struct fbw_site *site,
                    const struct fbw_plan *plan, struct fbw_error *err);

int fbw_ledger_write_run(struct fbw_ledger *ledger, struct fbw_error *err);

/* Between these two, records are saved, loaded and judged apart from the run's, in memory. The
 * second gives them to the caller. */
void fbw_ledger_begin_pass(struct fbw_ledger *ledger);
struct fbw_fleet fbw_ledger_end_pass(struct fbw_ledger *ledger);

/* The ledger's own record of the host in that pass, or NULL. */
struct fbw_node *fbw_ledger_pass_record(const struct fbw_ledger *ledger, const char *host);

/* Call it often; it writes only when that is due. */
int fbw_ledger_beat(struct fbw_ledger *ledger, size_t hosts_done, enum fbw_run_phase phase,
                    double share_done, struct fbw_error *err);

/* A saved record reaches the store by the next beat, judgement, end or flush. */
int fbw_ledger_flush(struct fbw_ledger *ledger, struct fbw_error *err);
int fbw_ledger_save(struct fbw_ledger *ledger, const struct fbw_node *record,
                    struct fbw_error *err);
int fbw_ledger_load(struct fbw_ledger *ledger, const char *host, struct fbw_node **record,
                    struct fbw_error *err);

/* A guest's view holds its own hosts alone. */
int fbw_ledger_judge(struct fbw_ledger *ledger, const struct fbw_policy *policy,
                     struct fbw_view **view, struct fbw_error *err);

/* With a reason the run is incomplete. */
int fbw_ledger_end(struct fbw_ledger *ledger, size_t hosts_done, const char *reason,
                   struct fbw_error *err);

/* Shows the run's end in a view that already holds its last records, without reading them again. */
void fbw_ledger_update_view(const struct fbw_ledger *ledger, const struct fbw_policy *policy,
                            struct fbw_view *view);
void fbw_ledger_clear(struct fbw_ledger *ledger);

#endif
