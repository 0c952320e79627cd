/* A comparison for a terminal. */
#ifndef FBW_OUTPUT_DIFF_TEXT_H
#define FBW_OUTPUT_DIFF_TEXT_H

#include "common/json.h"

/* `diff` is what fbw_diff gave. */
void fbw_write_diff(FILE *out, const json_t *diff, time_t now);

#endif
