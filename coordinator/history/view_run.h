/* A run's members, whether or not it lies in a store. */
#ifndef FBW_VIEW_RUN_H
#define FBW_VIEW_RUN_H

#include "coordinator/history/files.h"

/* Adds the run's files, which are used up, and as `unreached` the expected hosts without one. */
void fbw_add_run_records(const struct fbw_run *run, struct fbw_record_files *files,
                         struct fbw_fleet *fleet);

#endif
