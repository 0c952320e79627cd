/* Bringing the index up to date with the store's runs. */
#ifndef FBW_CATCH_UP_H
#define FBW_CATCH_UP_H

#include "coordinator/history/index.h"

/* A run that has ended is taken not to change, but these newest are watched all the same. */
enum { FBW_WATCHED_RUNS = 4 };

/* Takes in, oldest first, whatever the index lacks, but for the run `except`, which may be NULL.
 * Then saves it if that seems worth while and the store can be written. */
void fbw_catch_up(struct fbw_index *index, const char *except, time_t now);

/* Takes in these files of one run, judging their hosts as they then stood; the files are used up.
 * False if the index turned out to be stale. */
bool fbw_take_in(struct fbw_index *index, const struct fbw_run *run,
                 struct fbw_record_files *files);

/* A value that changes with the names and sizes of a run's records. */
unsigned long fbw_run_mark(const char *store, const char *id);

/* As fbw_store_read_run, but a run without a readable run.json is an incomplete one that expected
 * no host, as old as its folder. Returns whether it was readable. */
bool fbw_describe_run(const char *store, const char *id, time_t now, struct fbw_run *run);

/* Why a host that the run expected has no record, for the caller. */
char *fbw_why_unreached(const struct fbw_run *run);

#endif
