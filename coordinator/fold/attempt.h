/* An attempt is one visit to one node: a launch, a relaunch, a retest, a pass or a check. */
#ifndef FBW_FOLD_ATTEMPT_H
#define FBW_FOLD_ATTEMPT_H

#include "coordinator/judge/policy.h"

/* How an attempt joins those before it. Within a run, the worse of two facts stands. */
enum fbw_join {
    FBW_NEW_RUN,   /* What it measures again replaces what was measured before. */
    FBW_REPEAT,    /* A relaunch or a retest: the better of two rates stands. */
    FBW_NEXT_PASS, /* A burn-in after a pass with a fault: the worse of two rates stands. */
};

#define FBW_DOUBT_OF_MENDED_CAUSE "its rates were taken under a cause that has since been mended"

/* It borrows everything. */
struct fbw_attempt {
    const struct fbw_node *record; /* NULL if it cannot be read. */
    const char *damage;            /* Why not, or which duplicate of it was set aside. */
    time_t at;                     /* No date in the record counts as later. */
    enum fbw_join join;
    /* If it is set, the record is another host's, and only tells of the cards with these UUIDs. */
    const struct fbw_strings *cards;
};

/* Whether the GPU's load can vouch for it: it has figures, was not busy, and no memory rate is
 * impossible. */
bool fbw_gpu_is_usable(const struct fbw_policy *policy, const struct fbw_gpu *gpu);

/* A card that was cut off with its node, or that a broken driver kept out, did not itself fail. */
bool fbw_gpu_has_failed(const struct fbw_node *record, const struct fbw_gpu *gpu);

bool fbw_record_has_driver_error(const struct fbw_node *record);

/* Whether it holds a usable figure or a GPU's failure. A passive or busy record does not. */
bool fbw_record_has_load(const struct fbw_policy *policy, const struct fbw_node *record);

/* Whether every pair of the node's GPUs came through its copies. One in MIG mode has no pairs. */
bool fbw_record_has_all_pairs(const struct fbw_node *record);

/* Whether it moved data to or from another node. */
bool fbw_record_has_transfers(const struct fbw_node *record);

bool fbw_has_memory_figure(const struct fbw_results *results);

/* The figure by which a result is judged. That of a map is its slowest part. */
double fbw_judged_figure(const struct fbw_result *result);

/* Whether a live run took the figure, and no second reading. */
bool fbw_was_read_once(const struct fbw_node *record, const struct fbw_result *result);

/* When something in the attempt's record was measured: at its own date, if any, but no later. */
time_t fbw_date_in(const struct fbw_attempt *attempt, time_t own);

/* Moves the record's date to `at`, and with it the times that its node's clock gave to Xids. */
void fbw_correct_clock(struct fbw_node *record, time_t at);

/* Readies a record to be judged as it is: it is dated `at`, none of its figures is later, and those
 * that were read once are marked. */
void fbw_date_record(struct fbw_node *record, time_t at);

/* Calls `visit` on each set of results in the record. */
void fbw_each_results(struct fbw_node *record,
                      void (*visit)(const struct fbw_node *record, struct fbw_results *results));

/* Whether the test measures the card's slot, and not the card alone. */
bool fbw_test_is_of_slot(enum fbw_test test);

/* What the card and its path can carry, in GB/s; NAN if the path is hidden. */
double fbw_best_link_rate(const struct fbw_facts *facts);

struct fbw_conditions fbw_conditions_of(const struct fbw_policy *policy,
                                        const struct fbw_facts *facts);

/* The same, with what the GPU's figures and its neighbours show. */
struct fbw_conditions fbw_conditions_of_gpu(const struct fbw_policy *policy,
                                            const struct fbw_node *node, const struct fbw_gpu *gpu);

#endif
