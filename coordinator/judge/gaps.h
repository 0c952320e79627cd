/* The evidence that a report lacked, counted node by node and then put into words. */
#ifndef FBW_GAPS_H
#define FBW_GAPS_H

#include "coordinator/judge/trial.h"

enum { FBW_GAP_COUNT = 8 };

struct fbw_gaps {
    size_t gpus[FBW_GAP_COUNT]; /* How many each gap concerns. */
};

void fbw_count_gaps(const struct fbw_trial *trial, struct fbw_gaps *gaps);
void fbw_state_gaps(const struct fbw_gaps *gaps, struct fbw_report *report);

#endif
