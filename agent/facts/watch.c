#include "agent/facts/watch.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/facts/processes.h"
#include "agent/xid.h"
#include "common/clock.h"
#include "common/memory.h"

/* Making a CUDA context and ending it takes longer than this, so no job falls between two polls. */
static const double poll_every_s = 0.1;
static const double fresh_poll_limit_s = 0.3;
/* How long the driver may take to free the memory of a process that it no longer lists. */
static const double freeing_s = 3;
enum { UNLISTED_POLLS_MIN = 3, EVENTS_MAX = 1000 };

struct fbw_gpu_watch {
    struct fbw_nvml nvml; /* The caller's thread uses this copy. */
    nvmlEventSet_t events;
    struct fbw_facts xids;

    struct fbw_nvml polled; /* The polling thread uses this copy, and all down to the atomics. */
    pthread_t thread;
    bool has_thread;
    struct fbw_gpu_processes jobs_seen;
    size_t jobs_at_start, listed_before;
    double unlisted_at_start_mib, settled_at_s;
    int unlisted_polls;

    sem_t wake_up, has_served;
    atomic_int arrivals;
    atomic_uint requests, requests_served; /* For a poll out of turn. */
    atomic_bool has_unlisted_job, needs_reset, must_stop;
};

static size_t count_jobs_with_id(const struct fbw_gpu_processes *list, unsigned pid)
{
    size_t count = 0;
    FBW_EACH (process, list->items, list->count)
        count += process->pid == pid && !process->is_background;
    return count;
}

static void remember_jobs(struct fbw_gpu_watch *watch, const struct fbw_gpu_processes *now)
{
    struct fbw_gpu_processes *seen = &watch->jobs_seen;
    FBW_EACH (process, now->items, now->count)
        if (!process->is_background &&
            count_jobs_with_id(seen, process->pid) < count_jobs_with_id(now, process->pid))
            *FBW_APPEND(seen->items, seen->count) = *process;
}

static double unlisted_memory_mib(struct fbw_nvml *nvml, const struct fbw_gpu_processes *now)
{
    double mib = fbw_processes_memory_mib(nvml);
    FBW_EACH (process, now->items, now->count)
        mib -= process->memory_mib;
    return mib;
}

/* Some drivers list only the processes of the caller's container. A job outside it then shows as
 * memory that nobody holds. That counts only while our own worker is listed, and only if it lasts,
 * because the list and the total are not read at the same moment. */
static void look_for_unlisted_job(struct fbw_gpu_watch *watch, const struct fbw_gpu_processes *now)
{
    if (now->count < watch->listed_before)
        watch->settled_at_s = fbw_now_s() + freeing_s;
    watch->listed_before = now->count;
    bool has_grown = watch->arrivals > 0 && now->count > 0 && fbw_now_s() >= watch->settled_at_s &&
                     unlisted_memory_mib(&watch->polled, now) - watch->unlisted_at_start_mib >=
                         FBW_BUSY_MEMORY_MIB;
    watch->unlisted_polls = has_grown ? watch->unlisted_polls + 1 : 0;
    if (watch->unlisted_polls >= UNLISTED_POLLS_MIN)
        watch->has_unlisted_job = true;
}

static struct timespec from_now(double seconds)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long nanoseconds = now.tv_nsec + (long)(seconds * 1e9);
    return (struct timespec){now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static void sleep_until_next_poll(struct fbw_gpu_watch *watch)
{
    struct timespec until = from_now(poll_every_s);
    sem_timedwait(&watch->wake_up, &until);
}

static void *poll_processes(void *argument)
{
    struct fbw_gpu_watch *watch = argument;
    for (; !watch->must_stop; sleep_until_next_poll(watch)) {
        unsigned requests = watch->requests;
        struct fbw_gpu_processes now = {0};
        if (fbw_processes_list(&watch->polled, &now)) {
            remember_jobs(watch, &now);
            watch->arrivals = (int)(watch->jobs_seen.count - watch->jobs_at_start);
            look_for_unlisted_job(watch, &now);
        }
        watch->needs_reset = watch->polled.needs_reset;
        if (atomic_exchange(&watch->requests_served, requests) != requests)
            sem_post(&watch->has_served);
        free(now.items);
    }
    return NULL;
}

static void start_polling(struct fbw_gpu_watch *watch)
{
    struct fbw_gpu_processes now = {0};
    if (fbw_processes_list(&watch->polled, &now)) {
        remember_jobs(watch, &now);
        watch->jobs_at_start = watch->jobs_seen.count;
        watch->unlisted_at_start_mib = unlisted_memory_mib(&watch->polled, &now);
        watch->has_thread = pthread_create(&watch->thread, NULL, poll_processes, watch) == 0;
    }
    free(now.items);
}

struct fbw_gpu_watch *fbw_gpu_watch_create(const struct fbw_nvml *nvml)
{
    struct fbw_gpu_watch *watch = fbw_alloc(1, sizeof *watch);
    watch->nvml = watch->polled = *nvml;
    sem_init(&watch->wake_up, 0, 0);
    sem_init(&watch->has_served, 0, 0);
    if (FBW_NVML(&watch->nvml, nvmlEventSetCreate, &watch->events) &&
        FBW_NVML_GPU(&watch->nvml, nvmlDeviceRegisterEvents, nvmlEventTypeXidCriticalError,
                     watch->events))
        fbw_set_fact_json(&watch->xids, FBW_FACT_XID_CODES_UNDER_LOAD, json_array());
    start_polling(watch);
    return watch;
}

void fbw_gpu_watch_destroy(struct fbw_gpu_watch *watch)
{
    if (!watch)
        return;
    watch->must_stop = true;
    sem_post(&watch->wake_up);
    if (watch->has_thread)
        pthread_join(watch->thread, NULL);
    sem_destroy(&watch->wake_up);
    sem_destroy(&watch->has_served);
    if (watch->events)
        FBW_NVML(&watch->nvml, nvmlEventSetFree, watch->events);
    fbw_facts_clear(&watch->xids);
    free(watch->jobs_seen.items);
    free(watch);
}

/* The thread may be stuck in a GPU that has hung, so the wait is short. */
static void await_fresh_poll(struct fbw_gpu_watch *watch)
{
    unsigned request = ++watch->requests;
    sem_post(&watch->wake_up);
    struct timespec until = from_now(fresh_poll_limit_s);
    while (watch->has_thread && watch->requests_served != request &&
           sem_timedwait(&watch->has_served, &until) == 0)
        continue;
}

/* The driver queues the events until they are asked for. */
int fbw_gpu_watch_collect(struct fbw_gpu_watch *watch, struct fbw_facts *facts)
{
    await_fresh_poll(watch);
    nvmlEventData_t event = {0};
    for (int i = 0; i < EVENTS_MAX && watch->events &&
                    FBW_NVML(&watch->nvml, nvmlEventSetWait_v2, watch->events, &event, 0);
         i++)
        fbw_xid_add(&watch->xids, FBW_FACT_XID_CODES_UNDER_LOAD, (long)event.eventData);
    fbw_facts_merge(facts, &watch->xids);
    watch->nvml.needs_reset |= watch->needs_reset;
    fbw_nvml_note_reset(&watch->nvml, facts);
    if (watch->has_unlisted_job)
        fbw_set_fact(facts, FBW_FACT_BUSY_DURING_LOAD, true);
    return watch->arrivals;
}
