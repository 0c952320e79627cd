/* The run that a server lasts for, under `run --listen`. Open pages wait here for its outcome, and
 * the server stays until they have fetched it. Safe among threads. */
#ifndef FBW_LIVE_RUN_H
#define FBW_LIVE_RUN_H

#include <jansson.h>
#include <stdbool.h>

struct fbw_live_run;

/* Destroying accepts NULL. */
struct fbw_live_run *fbw_live_run_create(void);
void fbw_live_run_destroy(struct fbw_live_run *run);

/* Until then its state names no run. */
void fbw_live_run_begin(struct fbw_live_run *run, const char *id);

/* A reference to its state. With `wait`, a run that goes on is answered for only after some
 * seconds: a browser slows the timers of a hidden tab, but not its requests. */
json_t *fbw_live_run_state(struct fbw_live_run *run, bool wait);

/* Whether anyone is waiting for the outcome, or was a moment ago. */
bool fbw_live_run_is_watched(struct fbw_live_run *run);

/* Takes the reference to the outcome, and ends every wait. */
void fbw_live_run_end(struct fbw_live_run *run, json_t *outcome);

#endif
