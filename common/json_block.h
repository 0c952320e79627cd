/* JSON in one block of memory: parsed and lent to a reader, or built to be written.
 *
 * A record is tens of thousands of small values that die together. Left to malloc, they leave holes
 * among the records that are kept, and each further record parses more slowly than the last. */
#ifndef FBW_JSON_BLOCK_H
#define FBW_JSON_BLOCK_H

#include "common/json.h"

/* Jansson needs up to 80 times the text's size, so the text's size is no limit on memory. The
 * record of a node with 128 GPUs has 710,000 values, of which 110,000 are objects or lists. */
enum { FBW_JSON_VALUES_MAX = 1000000, FBW_JSON_CONTAINERS_MAX = 200000 };

/* Replaces Jansson's allocator for the whole process. `main` calls it before it starts a thread.
 * In a program that does not, lending works the same, on malloc. */
void fbw_json_block_install(void);

/* It must keep no reference into the object (json_deep_copy makes one that lasts), and must not
 * lend again. */
typedef int fbw_json_reader(const json_t *object, void *context, struct fbw_error *err);

/* Parses as fbw_json_parse does, within the limits above, and calls `read` at most once.
 *
 * A value that Jansson cannot hold, such as 1e999 or "\u0000", is lent as an empty object. So it
 * costs nothing under a key that the reader ignores, and never passes for a number or a text. */
int fbw_json_lend(const char *text, size_t size, fbw_json_reader *read, void *context,
                  struct fbw_error *err);

/* Builds a value in such a block, and gives it as one line for the caller. `build` must keep no
 * reference into it. */
char *fbw_json_build_and_dump(json_t *(*build)(const void *context), const void *context);

#endif
