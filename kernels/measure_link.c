/* Copies between host and GPU. Uploads land in one device buffer and downloads leave from another;
 * the third stands in for pageable memory, which kernels cannot fill or check. */
#include "kernels/measure.h"

enum { COPYING_WARPS = 8 }; /* Enough for any link, and few enough for two kernels at once. */

static void copy_now(struct fbw_device *device, void *to, const void *from, size_t bytes)
{
    cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, device->streams[0].handle);
    cudaStreamSynchronize(device->streams[0].handle);
}

/* A copy whose source holds a fresh image. */
static struct fbw_work lay_out(struct fbw_tester *tester, const struct fbw_binding *binding,
                               enum fbw_direction direction, size_t bytes)
{
    struct fbw_device *device = &tester->device;
    struct fbw_hostmem_buffers host = fbw_hostmem_buffers(&tester->host, binding->host);
    char *source = direction == FBW_UP ? host.up : device->buffers[0];
    struct fbw_work work = {.launch = binding->launch,
                            .from = source,
                            .to = direction == FBW_UP ? device->buffers[1] : host.down,
                            .bytes = bytes,
                            .image = fbw_fresh_image(device, FBW_FORM_WORDS),
                            .sm_count = device->sm_count,
                            .warps = COPYING_WARPS};
    bool indirect = direction == FBW_UP && binding->host == FBW_PAGEABLE;
    fbw_fill_input(device, indirect ? device->buffers[2] : source, bytes, work.image);
    if (indirect)
        copy_now(device, source, device->buffers[2], bytes);
    return work;
}

static struct fbw_checked verify(struct fbw_device *device, const struct fbw_binding *binding,
                                 enum fbw_direction direction, const struct fbw_work *work)
{
    bool indirect = direction == FBW_DOWN && binding->host == FBW_PAGEABLE;
    if (indirect)
        copy_now(device, device->buffers[2], work->to, work->bytes);
    const void *output = indirect ? device->buffers[2] : work->to;
    return (struct fbw_checked){work->bytes,
                                fbw_count_wrong_words(device, output, work->bytes, work->image)};
}

static int samples_of(const struct fbw_tester *tester, const struct fbw_binding *binding)
{
    if (fbw_tests[binding->test].phase == FBW_PHASE_TOGETHER)
        return FBW_SAMPLES;
    return fbw_tests[binding->test].headline ? tester->headline_samples : FBW_POINT_SAMPLES;
}

void fbw_prepare_one_way(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    size_t bytes = fbw_hostmem_buffers(&tester->host, binding->host).bytes;
    tester->prepared =
        bytes ? lay_out(tester, binding, binding->direction, bytes) : (struct fbw_work){0};
}

void fbw_measure_one_way(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    const struct fbw_work *work = &tester->prepared;
    if (work->bytes == 0)
        return;
    struct fbw_timing timing = fbw_time(&tester->device, work, samples_of(tester, binding));
    struct fbw_checked checked = verify(&tester->device, binding, binding->direction, work);
    fbw_results_put(&tester->ready,
                    fbw_rate_result(binding->test, &timing, (double)work->bytes, checked));
}

void fbw_measure_duplex(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    size_t bytes = fbw_hostmem_buffers(&tester->host, binding->host).bytes;
    const enum fbw_test tests[2] = {[FBW_UP] = binding->test, [FBW_DOWN] = binding->with[0]};
    struct fbw_work works[2];
    struct fbw_timing timings[2];
    for (enum fbw_direction way = FBW_UP; way <= FBW_DOWN; way++)
        works[way] = lay_out(tester, binding, way, bytes);
    fbw_time_both(&tester->device, works, FBW_SAMPLES, timings);
    for (enum fbw_direction way = FBW_UP; way <= FBW_DOWN; way++) {
        struct fbw_checked checked = verify(&tester->device, binding, way, &works[way]);
        fbw_results_put(&tester->ready,
                        fbw_rate_result(tests[way], &timings[way], (double)bytes, checked));
    }
}

void fbw_measure_sizes(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    const size_t least_bytes = 4 * FBW_KIB;
    size_t most_bytes = fbw_smaller(tester->device.buffer_bytes, 64 * FBW_MIB);
    struct fbw_curve curve = {0};
    for (size_t bytes = least_bytes; bytes <= most_bytes; bytes *= 2) {
        struct fbw_work work = lay_out(tester, binding, binding->direction, bytes);
        int samples = bytes <= FBW_MIB ? FBW_SAMPLES_MAX : FBW_POINT_SAMPLES;
        struct fbw_timing timing = fbw_time(&tester->device, &work, samples);
        struct fbw_checked checked = verify(&tester->device, binding, binding->direction, &work);
        fbw_curve_add(&curve, (double)bytes / FBW_KIB,
                      fbw_rate_result(binding->test, &timing, (double)bytes, checked));
        if (bytes == least_bytes)
            fbw_results_put(&tester->ready,
                            fbw_time_result(binding->with[0], &timing, 1e6, checked));
    }
    struct fbw_result result = fbw_curve_result(&curve, most_bytes);
    double half_kib = round(fbw_curve_crossing(&curve, 0.5));
    fbw_results_put(&tester->ready, fbw_derived_result(binding->with[1], half_kib, &result));
    fbw_results_put(&tester->ready, result);
}
