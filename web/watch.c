/* The fleet always has a slot; the runs that were asked for last share the others. Only the watch's
 * own thread reads and judges, one view at a time, which bounds both memory and CPU. */
#include "web/watch.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "coordinator/index/stamp.h"
#include "coordinator/query/drain.h"

enum { FLEET, FIRST_RUN, SLOT_COUNT = FIRST_RUN + 3 };

static const double look_every_s = 0.25;
static const double retry_s = 2;
static const double files_kept_s = 5;   /* The stamp misses a report stored after its run ended. */
static const double renew_s = 3600;     /* Findings quote ages, in hours and days. */
static const double run_watched_s = 30; /* Unused for longer, a run is dropped, not refreshed. */
static const double run_kept_s = 600;

/* Rests are in proportion to the work before them, so that looking for changes takes a fiftieth
 * of the time and refreshing, while a large run arrives, a fifth of a core. The limits keep one
 * stall of the file system from being multiplied. */
enum { REST_AFTER_LOOKING = 50, REST_AFTER_LOADING = 4 };
static const double longest_look_s = 0.1, longest_load_s = 10;

struct slot {
    char *run;                     /* NULL for the fleet, and in a free slot. */
    struct fbw_snapshot *snapshot; /* NULL until first loaded. */
    unsigned long long stamp;
    time_t changes_at;
    double queued_s; /* When it was last loaded, or else given its run. */
    double used_s, good_until_s;
    int users; /* Threads that keep it from being given to another run. */
};

struct fbw_watch {
    struct fbw_watch_setup setup;
    pthread_t thread;
    struct fbw_policy_watch policy; /* The thread's own, as is the next. */
    bool has_seen_runs;
    pthread_mutex_t lock; /* Guards what follows. */
    pthread_cond_t changed;
    bool halted;
    bool hurried; /* Someone waits for a refresh, so there is no rest. */
    struct fbw_server_status status;
    unsigned long long stamp;
    struct fbw_snapshot *files;
    double files_until_s;
    struct slot slots[SLOT_COUNT];
    double rest_until_s;
};

/* False once the deadline has passed. */
static bool wait_for_change(struct fbw_watch *watch, double deadline_s)
{
    return fbw_cond_wait_until(&watch->changed, &watch->lock, deadline_s);
}

/* Freeing a large view takes long enough to be felt, so the lock is let go meanwhile. */
static void discard(struct fbw_watch *watch, struct fbw_snapshot *snapshot)
{
    pthread_mutex_unlock(&watch->lock);
    fbw_snapshot_release(snapshot);
    malloc_trim(0);
    pthread_mutex_lock(&watch->lock);
}

/* Takes `run`. The caller sees that the slot has no users, or is itself one. */
static void reassign(struct fbw_watch *watch, struct slot *slot, char *run)
{
    struct fbw_snapshot *old = slot->snapshot;
    free(slot->run);
    double now_s = run ? fbw_now_s() : 0;
    *slot = (struct slot){.run = run, .queued_s = now_s, .used_s = now_s, .users = slot->users};
    discard(watch, old);
}

static bool is_outdated(const struct fbw_watch *watch, const struct slot *slot)
{
    return slot->stamp != watch->stamp || fbw_now_s() >= slot->good_until_s ||
           (slot->changes_at && time(NULL) >= slot->changes_at);
}

static void drop_unused_runs(struct fbw_watch *watch)
{
    for (struct slot *slot = watch->slots + FIRST_RUN; slot < watch->slots + SLOT_COUNT; slot++)
        if (slot->run && !slot->users &&
            fbw_now_s() - slot->used_s > (is_outdated(watch, slot) ? run_watched_s : run_kept_s))
            reassign(watch, slot, NULL);
}

/* They take turns, so that requests for ever other runs cannot keep the fleet from its refresh. */
static struct slot *next_to_load(struct fbw_watch *watch)
{
    bool rested = watch->hurried || fbw_now_s() >= watch->rest_until_s;
    struct slot *next = NULL;
    for (struct slot *slot = watch->slots; slot < watch->slots + SLOT_COUNT; slot++) {
        if (slot != &watch->slots[FLEET] && !slot->run)
            continue;
        bool due = !slot->snapshot || (rested && is_outdated(watch, slot));
        if (due && (!next || slot->queued_s < next->queued_s))
            next = slot;
    }
    return next;
}

/* When the report's answers next change without a change to the store; 0 if never. */
static time_t next_change(const struct fbw_report *report)
{
    time_t drain = fbw_drain_changes_at(report);
    return drain && (!report->changes_at || drain < report->changes_at) ? drain
                                                                        : report->changes_at;
}

/* A file system that is no longer mounted would otherwise look like a new store. */
static bool has_lost_runs(struct fbw_watch *watch)
{
    char *path = fbw_format("%s/runs", watch->setup.store);
    bool has_runs = fbw_is_folder(path);
    free(path);
    watch->has_seen_runs |= has_runs;
    return watch->has_seen_runs && !has_runs;
}

static void load(struct fbw_watch *watch, struct slot *slot)
{
    clock_t start = clock(); /* Of all threads, since records are read by several. */
    slot->users++;
    pthread_mutex_unlock(&watch->lock);
    struct fbw_snapshot *fresh =
        fbw_snapshot_load(watch->setup.store, slot->run, watch->policy.good);
    bool unreadable = has_lost_runs(watch) || fresh->failure;
    pthread_mutex_lock(&watch->lock);
    slot->users--;

    slot->stamp = watch->stamp;
    slot->queued_s = fbw_now_s();
    slot->good_until_s = slot->queued_s + (unreadable ? retry_s : renew_s);
    slot->changes_at = fresh->view ? next_change(&fresh->view->report) : 0;
    double cpu_s = (double)(clock() - start) / CLOCKS_PER_SEC;
    if (slot->snapshot)
        watch->rest_until_s = slot->queued_s + REST_AFTER_LOADING * fmin(cpu_s, longest_load_s);

    /* While the store cannot be read, what was last read of it is better than an error. */
    struct fbw_snapshot *old = slot->snapshot;
    bool keep_old = unreadable && old && old->view;
    if (!keep_old)
        slot->snapshot = fresh;
    if (slot == &watch->slots[FLEET])
        watch->status.store_unreadable = unreadable;
    pthread_cond_broadcast(&watch->changed);
    discard(watch, keep_old ? fresh : old);
}

/* Called without the lock. */
static void follow_policy(struct fbw_watch *watch)
{
    struct fbw_error err = {0};
    enum fbw_policy_change change = fbw_policy_watch_check(&watch->policy, &err);
    if (change == FBW_POLICY_SAME)
        return;
    bool refused = change == FBW_POLICY_REFUSED;
    watch->setup.on_policy(watch->setup.policy_path, refused ? err.text : NULL);
    pthread_mutex_lock(&watch->lock);
    watch->status.policy_refused = refused;
    watch->status.policy_error = err;
    pthread_mutex_unlock(&watch->lock);
}

/* Returns when to look again. */
static double look(struct fbw_watch *watch)
{
    double start_s = fbw_now_s();
    pthread_mutex_unlock(&watch->lock);
    follow_policy(watch);
    unsigned long long stamp =
        fbw_store_stamp(watch->setup.store, time(NULL)) + watch->policy.replacements;
    pthread_mutex_lock(&watch->lock);
    double end_s = fbw_now_s();
    if (stamp != watch->stamp || end_s >= watch->files_until_s || watch->hurried) {
        fbw_snapshot_release(watch->files);
        watch->files = fbw_snapshot_create(watch->policy.good);
        watch->files_until_s = end_s + files_kept_s;
        watch->stamp = stamp;
    }
    return end_s + fmax(look_every_s, REST_AFTER_LOOKING * fmin(end_s - start_s, longest_look_s));
}

static void *keep_fresh(void *context)
{
    struct fbw_watch *watch = context;
    double look_at_s = 0;
    pthread_mutex_lock(&watch->lock);
    while (!watch->halted) {
        bool was_hurried = watch->hurried;
        if (was_hurried || fbw_now_s() >= look_at_s)
            look_at_s = look(watch);
        drop_unused_runs(watch);
        struct slot *slot = next_to_load(watch);
        if (slot) {
            load(watch, slot);
        } else if (was_hurried) {
            watch->hurried = false;
            pthread_cond_broadcast(&watch->changed);
        } else if (!watch->halted && !watch->hurried) {
            wait_for_change(watch, fmin(look_at_s, fbw_now_s() + look_every_s));
        }
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

static void free_watch(struct fbw_watch *watch)
{
    for (struct slot *slot = watch->slots; slot < watch->slots + SLOT_COUNT; slot++) {
        fbw_snapshot_release(slot->snapshot);
        free(slot->run);
    }
    fbw_snapshot_release(watch->files);
    fbw_policy_watch_clear(&watch->policy);
    pthread_cond_destroy(&watch->changed);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

int fbw_watch_start(const struct fbw_watch_setup *setup, struct fbw_watch **watch,
                    struct fbw_error *err)
{
    struct fbw_watch *made = fbw_alloc(1, sizeof *made);
    made->setup = *setup;
    fbw_policy_watch_init(&made->policy, setup->policy, setup->policy_path);
    made->files = fbw_snapshot_create(made->policy.good);
    fbw_cond_init(&made->changed);
    pthread_mutex_init(&made->lock, NULL);

    int cause = pthread_create(&made->thread, NULL, keep_fresh, made);
    if (cause) {
        free_watch(made);
        return fbw_fail(err, "cannot start a thread: %s", strerror(cause));
    }
    *watch = made;
    return 0;
}

struct fbw_server_status fbw_watch_status(struct fbw_watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    struct fbw_server_status status = watch->status;
    pthread_mutex_unlock(&watch->lock);
    return status;
}

void fbw_watch_refresh(struct fbw_watch *watch, double deadline_s)
{
    pthread_mutex_lock(&watch->lock);
    watch->hurried = true;
    pthread_cond_broadcast(&watch->changed);
    for (bool in_time = true; watch->hurried && in_time;)
        in_time = wait_for_change(watch, deadline_s);
    pthread_mutex_unlock(&watch->lock);
}

struct fbw_snapshot *fbw_watch_files(struct fbw_watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    struct fbw_snapshot *snapshot = fbw_snapshot_hold(watch->files);
    pthread_mutex_unlock(&watch->lock);
    return snapshot;
}

/* The run's slot, else the one to give to it; NULL while others are waiting on them all. */
static struct slot *slot_for(struct fbw_watch *watch, const char *run)
{
    if (!run)
        return &watch->slots[FLEET];
    struct slot *spare = NULL;
    for (struct slot *slot = watch->slots + FIRST_RUN; slot < watch->slots + SLOT_COUNT; slot++) {
        if (fbw_same_text(slot->run, run))
            return slot;
        if (!slot->users && (!spare || slot->used_s < spare->used_s))
            spare = slot;
    }
    return spare;
}

static struct fbw_snapshot *await_snapshot(struct fbw_watch *watch, struct slot *slot,
                                           const char *run, double deadline_s)
{
    bool must_wait = !slot->snapshot || !fbw_same_text(slot->run, run);
    slot->users++;
    if (!fbw_same_text(slot->run, run)) {
        reassign(watch, slot, fbw_strdup(run));
        pthread_cond_broadcast(&watch->changed);
    }
    for (bool in_time = true; !slot->snapshot && !watch->halted && in_time;)
        in_time = wait_for_change(watch, deadline_s);
    slot->users--;
    slot->used_s = fbw_now_s();
    if (must_wait) /* Another request may be waiting for this slot. */
        pthread_cond_broadcast(&watch->changed);
    return slot->snapshot ? fbw_snapshot_hold(slot->snapshot) : NULL;
}

struct fbw_snapshot *fbw_watch_view(struct fbw_watch *watch, const char *run, double deadline_s)
{
    pthread_mutex_lock(&watch->lock);
    struct slot *slot = slot_for(watch, run);
    while (!slot && !watch->halted && wait_for_change(watch, deadline_s))
        slot = slot_for(watch, run);
    struct fbw_snapshot *snapshot = slot ? await_snapshot(watch, slot, run, deadline_s) : NULL;
    pthread_mutex_unlock(&watch->lock);
    return snapshot;
}

void fbw_watch_halt(struct fbw_watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    watch->halted = true;
    pthread_cond_broadcast(&watch->changed);
    pthread_mutex_unlock(&watch->lock);
}

void fbw_watch_destroy(struct fbw_watch *watch)
{
    fbw_watch_halt(watch);
    pthread_join(watch->thread, NULL);
    free_watch(watch);
}
