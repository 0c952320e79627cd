/* Dropping what the store no longer needs. Nothing outside the store is touched. */
#ifndef FBW_PRUNE_H
#define FBW_PRUNE_H

#include "coordinator/judge/policy.h"

struct fbw_pruning {
    /* Asked for. */
    time_t before;             /* Drop the runs that ended before this; 0 drops none. */
    struct fbw_strings retire; /* Remove every record of these hosts. */
    bool dry_run;
    /* Done, or to be done but for `dry_run`. */
    struct fbw_strings dropped;
    struct fbw_strings kept; /* Old, but the fleet view or a finding rests on them. */
    size_t run_count;        /* Before pruning. */
    size_t retired_records;
};

/* Returns 0; -1 if nothing was changed; or FBW_PRUNE_UNWRITABLE if something could not be removed.
 */
enum { FBW_PRUNE_UNWRITABLE = -2 };
int fbw_prune(const char *store, const struct fbw_policy *policy, time_t now,
              struct fbw_pruning *pruning, struct fbw_error *err);
void fbw_pruning_clear(struct fbw_pruning *pruning);

#endif
