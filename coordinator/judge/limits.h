/* The report's sentences on the evidence that was lacking. */
#ifndef FBW_LIMITS_H
#define FBW_LIMITS_H

#include "coordinator/judge/context.h"

enum { FBW_LIMIT_COUNT = 10 };

struct fbw_stated_limit {
    const char *lead, *sentence; /* Borrowed. */
    struct fbw_strings hosts;
};

/* A zeroed one is empty. */
struct fbw_limits {
    size_t gpus[FBW_LIMIT_COUNT]; /* How many each row of the table concerns. */
    struct fbw_test_set unchecked_floors;
    size_t gpus_with_unchecked_floors;
    struct fbw_stated_limit *stated;
    size_t stated_count, unsaid;
};

void fbw_limits_count(const struct fbw_node_context *context, struct fbw_limits *limits);

/* Notes a record's own sentence, if there is one. It reads "LEAD on HOSTS: SENTENCE." */
void fbw_limits_note(struct fbw_limits *limits, const char *host, const char *lead,
                     const char *sentence);

/* Adds the sentences to the report, and frees what `limits` holds. */
void fbw_limits_state(struct fbw_limits *limits, struct fbw_report *report);

#endif
