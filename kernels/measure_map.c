/* A figure for each SM and for each GiB. The slowest one is judged, and among hundreds of samples
 * some are sure to be disturbed. So each figure is the median of its own samples, and one that
 * looks slow is sampled again before it is believed. A disturbance can only slow a sample, while a
 * fault slows them all, so the best of those tries counts. */
#include <stdlib.h>

#include "common/memory.h"
#include "common/stats.h"
#include "kernels/measure.h"

enum { RETRIES_MAX = 6 };
static const double SUSPECT_SHARE =
    0.96; /* Of the median. Healthy SMs and regions lie within 2%. */

/* The rate under which one of these is sampled again. */
static double suspect_below(const double *rates, size_t count)
{
    double *sorted = fbw_copy(rates, count, sizeof *rates);
    double median = fbw_median(sorted, count);
    free(sorted);
    return SUSPECT_SHARE * median;
}

/* The SMs that took part, in the order of their numbers. */
struct sm_map {
    int numbers[FBW_SMS_MAX];
    double rates[FBW_SMS_MAX];
    size_t count;
    double mismatches;
};

/* Runs the SMs that are not `excused`, and gives their rates by number; 0 for the others. The fill
 * pushes what an earlier launch read out of the L2 cache. */
static void sample_sms(struct fbw_device *device, const struct fbw_work *work,
                       const uint32_t *excused, struct sm_map *map, double *rates)
{
    fbw_fill_input(device, device->buffers[0], device->buffer_bytes, work->image);
    fbw_clear_counters(device);
    if (excused)
        cudaMemcpyAsync(device->counters->sm_claimed, excused, sizeof device->counters->sm_claimed,
                        cudaMemcpyHostToDevice, device->streams[0].handle);
    work->launch(work, device->streams[0].handle);
    const struct fbw_counters *counters = fbw_read_counters(device);
    for (int sm = 0; sm < FBW_SMS_MAX; sm++)
        rates[sm] =
            counters->sm_elapsed_ns[sm] ? (double)work->bytes / counters->sm_elapsed_ns[sm] : 0;
    map->mismatches += fbw_count_wrong_sums(device, work->image.seed,
                                            fbw_all_words(counters->tickets * work->bytes), 1);
}

static void sample_all_sms(struct fbw_device *device, const struct fbw_work *work,
                           struct sm_map *map)
{
    double rates[FBW_POINT_SAMPLES][FBW_SMS_MAX];
    for (int i = 0; i < FBW_POINT_SAMPLES; i++)
        sample_sms(device, work, NULL, map, rates[i]);
    for (int sm = 0; sm < FBW_SMS_MAX; sm++) {
        double samples[FBW_POINT_SAMPLES];
        size_t count = 0;
        for (int i = 0; i < FBW_POINT_SAMPLES; i++)
            if (rates[i][sm] > 0)
                samples[count++] = rates[i][sm];
        if (count > 0) {
            map->numbers[map->count] = sm;
            map->rates[map->count++] = fbw_median(samples, count);
        }
    }
}

/* A GPU that two processes share changes hands every few milliseconds, and so interrupts the same
 * SMs in every full launch. The suspects alone take less than one such time slice. */
static bool sample_suspect_sms(struct fbw_device *device, const struct fbw_work *work,
                               struct sm_map *map)
{
    uint32_t excused[FBW_SMS_MAX] = {0};
    double limit = suspect_below(map->rates, map->count), rates[FBW_SMS_MAX];
    bool has_suspects = false;
    for (size_t i = 0; i < map->count; i++) {
        excused[map->numbers[i]] = map->rates[i] >= limit;
        has_suspects |= map->rates[i] < limit;
    }
    if (!has_suspects)
        return false;
    sample_sms(device, work, excused, map, rates);
    for (size_t i = 0; i < map->count; i++)
        if (map->rates[i] < limit)
            map->rates[i] = fmax(map->rates[i], rates[map->numbers[i]]);
    return true;
}

void fbw_measure_sm_map(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    size_t share_bytes = fbw_power_of_two_within(device->buffer_bytes / device->sm_count);
    struct fbw_work work = {.launch = binding->launch,
                            .from = device->buffers[0],
                            .bytes = fbw_smaller(share_bytes, 16 * FBW_MIB),
                            .image = fbw_fresh_image(device, FBW_FORM_WORDS),
                            .sm_count = device->sm_count,
                            .counters = device->counters};
    struct sm_map map = {0};
    sample_all_sms(device, &work, &map);
    for (int i = 0; i < RETRIES_MAX && sample_suspect_sms(device, &work, &map); i++)
        continue;
    struct fbw_checked checked = {work.bytes, map.mismatches};
    fbw_results_put(&tester->ready,
                    fbw_map_result(binding->test, map.rates, NULL, map.count, checked));
}

/* The driver scrubs freed memory with the copy engines, which halves uploads for some tenths of a
 * second. So what is taken here is kept until the card is closed. */
static void take_free_memory(struct fbw_device *device)
{
    size_t free_bytes = 0, total_bytes = 0;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    for (; free_bytes >= FBW_GIB + FBW_RESERVE_BYTES; free_bytes -= FBW_GIB) {
        void *start = NULL;
        cudaError_t code = cudaMalloc(&start, FBW_GIB);
        if (code == cudaErrorMemoryAllocation)
            cudaGetLastError(); /* It was taken meanwhile, which is no fault. */
        if (code != cudaSuccess)
            return;
        *FBW_APPEND(device->spare_gibs, device->spare_count) = start;
    }
}

struct region {
    char *start;
    struct fbw_image image;
};

static struct region *list_regions(const struct fbw_device *device, size_t bytes, size_t *count)
{
    size_t own = FBW_BUFFERS * (device->buffer_bytes / bytes), at = 0;
    struct region *regions = fbw_alloc(own + device->spare_count, sizeof *regions);
    for (int i = 0; i < FBW_BUFFERS; i++)
        for (size_t offset = 0; offset < device->buffer_bytes; offset += bytes)
            regions[at++].start = device->buffers[i] + offset;
    for (size_t i = 0; i < device->spare_count; i++)
        regions[at++].start = device->spare_gibs[i];
    *count = at;
    return regions;
}

static double time_region(struct fbw_device *device, const struct fbw_binding *binding,
                          const struct region *region, struct fbw_checked *checked)
{
    size_t bytes = checked->buffer_bytes;
    struct fbw_work work = {.launch = binding->launch,
                            .from = region->start,
                            .bytes = bytes,
                            .repeats = 1,
                            .tuning = binding->tunings[0],
                            .counters = device->counters};
    struct fbw_timing timing = fbw_time(device, &work, FBW_POINT_SAMPLES);
    double wrong_sums =
        fbw_count_wrong_sums(device, region->image.seed, fbw_all_words(bytes), timing.launches);
    checked->mismatches +=
        fmax(wrong_sums, fbw_count_wrong_words(device, region->start, bytes, region->image));
    return fbw_rate_result(binding->test, &timing, (double)bytes, *checked).median;
}

/* All is written before any is read, so that two addresses which share a cell show. */
void fbw_measure_memory_map(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    struct fbw_checked checked = {.buffer_bytes = fbw_smaller(device->buffer_bytes, FBW_GIB)};
    /* Smaller buffers mean that little is free; shared memory is the host's too. */
    if (checked.buffer_bytes == FBW_GIB && !device->shares_host_memory)
        take_free_memory(device);
    size_t count;
    struct region *regions = list_regions(device, checked.buffer_bytes, &count);
    for (size_t i = 0; i < count; i++) {
        regions[i].image = fbw_fresh_image(device, FBW_FORM_WORDS);
        fbw_fill_input(device, regions[i].start, checked.buffer_bytes, regions[i].image);
    }
    double *rates = fbw_alloc(count, sizeof *rates);
    for (size_t i = 0; i < count; i++)
        rates[i] = time_region(device, binding, &regions[i], &checked);
    /* A second sample finds the same wrong words again, so it counts only if the first had none. */
    struct fbw_checked again = checked;
    double limit = suspect_below(rates, count);
    for (int retry = 0; retry < RETRIES_MAX; retry++)
        for (size_t i = 0; i < count; i++)
            if (rates[i] < limit)
                rates[i] = fmax(rates[i], time_region(device, binding, &regions[i], &again));
    if (checked.mismatches == 0)
        checked.mismatches = again.mismatches;
    fbw_results_put(&tester->ready, fbw_map_result(binding->test, rates, NULL, count, checked));
    free(regions);
    free(rates);
}
