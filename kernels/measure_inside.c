/* The L2 cache, load latency and arithmetic. */
#include "kernels/measure.h"
#include "kernels/products.h"

/* A quarter of the cache, since a partitioned one keeps a copy of a line in each half. */
void fbw_measure_l2(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    size_t bytes = fbw_power_of_two_within(fbw_smaller(device->l2_bytes / 4, device->buffer_bytes));
    if (bytes == 0)
        return;
    struct fbw_image image = fbw_fresh_image(device, FBW_FORM_WORDS);
    struct fbw_work work = {.launch = binding->launch,
                            .from = device->buffers[0],
                            .bytes = bytes,
                            .repeats = device->buffer_bytes / bytes,
                            .tuning = binding->tunings[0],
                            .counters = device->counters};
    fbw_fill_input(device, device->buffers[0], bytes, image);
    struct fbw_timing timing = fbw_time_steady(device, &work, FBW_SAMPLES);
    uint64_t passes = (uint64_t)timing.launches * work.repeats;
    struct fbw_checked checked = {
        bytes, fbw_count_wrong_sums(device, image.seed, fbw_all_words(bytes), passes)};
    fbw_results_put(&tester->ready,
                    fbw_rate_result(binding->test, &timing, (double)device->buffer_bytes, checked));
}

static double count_wrong_chases(struct fbw_device *device, size_t bytes, int launches)
{
    const struct fbw_counters *counters = fbw_read_counters(device);
    uint32_t node = 0;
    uint64_t sum = 0;
    for (int step = 0; step < launches * FBW_CHASE_STEPS; step++) {
        node = fbw_next_node(node, bytes / FBW_CHASE_NODE_BYTES);
        sum += node;
    }
    return counters->node != node || counters->sums[0].read != sum;
}

/* Through memory, no node is visited twice. Through the cache, the warm-up visits them all. */
void fbw_measure_latency(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    size_t bytes = binding->cached ? (size_t)FBW_CHASE_STEPS * FBW_CHASE_NODE_BYTES
                                   : fbw_smaller(device->buffer_bytes, 256 * FBW_MIB);
    struct fbw_work work = {.launch = binding->launch,
                            .to = device->buffers[0],
                            .from = device->buffers[0],
                            .bytes = bytes,
                            .counters = device->counters};
    fbw_launch_chain(&work, device->streams[0].handle);
    fbw_inject_flip_at(device, work.to);
    /* Pushes the chain out of the cache. */
    fbw_fill(device, device->buffers[1], device->buffer_bytes,
             fbw_fresh_image(device, FBW_FORM_WORDS));
    struct fbw_timing timing = fbw_time_steady(device, &work, FBW_SAMPLES);
    struct fbw_checked checked = {bytes, count_wrong_chases(device, bytes, timing.launches)};
    fbw_results_put(&tester->ready,
                    fbw_time_result(binding->test, &timing, 1e9 / FBW_CHASE_STEPS, checked));
}

void fbw_measure_fma(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    struct fbw_image input = fbw_fresh_image(device, FBW_FORM_FLOATS);
    struct fbw_work work = fbw_fma_work(device, device->buffers[1], device->buffers[0]);
    fbw_fill_input(device, device->buffers[0], work.bytes, input);
    struct fbw_timing timing = fbw_time_steady(device, &work, tester->headline_samples);
    struct fbw_checked checked = {work.bytes, fbw_count_wrong_words(device, work.to, work.bytes,
                                                                    fbw_fma_image(&work, input))};
    double operations = 2.0 * work.repeats * (double)work.bytes / sizeof(float);
    fbw_results_put(&tester->ready, fbw_rate_result(binding->test, &timing, operations, checked));
}

/* The burst ends within some tens of milliseconds, before the power cap has taken hold. */
void fbw_measure_tensor(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    struct fbw_work work;
    if (!fbw_multiplies(device, binding->number) ||
        fbw_lay_out_product(device, &tester->cublas, binding->number, FBW_FOR_BURST, &work) < 0)
        return;
    struct fbw_timing timing = fbw_time_steady(device, &work, FBW_SAMPLES);
    if (tester->cublas.has_failed)
        return;
    fbw_inject_flip(device, work.to);
    fbw_queue_product_check(&work, device->streams[0].handle);
    struct fbw_checked checked = {work.bytes, (double)fbw_read_counters(device)->wrong_words};
    fbw_results_put(&tester->ready, fbw_rate_result(binding->test, &timing,
                                                    fbw_product_operations(work.product), checked));
}
