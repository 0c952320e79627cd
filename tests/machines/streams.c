#include "tests/machines/streams.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "common/memory.h"
#include "tests/machines/clock.h"

static const double gate_limit_s = 0.002;
static const double paced_step_s = 0.002; /* How soon a worker notices its neighbours' copies. */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cudaStream_t *streams; /* Events outlive streams, so none is ever freed. */
static size_t stream_count;
static double device_s;
static _Atomic int sticky_error;

cudaError_t standin_sticky_error(void)
{
    return sticky_error;
}

cudaStream_t standin_stream_create(int gpu)
{
    cudaStream_t stream = fbw_alloc(1, sizeof *stream);
    stream->gpu = gpu;
    pthread_mutex_lock(&lock);
    streams = fbw_grow(streams, stream_count, sizeof(cudaStream_t));
    streams[stream_count++] = stream;
    pthread_mutex_unlock(&lock);
    return stream;
}

void standin_enqueue(cudaStream_t stream, struct standin_operation operation)
{
    operation.gpu = stream->gpu;
    operation.queued_s = standin_now_s();
    struct standin_operation *added = fbw_copy(&operation, 1, sizeof operation);
    pthread_mutex_lock(&lock);
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    stream->queued++;
    if (added->records)
        *added->records = (struct CUevent_st){stream->gpu, stream, stream->queued, NAN};
    pthread_mutex_unlock(&lock);
}

/* The stream's first operation, unless a gate or an event holds it. */
static struct standin_operation *next_of(cudaStream_t stream)
{
    struct standin_operation *first = stream->first;
    if (first && first->gate && *first->gate == first->ticket) {
        first->gate = NULL;
        first->queued_s = stream->last->queued_s; /* The host opens it once all is queued. */
    }
    if (!first || first->gate ||
        (first->awaits.stream && first->awaits.stream->finished < first->awaits.number))
        return NULL;
    return first;
}

static struct standin_operation *running_on(cudaStream_t stream)
{
    struct standin_operation *next = next_of(stream);
    return next && next->queued_s <= device_s ? next : NULL;
}

static void retire(cudaStream_t stream)
{
    struct standin_operation *done = stream->first;
    stream->first = done->next;
    stream->finished++;
    if (done->effect.error && !sticky_error)
        sticky_error = done->effect.error;
    if (done->finish && !sticky_error)
        done->finish(done);
    if (done->records && done->records->stream == stream &&
        done->records->number == stream->finished)
        done->records->time_s = device_s;
    free(done);
}

/* Copies one way over the host links of the GPUs in the list. Clocks agree between workers only
 * when they are paced, so only then do other workers' copies count. */
static int count_copies(const json_t *gpus, enum standin_direction direction)
{
    int count = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        int gpu = (int)json_integer_value(json_array_get(gpus, i));
        bool is_ours = false, is_copying = false;
        for (size_t s = 0; s < stream_count; s++) {
            const struct standin_operation *running = running_on(streams[s]);
            is_ours |= streams[s]->gpu == gpu;
            is_copying |= running && running->host_links[direction].is_used &&
                          running->host_links[direction].gpu == gpu;
        }
        count += is_copying || (!is_ours && *standin_copying_until_s(gpu, direction) > device_s);
    }
    return count;
}

/* Each link on the way is shared equally. */
static double share_of(const struct standin_operation *operation)
{
    double gb_per_s = INFINITY;
    for (enum standin_direction way = 0; way < STANDIN_DIRECTIONS; way++) {
        if (!operation->host_links[way].is_used)
            continue;
        const json_t *links = standin_answer(operation->host_links[way].gpu, NULL, "links");
        for (size_t i = 0; i < json_array_size(links); i++) {
            const json_t *link = json_array_get(links, i), *gpus = json_object_get(link, "gpus");
            int alike = count_copies(gpus, way), all = alike + count_copies(gpus, !way);
            gb_per_s = fmin(gb_per_s, json_number_value(json_object_get(link, "one_way")) / alike);
            gb_per_s = fmin(gb_per_s, json_number_value(json_object_get(link, "both_ways")) / all);
        }
    }
    return fmin(1, gb_per_s / operation->gb_per_s);
}

static void announce(const struct standin_operation *operation, double until_s)
{
    for (enum standin_direction way = 0; way < STANDIN_DIRECTIONS; way++)
        if (operation->host_links[way].is_used)
            *standin_copying_until_s(operation->host_links[way].gpu, way) = until_s;
}

/* Moves on to the next thing that happens, but not past `limit_s`. False if nothing can. */
static bool advance(double limit_s)
{
    double next_s = INFINITY, *shares = fbw_alloc(stream_count, sizeof *shares);
    for (size_t i = 0; i < stream_count; i++) {
        const struct standin_operation *next = next_of(streams[i]);
        if (next && next->queued_s <= device_s) {
            shares[i] = next->left_s > 0 ? share_of(next) : 1;
            next_s = fmin(next_s, device_s + next->left_s / shares[i]);
        } else if (next) {
            next_s = fmin(next_s, next->queued_s);
        }
    }
    bool moves = isfinite(next_s);
    double began_s = device_s;
    if (moves)
        device_s = fmax(device_s, fmin(next_s, limit_s));
    for (size_t i = 0; i < stream_count; i++) {
        struct standin_operation *running = shares[i] > 0 ? streams[i]->first : NULL;
        if (!running)
            continue;
        double end_s = began_s + running->left_s / shares[i];
        running->left_s = (end_s - device_s) * shares[i];
        if (standin_is_paced())
            announce(running, end_s + paced_step_s);
        if (end_s <= device_s)
            retire(streams[i]);
    }
    free(shares);
    return moves;
}

/* The host waits behind a gate that it has not opened, as under CUDA_LAUNCH_BLOCKING. */
static void time_out_gates(int gpu)
{
    for (size_t i = 0; i < stream_count; i++) {
        struct standin_operation *first = streams[i]->first;
        if (streams[i]->gpu == gpu && first && first->gate) {
            first->gate = NULL;
            first->left_s = gate_limit_s;
        }
    }
}

static void unlock_and_wait(void)
{
    double reached_s = device_s;
    pthread_mutex_unlock(&lock);
    standin_wait_until(reached_s);
}

void standin_await(cudaStream_t stream, unsigned long number)
{
    bool is_paced = standin_is_paced();
    pthread_mutex_lock(&lock);
    if (stream->finished >= number) {
        pthread_mutex_unlock(&lock);
        return;
    }
    while (stream->finished < number) {
        double limit_s = is_paced ? standin_now_s() + paced_step_s : INFINITY;
        if (!advance(limit_s))
            time_out_gates(stream->gpu);
        if (device_s >= limit_s) {
            unlock_and_wait();
            pthread_mutex_lock(&lock);
        }
    }
    unlock_and_wait();
}

void standin_await_stream(cudaStream_t stream)
{
    standin_await(stream, stream->queued);
}

void standin_await_gpu(int gpu)
{
    for (size_t i = 0;; i++) {
        pthread_mutex_lock(&lock);
        cudaStream_t stream = i < stream_count ? streams[i] : NULL;
        pthread_mutex_unlock(&lock);
        if (!stream)
            return;
        if (stream->gpu == gpu)
            standin_await_stream(stream);
    }
}

bool standin_has_finished(cudaStream_t stream, unsigned long number)
{
    double now_s = standin_now_s();
    pthread_mutex_lock(&lock);
    while (stream->finished < number && device_s < now_s && advance(now_s))
        continue;
    bool has_finished = stream->finished >= number;
    pthread_mutex_unlock(&lock);
    return has_finished;
}
