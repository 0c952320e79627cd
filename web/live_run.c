#include "web/live_run.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

/* A browser makes six connections to a server, which all its tabs share, so waits are short. */
static const double wait_s = 5;
static const double watched_for_s = 3; /* After a wait, for the page to ask again. */

struct fbw_live_run {
    pthread_mutex_t lock; /* Guards what follows. */
    pthread_cond_t ended;
    char *id;
    json_t *outcome; /* NULL while it goes on. */
    double watched_until_s;
};

struct fbw_live_run *fbw_live_run_create(void)
{
    struct fbw_live_run *run = fbw_alloc(1, sizeof *run);
    pthread_mutex_init(&run->lock, NULL);
    fbw_cond_init(&run->ended);
    return run;
}

void fbw_live_run_destroy(struct fbw_live_run *run)
{
    if (!run)
        return;
    json_decref(run->outcome);
    pthread_cond_destroy(&run->ended);
    pthread_mutex_destroy(&run->lock);
    free(run->id);
    free(run);
}

void fbw_live_run_begin(struct fbw_live_run *run, const char *id)
{
    pthread_mutex_lock(&run->lock);
    run->id = fbw_strdup(id);
    pthread_mutex_unlock(&run->lock);
}

json_t *fbw_live_run_state(struct fbw_live_run *run, bool wait)
{
    pthread_mutex_lock(&run->lock);
    double deadline_s = fbw_now_s() + wait_s;
    if (wait)
        run->watched_until_s = deadline_s + watched_for_s;
    while (wait && !run->outcome)
        wait = fbw_cond_wait_until(&run->ended, &run->lock, deadline_s);
    json_t *state = run->outcome ? json_deep_copy(run->outcome)
                                 : json_pack("{ss ss*}", "state", "running", "run", run->id);
    pthread_mutex_unlock(&run->lock);
    return state;
}

bool fbw_live_run_is_watched(struct fbw_live_run *run)
{
    pthread_mutex_lock(&run->lock);
    bool is_watched = fbw_now_s() < run->watched_until_s;
    pthread_mutex_unlock(&run->lock);
    return is_watched;
}

void fbw_live_run_end(struct fbw_live_run *run, json_t *outcome)
{
    pthread_mutex_lock(&run->lock);
    json_decref(run->outcome);
    run->outcome = outcome;
    pthread_cond_broadcast(&run->ended);
    pthread_mutex_unlock(&run->lock);
}
