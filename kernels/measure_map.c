/* A figure for each SM and for each GiB. The slowest one is judged, and among hundreds of samples
 * some are sure to be disturbed. So each figure is the median of its own samples, and one that
 * looks slow is sampled again before it is believed. A disturbance can only slow a sample, while a
 * fault slows them all, so the best of those tries counts. */
#include <stdlib.h>

#include "common/memory.h"
#include "common/stats.h"
#include "kernels/measure.h"
#include "kernels/regions.h"

enum { RETRIES_MAX = 6 };

/* Of the median. Healthy SMs and regions lie within 2%. */
static const double SUSPECT_SHARE = 0.96;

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
    double amount; /* The bytes or operations of one SM in one launch. */
    /* Counts what the launch that just ended got wrong. */
    void (*verify)(struct fbw_device *device, const struct fbw_work *work, struct sm_map *map);
    int numbers[FBW_SMS_MAX];
    double rates[FBW_SMS_MAX];
    size_t count;
    double mismatches;
    bool is_wrong[FBW_SMS_MAX]; /* By number. */
};

/* Runs the SMs that are not `excused`, and gives their rates by number; 0 for the others. The fill
 * pushes what an earlier launch read out of the L2 cache, or wipes what it wrote. */
static void sample_sms(struct fbw_device *device, const struct fbw_work *work,
                       const uint32_t *excused, struct sm_map *map, double *rates)
{
    if (work->from)
        fbw_fill_input(device, device->buffers[0], device->buffer_bytes, work->image);
    else
        fbw_fill(device, work->to, work->bytes, work->image);
    fbw_clear_counters(device);
    if (excused)
        cudaMemcpyAsync(device->counters->sm_claimed, excused, sizeof device->counters->sm_claimed,
                        cudaMemcpyHostToDevice, device->streams[0].handle);
    work->launch(work, device->streams[0].handle);
    const struct fbw_counters *counters = fbw_read_counters(device);
    for (int sm = 0; sm < FBW_SMS_MAX; sm++)
        rates[sm] = counters->sm_elapsed_ns[sm] ? map->amount / counters->sm_elapsed_ns[sm] : 0;
    map->verify(device, work, map);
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

static struct fbw_result map_sms(struct fbw_device *device, enum fbw_test test,
                                 const struct fbw_work *work, struct sm_map *map)
{
    sample_all_sms(device, work, map);
    for (int i = 0; i < RETRIES_MAX && sample_suspect_sms(device, work, map); i++)
        continue;
    struct fbw_checked checked = {work->bytes, map->mismatches};
    struct fbw_result result = fbw_map_result(test, map->rates, NULL, map->count, checked);
    for (int sm = 0; sm < FBW_SMS_MAX; sm++)
        if (map->is_wrong[sm])
            fbw_result_add_wrong(&result, (struct fbw_wrong_place){.sm = sm});
    return result;
}

static void verify_reads(struct fbw_device *device, const struct fbw_work *work, struct sm_map *map)
{
    size_t bytes = device->counters_read->tickets * work->bytes;
    map->mismatches += fbw_count_wrong_sums(device, work->image.seed, fbw_all_words(bytes), 1);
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
    struct sm_map map = {.amount = (double)work.bytes, .verify = verify_reads};
    fbw_results_put(&tester->ready, map_sms(device, binding->test, &work, &map));
}

static void verify_products(struct fbw_device *device, const struct fbw_work *work,
                            struct sm_map *map)
{
    const struct fbw_counters *counters = device->counters_read;
    size_t flipped_at = (size_t)counters->sm_slot[FBW_FLIPPED_SM] * FBW_SM_PRODUCT_WORDS;
    if (counters->sm_elapsed_ns[FBW_FLIPPED_SM])
        fbw_inject_flip(device, (float *)work->to + flipped_at);
    fbw_launch_check_sm_products(work, device->streams[0].handle);
    counters = fbw_read_counters(device);
    for (int sm = 0; sm < FBW_SMS_MAX; sm++) {
        map->mismatches += counters->sm_wrong_words[sm];
        map->is_wrong[sm] |= counters->sm_wrong_words[sm] > 0;
    }
}

/* It needs no library. No sum passes 2^24: 15 x 15 x 32 x 2,048 is less. */
void fbw_measure_tensor_map(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    struct fbw_image wiped = fbw_fresh_image(device, FBW_FORM_WORDS);
    struct fbw_work work = {.launch = binding->launch,
                            .to = device->buffers[1],
                            .bytes = sizeof(float) * FBW_SM_PRODUCT_WORDS * device->sm_count,
                            .image = wiped,
                            .product = {.number = FBW_FP16,
                                        .seed = wiped.seed,
                                        .side = FBW_SM_TILES * FBW_TILE,
                                        .depth = FBW_TILE,
                                        .magnitude = 15,
                                        .scale = 2048},
                            .sm_count = device->sm_count,
                            .counters = device->counters};
    struct sm_map map = {.amount = 2.0 * FBW_SM_PRODUCT_WORDS * FBW_TILE * work.product.scale,
                         .verify = verify_products};
    if (work.bytes <= device->buffer_bytes)
        fbw_results_put(&tester->ready, map_sms(device, binding->test, &work, &map));
}

static double time_region(struct fbw_device *device, const struct fbw_binding *binding,
                          const struct fbw_region *region, struct fbw_image image,
                          struct fbw_checked *checked)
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
        fbw_count_wrong_sums(device, image.seed, fbw_all_words(bytes), timing.launches);
    checked->mismatches +=
        fmax(wrong_sums, fbw_count_wrong_words(device, region->start, bytes, image));
    struct fbw_result result = fbw_rate_result(binding->test, &timing, (double)bytes, *checked);
    fbw_result_clear(&result);
    return result.median;
}

/* All is written before any is read, so that two addresses which share a cell show. */
void fbw_measure_memory_map(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    struct fbw_checked checked = {.buffer_bytes = fbw_smaller(device->buffer_bytes, FBW_GIB)};
    struct fbw_regions listed = fbw_list_regions(device);
    struct fbw_region *regions = listed.items;
    size_t count = listed.count;
    struct fbw_image *images = fbw_alloc(count, sizeof *images);
    for (size_t i = 0; i < count; i++) {
        images[i] = fbw_fresh_image(device, FBW_FORM_WORDS);
        fbw_fill_input(device, regions[i].start, checked.buffer_bytes, images[i]);
    }
    double *rates = fbw_alloc(count, sizeof *rates);
    for (size_t i = 0; i < count; i++)
        rates[i] = time_region(device, binding, &regions[i], images[i], &checked);
    /* A second sample finds the same wrong words again, so it counts only if the first had none. */
    struct fbw_checked again = checked;
    double limit = suspect_below(rates, count);
    for (int retry = 0; retry < RETRIES_MAX; retry++)
        for (size_t i = 0; i < count; i++)
            if (rates[i] < limit)
                rates[i] =
                    fmax(rates[i], time_region(device, binding, &regions[i], images[i], &again));
    if (checked.mismatches == 0)
        checked.mismatches = again.mismatches;
    fbw_results_put(&tester->ready, fbw_map_result(binding->test, rates, NULL, count, checked));
    free(regions);
    free(images);
    free(rates);
}
