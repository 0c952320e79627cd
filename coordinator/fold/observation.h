/* Folds what one attempt observed of one subject, of any kind, into that subject's state. How each
 * fact behaves is a column of facts.def. */
#ifndef FBW_FOLD_OBSERVATION_H
#define FBW_FOLD_OBSERVATION_H

#include "coordinator/fold/attempt.h"

struct fbw_observation {
    const struct fbw_policy *policy;
    const struct fbw_attempt *attempt;
    bool usable;     /* The subject was loaded, and nothing else used it meanwhile. */
    unsigned phases; /* Bits of enum fbw_phase: those that loaded it. */
    /* The phases whose rates may be too high, if nothing else used the subject. Whether or not it
     * is usable, such a load can show a fault, but those rates end none. */
    unsigned inflated;
    enum fbw_suite load; /* How long that load was. */
    struct fbw_conditions conditions;
};

/* What a state must remember about where its values came from. */
struct fbw_provenance {
    bool usable;    /* Its figures are undisturbed. */
    bool disturbed; /* It has figures, and all of them are disturbed. */
    /* The load under which each fact was read, plus one; 0 if it was disturbed. */
    unsigned char loads[FBW_FACT_COUNT];
    /* Its errors came under a load without the phase that provokes them, so they need none to end.
     */
    bool unprovoked[FBW_FACT_COUNT];
};

unsigned fbw_phases_of(const struct fbw_results *results);

/* Call it before the same observation's results are folded. */
void fbw_fold_facts(const struct fbw_observation *seen, const struct fbw_facts *from,
                    struct fbw_provenance *provenance, struct fbw_facts *into);

/* Wrong data stays, whatever becomes of the figure. Each figure gets its date and conditions. */
void fbw_fold_results(const struct fbw_observation *seen, const struct fbw_results *from,
                      struct fbw_provenance *provenance, struct fbw_results *into);

/* Drops the figures that `goes` picks, or all if it is NULL, and keeps their wrong data. */
typedef bool fbw_figure_filter(const struct fbw_result *result, const void *context);
size_t fbw_drop_figures(struct fbw_results *results, fbw_figure_filter *goes, const void *context);

/* Adds the wrong data of `from` alone, without a figure. `at` dates it, unless it has a date. */
void fbw_add_wrong_data(const struct fbw_results *from, time_t at, struct fbw_results *into);

void fbw_forget_wrong_data(struct fbw_results *results);

#endif
