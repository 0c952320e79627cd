/* A run from its first launch to its verdict: one pass or many, and the judgement. */
#ifndef FBW_SURVEY_H
#define FBW_SURVEY_H

#include "coordinator/launch/burn_in.h"

enum { FBW_USUAL_PATIENCE_S = 30 };

struct fbw_survey_progress {
    bool is_retest;
    size_t hosts_done, hosts;
    double share_done; /* Of all results, from 0 to 1. */
    const char *doing; /* What some host last said that it was at; or NULL. */
    int pass, passes;  /* Of a burn-in; else 0. One with a duration has no number of passes. */
    double time_left_s;
};

struct fbw_survey {
    struct fbw_site *site;
    const struct fbw_plan *plan;
    const struct fbw_policy *policy;
    struct fbw_ledger *ledger; /* Begun or joined. */
    int patience_s;
    bool retest;
    struct fbw_burn_in_length length;

    /* Called several times a second. Failing cuts the run short, for the reason in `err`. */
    int (*on_progress)(const struct fbw_survey_progress *progress, void *context,
                       struct fbw_error *err);
    void (*on_note)(const char *note, void *context);
    void *context;
};

/* Ends the ledger's run and gives its view, also when it was cut short. Fails only if the ledger
 * does, or if our own programs or the launcher let nothing at all be measured. The caller destroys
 * the view either way. */
int fbw_survey(const struct fbw_survey *survey, struct fbw_view **view, struct fbw_error *err);

#endif
