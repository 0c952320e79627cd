#include "common/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* A login node is shared, and a thread is not worth starting for a handful of records. */
enum { THREADS_MAX = 16, ITEMS_A_THREAD = 4 };

struct loop {
    atomic_size_t next;
    size_t count;
    void (*work)(void *, size_t);
    void *context;
};

static void *take_turns(void *shared)
{
    struct loop *loop = shared;
    for (size_t at = loop->next++; at < loop->count; at = loop->next++)
        loop->work(loop->context, at);
    return NULL;
}

static size_t thread_count(size_t items)
{
    cpu_set_t allowed;
    size_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    size_t most = cpus < THREADS_MAX ? cpus : THREADS_MAX;
    return items / ITEMS_A_THREAD < most ? items / ITEMS_A_THREAD : most;
}

void fbw_for_each(size_t count, void (*work)(void *context, size_t at), void *context)
{
    struct loop loop = {.count = count, .work = work, .context = context};
    pthread_t helpers[THREADS_MAX];
    size_t wanted = thread_count(count), started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, take_turns, &loop) == 0)
        started++;
    take_turns(&loop);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
