/* What each judged figure of a host was in its clean runs: the first few, and the recent ones.
 *
 * Whether a run was clean follows from that subject's own readings, and from no verdict: nothing
 * disturbed it or held it back, its data was right, and it was not under its level so far. */
#ifndef FBW_FOLD_LEVELS_H
#define FBW_FOLD_LEVELS_H

#include <stdint.h>

#include "coordinator/fold/attempt.h"
#include "coordinator/model/fleet.h"

/* The recent samples have room for the judged figure itself, and for the one before it. */
enum { FBW_EARLIEST_RUNS = 3, FBW_SAMPLES_MAX = FBW_EARLIEST_RUNS + FBW_RECENT_RUNS_MAX + 2 };

struct fbw_sample {
    uint32_t step; /* The caller's number for the attempt. */
    float figure;
};

/* One test of one subject, at one buffer size, revision, ECC mode and, if it matters, slot. It
 * holds no pointer, so that a cache can keep it as it is. */
struct fbw_series {
    uint64_t key;
    uint32_t subjects[2]; /* Hashes of the IDs on which its regression can be resolved. */
    float marked;         /* The figure when it last moved. */
    float newest;
    uint32_t test, sample_count;
    struct fbw_sample samples[FBW_SAMPLES_MAX];
};

struct fbw_levels {
    struct fbw_series *series; /* By key. */
    size_t count;
};

/* Returns a bit for each family in which a figure is new, or has moved by half of a finding's loss
 * since it last did. */
unsigned fbw_levels_add(struct fbw_levels *levels, const struct fbw_policy *policy,
                        const struct fbw_attempt *attempt, uint32_t step);

/* An operator who resolves a regression accepts the new level, so the subject starts afresh. */
void fbw_levels_resolve(struct fbw_levels *levels, const struct fbw_resolution *resolution);

/* Gives the member's past the levels before each of its figures, from the steps up to `last`.
 * `times` has each step's time. */
void fbw_levels_recall(const struct fbw_levels *levels, const time_t *times, uint32_t last,
                       struct fbw_member *member);

/* Whether the newest figure lies so far under a sample that a finding may come to rest on them. */
bool fbw_series_has_fallen(const struct fbw_series *series, const struct fbw_policy *policy);

#endif
