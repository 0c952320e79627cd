/* A thread that keeps snapshots of a store fresh, so that no request waits for a refresh. */
#ifndef FBW_WATCH_H
#define FBW_WATCH_H

#include "web/snapshot.h"

struct fbw_watch;

/* What it points to must outlive the watch. */
struct fbw_watch_setup {
    const char *store; /* Need not exist yet. */
    const struct fbw_policy *policy;
    const char *policy_path; /* The policy's file, if changes to it are to be followed. */
    void (*on_policy)(const char *path, const char *refusal); /* NULL once a new one is taken. */
};

int fbw_watch_start(const struct fbw_watch_setup *setup, struct fbw_watch **watch,
                    struct fbw_error *err);

struct fbw_server_status fbw_watch_status(struct fbw_watch *watch);

/* Returns once every snapshot shows what the store holds now, or else at the deadline. */
void fbw_watch_refresh(struct fbw_watch *watch, double deadline_s);

/* A reference to the snapshot without a view, which is replaced as soon as the store changes. */
struct fbw_snapshot *fbw_watch_files(struct fbw_watch *watch);

/* A reference to the newest snapshot of a run, or for NULL of the fleet. Only the first must be
 * waited for: NULL if it has not come by the deadline, or the watch was halted. */
struct fbw_snapshot *fbw_watch_view(struct fbw_watch *watch, const char *run, double deadline_s);

/* Halting ends every wait, present and future. Destroy it once no other thread uses it. */
void fbw_watch_halt(struct fbw_watch *watch);
void fbw_watch_destroy(struct fbw_watch *watch);

#endif
