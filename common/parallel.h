/* Reading or storing a fleet is thousands of independent files, often over a network. */
#ifndef FBW_PARALLEL_H
#define FBW_PARALLEL_H

#include <stddef.h>

/* Calls `work` once for each number below `count`, on a few threads, and waits for them all. */
void fbw_for_each(size_t count, void (*work)(void *context, size_t at), void *context);

#endif
