/* A fleet read from disk and judged. Threads can share a view; its policy must outlive it. */
#ifndef FBW_VIEW_H
#define FBW_VIEW_H

#include "coordinator/judge/judge.h"

struct fbw_index;
struct fbw_record_writer;

struct fbw_view {
    struct fbw_fleet fleet;
    struct fbw_report report;
    struct fbw_index *index;         /* Of the store as it was read; NULL for loose records. */
    const struct fbw_policy *policy; /* That with which it was read from that store. */
    bool shows_fleet;                /* Its records are folded over all runs. */
    struct fbw_strings limits;       /* What reading adds to the report's limits. */
    struct fbw_finding *cleared;     /* And to its network: see network_cleared.h. */
    size_t cleared_count;
};

/* The fleet: each GPU's newest facts and each test's newest usable result over all runs, those
 * still measuring included. Works on a store that cannot be written. An empty store is an empty
 * fleet; a damaged record is a finding. */
int fbw_view_fleet(const char *store, const struct fbw_policy *policy, time_t now,
                   struct fbw_view **view, struct fbw_error *err);

/* The same of some hosts, beside a few peers. Its cost does not grow with the fleet. */
int fbw_view_fleet_part(const char *store, const struct fbw_strings *hosts, bool simulated,
                        const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                        struct fbw_error *err);

/* One run, finished or not, with the store's other hosts as peers and its earlier runs as the past.
 * An expected host without a record is `unreached`. The ID may be `latest`. */
int fbw_view_run(const char *store, const char *id, const struct fbw_policy *policy, time_t now,
                 struct fbw_view **view, struct fbw_error *err);

/* The same for whoever measures it. `hosts` are its part of a sweep, or NULL for all. The view
 * takes the records that it needs from the flushed `writer`, which may be NULL. */
int fbw_view_own_run(const char *store, const char *id, const struct fbw_strings *hosts,
                     struct fbw_record_writer *writer, const struct fbw_policy *policy, time_t now,
                     struct fbw_view **view, struct fbw_error *err);

/* The same of records that are not stored, as if they were the newest run. They are copied. The
 * store may be NULL or unreadable. */
void fbw_view_records(const char *store, const struct fbw_fleet *records, bool with_peers,
                      const struct fbw_policy *policy, time_t now, struct fbw_view **view);

/* What a user names: a store, a run's folder, a folder of *.json records or record files, or
 * several of these together. Fails where not one record can be used, except for a single store or
 * run, whose expected hosts are then the answer. */
int fbw_view_paths(const struct fbw_strings *paths, const struct fbw_policy *policy, time_t now,
                   struct fbw_view **view, struct fbw_error *err);

/* The same, where a name that is no path may be `latest` or the ID of a run of the store. No names
 * at all stand for the store. */
int fbw_view_named(const char *store, const struct fbw_strings *names,
                   const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                   struct fbw_error *err);

enum fbw_side { FBW_BEFORE, FBW_AFTER };

/* Each host as its last measurement before the date left it; or what its records from the date on
 * showed, up to its first measurement. Fails if no host was measured on that side. */
int fbw_view_date(const char *store, time_t when, enum fbw_side side,
                  const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                  struct fbw_error *err);

/* Judges the view's fleet, for the first time or after a change. Not for a view that is shared. */
void fbw_view_judge(struct fbw_view *view, const struct fbw_policy *policy);

/* Leaves only these hosts in the report, with the others as their peers. One that the view lacks
 * is `unreached`. Not for a view that is shared. */
void fbw_view_narrow(struct fbw_view *view, const struct fbw_policy *policy,
                     const struct fbw_strings *hosts);

void fbw_view_destroy(struct fbw_view *view);

#endif
