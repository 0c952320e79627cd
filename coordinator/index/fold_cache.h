/* STORE/hosts.cache/: for each host, what folding its first steps has shown. That is which steps
 * are superseded, what each changed, and the levels. A file counts only for the very steps,
 * thresholds and program that made it, so none can be stale and any can be deleted.
 *
 * Steps of a run that is still open may yet change, so a fold that includes them has a second file.
 */
#ifndef FBW_INDEX_FOLD_CACHE_H
#define FBW_INDEX_FOLD_CACHE_H

#include "coordinator/index/timeline.h"

#define FBW_FOLD_CACHE_FOLDER "hosts.cache"

/* Sets the effects and levels of as many steps as it can, and returns that count. `final_count` is
 * the count in the first file. */
size_t fbw_fold_cache_load(struct fbw_timeline *timeline, size_t *final_count);

/* The timeline must have folded just `count` steps. A store that cannot be written does without. */
void fbw_fold_cache_save(const struct fbw_timeline *timeline, size_t count, bool is_final);

#endif
