/* Host work spread over cores. */
#ifndef FBW_THREADS_H
#define FBW_THREADS_H

#include <stdbool.h>
#include <stddef.h>

/* Runs a thread on each item and waits for them. False if some could not be started. */
bool fbw_run_threads(void *(*run)(void *item), void *items, size_t count, size_t size);

#endif
