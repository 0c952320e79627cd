/* A ranking for a terminal. */
#ifndef FBW_OUTPUT_RANKING_TEXT_H
#define FBW_OUTPUT_RANKING_TEXT_H

#include "common/json.h"

/* The head of each list that fbw_rankings gave, unless it is empty. */
void fbw_write_rankings(FILE *out, const json_t *rankings, time_t now);

#endif
