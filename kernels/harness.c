#include "kernels/harness.h"

#include <pthread.h>

#include "common/stats.h"

enum { FMA_ROUNDS = 4096, TIMINGS_MAX = 3 };

/* On an idle GPU the median launch is within 2% of the quickest. */
static const double STEADY_RATIO = 1.05;

static cudaStream_t main_stream(const struct fbw_device *device)
{
    return device->streams[0].handle;
}

struct fbw_image fbw_fresh_image(struct fbw_device *device, enum fbw_form form)
{
    device->seed += 0x3C6EF35FU;
    return (struct fbw_image){.form = form, .seed = device->seed};
}

void fbw_fill(struct fbw_device *device, void *buffer, size_t bytes, struct fbw_image image)
{
    fbw_launch_fill(&(struct fbw_work){.to = buffer, .bytes = bytes, .image = image},
                    main_stream(device));
    cudaStreamSynchronize(main_stream(device));
}

void fbw_fill_input(struct fbw_device *device, void *buffer, size_t bytes, struct fbw_image image)
{
    fbw_fill(device, buffer, bytes, image);
    fbw_inject_flip(device, buffer);
}

void fbw_inject_flip_at(struct fbw_device *device, void *word)
{
    if (!device->injects_flips)
        return;
    fbw_launch_flip_bit(word, main_stream(device));
    cudaStreamSynchronize(main_stream(device));
}

void fbw_inject_flip(struct fbw_device *device, void *buffer)
{
    fbw_inject_flip_at(device, (uint32_t *)buffer + FBW_FLIPPED_WORD);
}

double fbw_elapsed_s(cudaEvent_t start, cudaEvent_t end)
{
    float elapsed_ms = 0;
    cudaEventElapsedTime(&elapsed_ms, start, end);
    return elapsed_ms / 1e3;
}

static void queue_samples(const struct fbw_stream *stream, const struct fbw_work *work, int samples)
{
    cudaEventRecord(stream->events[0], stream->handle);
    for (int sample = 1; sample <= samples; sample++) {
        work->launch(work, stream->handle);
        cudaEventRecord(stream->events[sample], stream->handle);
    }
}

static struct fbw_timing collect_samples(const struct fbw_stream *stream, int samples)
{
    struct fbw_timing timing = {.count = samples, .launches = samples};
    cudaStreamSynchronize(stream->handle);
    for (int i = 0; i < samples; i++)
        timing.seconds[i] = fbw_elapsed_s(stream->events[i], stream->events[i + 1]);
    return timing;
}

/* The gate holds the samples back until all are queued, so the host's pace is no part of them. */
struct fbw_timing fbw_time_warm(struct fbw_device *device, const struct fbw_work *work, int samples)
{
    volatile uint32_t *gate = device->gate;
    uint32_t ticket = *gate + 1;
    fbw_launch_gate(gate, ticket, main_stream(device));
    queue_samples(&device->streams[0], work, samples);
    *gate = ticket;
    return collect_samples(&device->streams[0], samples);
}

/* The warm-up comes before the gate, since loading a kernel on first use may wait for an idle GPU.
 */
static struct fbw_timing time_once(struct fbw_device *device, const struct fbw_work *work,
                                   int samples)
{
    work->launch(work, main_stream(device));
    struct fbw_timing timing = fbw_time_warm(device, work, samples);
    timing.launches++;
    return timing;
}

struct fbw_timing fbw_time(struct fbw_device *device, const struct fbw_work *work, int samples)
{
    fbw_clear_counters(device);
    return time_once(device, work, samples);
}

static struct fbw_spread spread_of(struct fbw_timing timing)
{
    return fbw_spread_of(timing.seconds, timing.count);
}

struct fbw_timing fbw_time_steady(struct fbw_device *device, const struct fbw_work *work,
                                  int samples)
{
    struct fbw_timing best = fbw_time(device, work, samples);
    double quickest_s = spread_of(best).min;
    int launches = best.launches;
    for (int i = 1; i < TIMINGS_MAX && spread_of(best).median > STEADY_RATIO * quickest_s; i++) {
        struct fbw_timing again = time_once(device, work, samples);
        launches += again.launches;
        quickest_s = fmin(quickest_s, spread_of(again).min);
        if (spread_of(again).median < spread_of(best).median)
            best = again;
    }
    best.launches = launches;
    return best;
}

void fbw_hand_over(const struct fbw_stream *from, const struct fbw_stream *to)
{
    cudaEventRecord(from->handover, from->handle);
    cudaStreamWaitEvent(to->handle, from->handover, 0);
}

struct side {
    struct fbw_device *device;
    const struct fbw_stream *stream;
    const struct fbw_work *work;
    int samples;
};

static void queue_side(const struct side *side)
{
    side->work->launch(side->work, side->stream->handle);
    queue_samples(side->stream, side->work, side->samples);
}

static void *queue_side_apart(void *argument)
{
    const struct side *side = argument;
    cudaSetDevice(side->device->ordinal);
    queue_side(side);
    side->device->thread_error = cudaGetLastError();
    return NULL;
}

/* A copy of pageable memory blocks its caller, so each side has a thread of its own. */
void fbw_time_both(struct fbw_device *device, const struct fbw_work works[2], int samples,
                   struct fbw_timing timings[2])
{
    struct side sides[2] = {{device, &device->streams[0], &works[0], samples},
                            {device, &device->streams[1], &works[1], samples}};
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, queue_side_apart, &sides[1]) == 0;
    queue_side(&sides[0]);
    if (started)
        pthread_join(thread, NULL);
    else
        queue_side(&sides[1]);
    for (int i = 0; i < 2; i++) {
        timings[i] = collect_samples(sides[i].stream, samples);
        timings[i].launches++;
    }
    for (int i = 0; i < 2; i++) {
        cudaEvent_t other_end = sides[1 - i].stream->events[samples];
        while (timings[i].count > 1 &&
               fbw_elapsed_s(sides[i].stream->events[timings[i].count], other_end) < 0)
            timings[i].count--;
    }
}

void fbw_clear_counters(struct fbw_device *device)
{
    cudaMemsetAsync(device->counters, 0, sizeof *device->counters, main_stream(device));
}

const struct fbw_counters *fbw_read_counters(struct fbw_device *device)
{
    cudaMemcpyAsync(device->counters_read, device->counters, sizeof *device->counters,
                    cudaMemcpyDeviceToHost, main_stream(device));
    cudaStreamSynchronize(main_stream(device));
    return device->counters_read;
}

double fbw_count_wrong_words(struct fbw_device *device, const void *buffer, size_t bytes,
                             struct fbw_image image)
{
    struct fbw_work work = {
        .from = buffer, .bytes = bytes, .image = image, .counters = device->counters};
    fbw_clear_counters(device);
    fbw_launch_check(&work, main_stream(device));
    return (double)fbw_read_counters(device)->wrong_words;
}

double fbw_count_wrong_sums(struct fbw_device *device, uint32_t seed, struct fbw_word_set words,
                            uint64_t times)
{
    struct fbw_work work = {.words = words, .image.seed = seed, .counters = device->counters};
    fbw_launch_expect(&work, main_stream(device));
    const struct fbw_sum *sums = fbw_read_counters(device)->sums;
    uint64_t difference = 0;
    for (int i = 0; i < FBW_SUMS; i++)
        difference += sums[i].read - sums[i].expected * times;
    return difference != 0;
}

struct fbw_word_set fbw_all_words(size_t bytes)
{
    return (struct fbw_word_set){.step = 1, .count = bytes / sizeof(uint32_t)};
}

void fbw_launch_memcpy(const struct fbw_work *work, cudaStream_t stream)
{
    cudaMemcpyAsync(work->to, work->from, work->bytes, cudaMemcpyDefault, stream);
}

struct fbw_work fbw_fma_work(const struct fbw_device *device, void *to, const void *from)
{
    return (struct fbw_work){.launch = fbw_launch_fma,
                             .to = to,
                             .from = from,
                             .bytes = fbw_smaller(device->buffer_bytes / 8, 64 * FBW_MIB),
                             .repeats = FMA_ROUNDS};
}

struct fbw_image fbw_fma_image(const struct fbw_work *work, struct fbw_image input)
{
    return (struct fbw_image){.form = FBW_FORM_ITERATED, .seed = input.seed, .size = work->repeats};
}
