#include "kernels/threads.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/memory.h"

bool fbw_run_threads(void *(*run)(void *item), void *items, size_t count, size_t size)
{
    pthread_t *threads = fbw_alloc(count, sizeof *threads);
    size_t started = 0;
    while (started < count &&
           pthread_create(&threads[started], NULL, run, (char *)items + started * size) == 0)
        started++;
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return started == count;
}
