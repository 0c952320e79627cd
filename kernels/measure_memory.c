/* Device memory: its peaks, the access patterns and latency hiding. */
#include "common/memory.h"
#include "kernels/measure.h"
#include "kernels/predict.h"

static struct fbw_work work_over(struct fbw_device *device, const struct fbw_binding *binding,
                                 size_t bytes_max)
{
    return (struct fbw_work){.launch = binding->launch,
                             .from = device->buffers[0],
                             .to = device->buffers[1],
                             .with = device->buffers[2],
                             .bytes = fbw_smaller(device->buffer_bytes, bytes_max),
                             .counters = device->counters,
                             .image = fbw_fresh_image(device, FBW_FORM_WORDS),
                             .repeats = 1,
                             .sm_count = device->sm_count};
}

static struct fbw_image other_image(struct fbw_image image)
{
    image.seed = ~image.seed;
    return image;
}

/* The better of two launches decides, since a disturbance can only make one slower. */
static struct fbw_tuning fastest_tuning(struct fbw_device *device,
                                        const struct fbw_binding *binding, struct fbw_work work)
{
    struct fbw_tuning best = binding->tunings[0];
    double best_s = INFINITY;
    for (int i = 0; i < FBW_TUNINGS_MAX && binding->tunings[i].threads; i++) {
        work.tuning = binding->tunings[i];
        struct fbw_timing timing = fbw_time(device, &work, 2);
        double launch_s = fmin(timing.seconds[0], timing.seconds[1]);
        if (launch_s < best_s) {
            best_s = launch_s;
            best = work.tuning;
        }
    }
    return best;
}

static void lay_out_stream(struct fbw_device *device, const struct fbw_binding *binding,
                           struct fbw_work *work)
{
    enum fbw_form input = binding->result == FBW_FORM_TRIAD ? FBW_FORM_FLOATS : FBW_FORM_WORDS;
    work->image = fbw_fresh_image(device, input);
    if (binding->reads > 0)
        fbw_fill_input(device, device->buffers[0], work->bytes, work->image);
    if (binding->reads > 1)
        fbw_fill(device, device->buffers[2], work->bytes, other_image(work->image));
}

void fbw_measure_stream(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    struct fbw_work work = work_over(device, binding, FBW_BUFFER_BYTES_MAX);
    lay_out_stream(device, binding, &work);
    work.tuning = fastest_tuning(device, binding, work);
    lay_out_stream(device, binding, &work); /* The trials' output must not pass for this one's. */

    struct fbw_timing timing = fbw_time_steady(device, &work, tester->headline_samples);

    struct fbw_image output = {.form = binding->result, .seed = work.image.seed};
    struct fbw_checked checked = {.buffer_bytes = work.bytes};
    if (binding->reads == 0)
        fbw_inject_flip(device, work.to);
    if (binding->writes)
        checked.mismatches = fbw_count_wrong_words(device, work.to, work.bytes, output);
    else
        checked.mismatches =
            fbw_count_wrong_sums(device, output.seed, fbw_all_words(work.bytes), timing.launches);
    double bytes = (double)work.bytes * (binding->reads + binding->writes);
    fbw_results_put(&tester->ready, fbw_rate_result(binding->test, &timing, bytes, checked));
}

static double verify_pattern(struct fbw_device *device, const struct fbw_work *work,
                             struct fbw_grid grid, uint64_t launches)
{
    const struct fbw_pattern *pattern = work->pattern;
    uint32_t seed = work->image.seed;
    if (pattern->to == FBW_WALK_NONE)
        return fbw_count_wrong_sums(device, seed, fbw_pattern_words(pattern, grid),
                                    launches * fbw_pattern_readers(pattern));
    if (pattern->from == FBW_WALK_NONE)
        fbw_inject_flip(device, work->to);
    return fbw_count_wrong_words(device, work->to, work->bytes,
                                 fbw_pattern_image(pattern, grid, seed));
}

static void predict(struct fbw_result *result, double percent)
{
    struct fbw_result_detail detail = fbw_detail_of(result);
    detail.predicted_percent = percent;
    fbw_result_set_detail(result, detail);
}

void fbw_measure_pattern(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    struct fbw_work work = work_over(device, binding, FBW_PATTERN_BYTES_MAX);
    work.pattern = fbw_pattern_of(binding->test);
    struct fbw_grid grid = fbw_pattern_grid(work.pattern, work.bytes);
    if (work.pattern->from == FBW_WALK_NONE)
        fbw_fill(device, work.to, work.bytes, other_image(work.image));
    else
        fbw_fill_input(device, device->buffers[0], work.bytes, work.image);

    struct fbw_timing timing = fbw_time_steady(device, &work, FBW_SAMPLES);

    struct fbw_checked checked = {work.bytes, verify_pattern(device, &work, grid, timing.launches)};
    struct fbw_result result =
        fbw_rate_result(binding->test, &timing, fbw_pattern_bytes(work.pattern, grid), checked);
    predict(&result, fbw_predict_percent(work.pattern, grid));
    fbw_results_put(&tester->ready, result);
}

static struct fbw_result copy_by_warps(struct fbw_device *device, const struct fbw_binding *binding,
                                       int warps)
{
    struct fbw_work work = work_over(device, binding, FBW_GIB);
    work.warps = warps;
    fbw_fill_input(device, device->buffers[0], work.bytes, work.image);
    struct fbw_timing timing = fbw_time_steady(device, &work, FBW_POINT_SAMPLES);
    struct fbw_checked checked = {work.bytes,
                                  fbw_count_wrong_words(device, work.to, work.bytes, work.image)};
    return fbw_rate_result(binding->test, &timing, 2.0 * (double)work.bytes, checked);
}

void fbw_measure_warps(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    static const int warps[] = {1, 2, 4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 64};
    struct fbw_curve curve = {0};
    for (size_t i = 0; i < FBW_COUNT(warps) && warps[i] <= tester->device.warps_max; i++)
        fbw_curve_add(&curve, warps[i], copy_by_warps(&tester->device, binding, warps[i]));
    struct fbw_result result = fbw_curve_result(&curve, curve.points[0].buffer_mib * FBW_MIB);
    /* Its addresses are those of the widest copy. */
    const struct fbw_pattern *alike = fbw_pattern_of(FBW_PATTERN_WIDTH_16);
    predict(&result, fbw_predict_percent(alike, fbw_pattern_grid(alike, FBW_BUFFER_BYTES_MIN)));
    double needed = curve.axis[fbw_curve_reaching(&curve, 0.9)];
    fbw_results_put(&tester->ready, fbw_derived_result(binding->with[0], needed, &result));
    fbw_results_put(&tester->ready, result);
}
