/* STORE/hosts.index. */
#ifndef FBW_INDEX_FILE_H
#define FBW_INDEX_FILE_H

#include "coordinator/index/index.h"

/* Fills an index that has only its runs' IDs, unless the file is missing, damaged or of another
 * version. Returns the file's size, or 0. `gone_count` gets its runs that the store no longer has.
 */
size_t fbw_index_load(struct fbw_index *index, size_t *gone_count);

/* A store that cannot be written does without. */
void fbw_index_save(const struct fbw_index *index);

void fbw_index_remove(const char *store);

/* Appends the runs that were open when the index was saved, reading only its first line. */
void fbw_index_open_runs(const char *store, struct fbw_strings *ids);

#endif
