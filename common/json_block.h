/* A JSON file parsed into one block of memory.
 *
 * A record is tens of thousands of small values that die together. Left to malloc, they leave holes
 * among the records that are kept, and each further record parses more slowly than the last. */
#ifndef FBW_JSON_BLOCK_H
#define FBW_JSON_BLOCK_H

#include "common/json.h"

typedef int fbw_json_reader(const json_t *object, void *context, struct fbw_error *err);

/* As fbw_json_load, but only lends the object to `read`, which must keep no reference into it
 * (json_deep_copy makes one that lasts) and must not call this again. */
int fbw_json_lend(const char *path, size_t limit, fbw_json_reader *read, void *context,
                  struct fbw_error *err);

#endif
