/* The store's runs and records: plain files, written by atomic rename, never locked.
 *
 *     STORE/runs/ID/run.json, report.json, report.html
 *     STORE/runs/ID/nodes/HOST.json
 *     STORE/latest -> runs/ID
 *
 * Run IDs and host names that could lead out of the store are refused here. */
#ifndef FBW_STORE_H
#define FBW_STORE_H

#include "common/record.h"
#include "coordinator/model/run.h"

/* STORE/runs/ID/NAME, for the caller. The ID must be one that this module gave or accepted. */
char *fbw_store_run_path(const char *store, const char *id, const char *name);

/* Makes a folder inside a store that exists, with any missing parents. `path` starts with `store`.
 * Each gets the store's mode, and from root its owner too, so that a hook locks no user out. */
int fbw_store_make_folder(const char *store, const char *path, struct fbw_error *err);

/* How far the clock of the folder's file server is ahead of ours; 0 if they agree within a minute.
 * A check runs on the node itself, so it dates its run by the clock that all writers share. */
time_t fbw_store_clock_offset_s(const char *folder);

/* A new ID for the caller. IDs sort by time. */
char *fbw_store_new_id(time_t clock_offset_s);

/* Creates the store if need be, gives the run a new ID and writes its run.json. */
int fbw_store_begin_run(const char *store, struct fbw_run *run, struct fbw_error *err);
int fbw_store_write_run(const char *store, const struct fbw_run *run, struct fbw_error *err);

/* A run whose heartbeat had stopped by `now` reads as incomplete, naming its coordinator. A
 * sweep has no heartbeat: it is complete when each host is done, and incomplete after its deadline.
 */
int fbw_store_read_run(const char *store, const char *id, time_t now, struct fbw_run *run,
                       struct fbw_error *err);

/* The same, but a run without a readable run.json is an incomplete one that expected no host, as
 * old as its folder. Returns whether it was readable. */
bool fbw_store_describe_run(const char *store, const char *id, time_t now, struct fbw_run *run);

/* Appends the IDs, oldest first. A store without runs has none. */
int fbw_store_list_runs(const char *store, struct fbw_strings *ids, struct fbw_error *err);

/* Writes or replaces a host's record. */
int fbw_store_write_node(const char *store, const char *id, const struct fbw_node *node,
                         struct fbw_error *err);

/* Says that a sweep's job has stored its last record of the host: STORE/runs/ID/done/HOST. */
int fbw_store_mark_done(const char *store, const char *id, const char *host, struct fbw_error *err);

int fbw_store_set_latest(const char *store, const char *id, struct fbw_error *err);

#endif
