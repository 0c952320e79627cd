/* One host's history, folded. Its steps are its own records, other hosts' records of cards that it
 * has held, and its resolutions.
 *
 * A step is superseded once the fold gives the same state without it. So the state at any step
 * comes from the few records that were not yet superseded then, however long the history is. */
#ifndef FBW_INDEX_TIMELINE_H
#define FBW_INDEX_TIMELINE_H

#include "coordinator/fold/fold.h"
#include "coordinator/fold/levels.h"
#include "coordinator/index/index.h"

#define FBW_NO_STEP SIZE_MAX

/* What a step did. The lower bits are the families in which a figure moved. */
enum {
    FBW_MOVED_FIGURES = 0xffff,
    FBW_CHANGED_STATE = 1 << 16, /* Of anything that stays the same on a healthy machine. */
    FBW_ANY_CHANGE = FBW_MOVED_FIGURES | FBW_CHANGED_STATE,
    FBW_HAD_LOAD = 1 << 17,
    FBW_HAD_TRANSFERS = 1 << 18,        /* It is a record of the host itself, with some. */
    FBW_LEFT_SUSPECT_TRAFFIC = 1 << 19, /* The state after it has some. */
    FBW_UNFINISHED = 1 << 20,           /* Its record was cut off, or is still growing. */
};

struct fbw_step_effect {
    uint32_t superseded_by; /* A later step; 0 while it counts. */
    uint32_t flags;
};

struct fbw_timeline {
    const struct fbw_index *index;
    const struct fbw_indexed_host *host;
    const struct fbw_policy *policy;
    struct fbw_step *steps;
    struct fbw_step_effect *effects; /* One a step. */
    size_t count;
    struct fbw_levels levels;
    bool is_stale; /* A record of a run that has ended is not as the index remembers it. */

    struct fbw_strings cards;      /* The UUIDs that it shares with other hosts. */
    struct fbw_record_file *files; /* One a step; most are not loaded. */
    struct fbw_fold *fold;         /* Of all steps, or NULL. */
};

/* Folds the steps that the store's cache lacks, and saves them there if it can. Takes the host's
 * `loaded` record. Threads may open different hosts at once; once none is loaded, the same too. */
void fbw_timeline_open(const struct fbw_index *index, struct fbw_indexed_host *host,
                       const struct fbw_policy *policy, struct fbw_timeline *timeline);
void fbw_timeline_close(struct fbw_timeline *timeline);

/* Whether the step is a record of the host itself. */
bool fbw_timeline_is_own(const struct fbw_timeline *timeline, size_t step);

/* The newest own record among the first `count` steps, or FBW_NO_STEP. */
size_t fbw_timeline_last_own(const struct fbw_timeline *timeline, size_t count);

/* The step's record, loaded until it is unloaded or the timeline is closed. */
struct fbw_record_file *fbw_timeline_file(struct fbw_timeline *timeline, size_t step);
void fbw_timeline_unload(struct fbw_timeline *timeline, size_t step);

/* Marks the steps that the state at `last` comes from. */
bool *fbw_timeline_sources(const struct fbw_timeline *timeline, size_t last);

/* A fold of the marked steps, for the caller. */
struct fbw_fold *fbw_timeline_fold(struct fbw_timeline *timeline, const bool *marked);

/* Fills an empty member with the state that the steps from `first` to `last` give, its levels and
 * its resolutions. None of those hides a finding yet. */
void fbw_timeline_state(struct fbw_timeline *timeline, size_t first, size_t last,
                        struct fbw_member *member);

/* The same, but with that step's record as it is in place of the folded one. */
void fbw_timeline_record(struct fbw_timeline *timeline, size_t last, struct fbw_member *member);

#endif
