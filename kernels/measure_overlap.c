/* The pipeline: pinned floats go up, are iterated in place and come down, chunk by chunk, with a
 * stream for each stage. */
#include "common/stats.h"
#include "kernels/measure.h"

enum stage { UPLOAD, COMPUTE, DOWNLOAD, STAGES };
enum { EFFICIENCY_CHUNKS_MIN = 16, EFFICIENCY_CHUNKS_MAX = 64 };
enum { CHUNKS_MAX = 256, TIMELINE_CHUNKS = 8, PROBE_ROUNDS = 512 };
enum { TIMELINE_MARKS = TIMELINE_CHUNKS * STAGES * 2 };
enum { CURVE_PASSES = 2 }; /* Each takes some 10 ms, while the socket's other GPUs wait. */

/* The middle stage's time as a share of the copies': it takes real overlap to hide it, and on a
 * fast link or a slow one the copies remain the limit. */
static const double COMPUTE_SHARE = 0.85;

/* The host needs some 20 us to queue a chunk, which is longer than one of 64 lasts over C2C. */
static const double CHUNK_MIN_S = 50e-6;

struct pipeline {
    struct fbw_device *device;
    struct fbw_work stages[STAGES]; /* Over the whole buffer. */
    struct fbw_image input;
    double duplex_s; /* Of the two copies alone, roughly. */
    int chunks, turns;
    cudaEvent_t *events; /* If set, records each stage's start and end, chunk by chunk. */
};

static struct fbw_work chunk_of(struct fbw_work work, int chunk, int chunks)
{
    work.bytes /= chunks;
    work.to = (char *)work.to + chunk * work.bytes;
    work.from = (const char *)work.from + chunk * work.bytes;
    return work;
}

/* One pass, which starts and ends on `stream`, the first stream. */
static void launch_pass(const struct fbw_work *work, cudaStream_t stream)
{
    (void)stream;
    const struct pipeline *pipeline = work->context;
    const struct fbw_stream *streams = pipeline->device->streams;
    cudaEvent_t *event = pipeline->events;
    for (int chunk = 0; chunk < pipeline->chunks; chunk++) {
        for (enum stage stage = UPLOAD; stage < STAGES; stage++) {
            struct fbw_work part = chunk_of(pipeline->stages[stage], chunk, pipeline->chunks);
            if (stage != UPLOAD)
                fbw_hand_over(&streams[stage - 1], &streams[stage]);
            if (event)
                cudaEventRecord(*event++, streams[stage].handle);
            part.launch(&part, streams[stage].handle);
            if (event)
                cudaEventRecord(*event++, streams[stage].handle);
        }
    }
    fbw_hand_over(&streams[DOWNLOAD], &streams[UPLOAD]);
}

/* The pipeline's two copies alone, side by side. They start and end together, as they must in the
 * pipeline, where a link that favours one direction gains nothing by it. */
static void launch_duplex(const struct fbw_work *work, cudaStream_t stream)
{
    const struct pipeline *pipeline = work->context;
    const struct fbw_stream *streams = pipeline->device->streams;
    struct fbw_work upload = pipeline->stages[UPLOAD], download = pipeline->stages[DOWNLOAD];
    upload.bytes = download.bytes = work->bytes;
    download.from = pipeline->device->buffers[1];
    fbw_hand_over(&streams[UPLOAD], &streams[DOWNLOAD]);
    upload.launch(&upload, stream);
    download.launch(&download, streams[DOWNLOAD].handle);
    fbw_hand_over(&streams[DOWNLOAD], &streams[UPLOAD]);
}

static double median_s(struct fbw_device *device, const struct fbw_work *work)
{
    struct fbw_timing timing = fbw_time(device, work, FBW_POINT_SAMPLES);
    return fbw_median(timing.seconds, timing.count);
}

static void balance_stages(struct pipeline *pipeline)
{
    enum { PARTS = 8 };
    struct fbw_work compute = chunk_of(pipeline->stages[COMPUTE], 0, PARTS);
    struct fbw_work duplex = {launch_duplex, .bytes = compute.bytes, .context = pipeline};
    double duplex_s = median_s(pipeline->device, &duplex);
    double rounds = PROBE_ROUNDS * COMPUTE_SHARE * duplex_s / median_s(pipeline->device, &compute);
    pipeline->stages[COMPUTE].repeats = (uint32_t)fmin(fmax(rounds, 1), 1e5);
    pipeline->duplex_s = PARTS * duplex_s;
}

static struct pipeline open_pipeline(struct fbw_tester *tester)
{
    struct fbw_device *device = &tester->device;
    struct fbw_hostmem_buffers host = fbw_hostmem_buffers(&tester->host, FBW_PINNED);
    char *buffer = device->buffers[0];
    struct pipeline pipeline = {
        .device = device,
        .input = fbw_fresh_image(device, FBW_FORM_FLOATS),
        .stages = {{fbw_launch_memcpy, .to = buffer, .from = host.up, .bytes = host.bytes},
                   {fbw_launch_fma, .to = buffer, .from = buffer, .bytes = host.bytes,
                    .repeats = PROBE_ROUNDS},
                   {fbw_launch_memcpy, .to = host.down, .from = buffer, .bytes = host.bytes}}};
    fbw_fill_input(device, host.up, host.bytes, pipeline.input);
    fbw_fill(device, device->buffers[1], host.bytes, fbw_fresh_image(device, FBW_FORM_WORDS));
    balance_stages(&pipeline);
    return pipeline;
}

static struct fbw_checked verify(const struct pipeline *pipeline)
{
    const struct fbw_work *compute = &pipeline->stages[COMPUTE];
    struct fbw_image output = fbw_fma_image(compute, pipeline->input);
    return (struct fbw_checked){compute->bytes, fbw_count_wrong_words(pipeline->device,
                                                                      pipeline->stages[DOWNLOAD].to,
                                                                      compute->bytes, output)};
}

static struct fbw_result run_pipeline(struct pipeline *pipeline, enum fbw_test test, int chunks,
                                      int samples)
{
    struct fbw_work pass = {.launch = launch_pass, .context = pipeline};
    pipeline->chunks = chunks;
    pipeline->stages[COMPUTE].repeats++; /* So that the last run's output cannot pass for this. */
    struct fbw_timing timing = fbw_time_warm(pipeline->device, &pass, samples);
    struct fbw_checked checked = verify(pipeline);
    return fbw_rate_result(test, &timing, (double)checked.buffer_bytes, checked);
}

void fbw_measure_serial(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct pipeline pipeline = open_pipeline(tester);
    fbw_results_put(&tester->ready, run_pipeline(&pipeline, binding->test, 1, FBW_POINT_SAMPLES));
}

void fbw_measure_pipeline(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct pipeline pipeline = open_pipeline(tester);
    size_t bytes = pipeline.stages[UPLOAD].bytes;
    struct fbw_curve curve = {0};
    for (int chunks = 4; chunks <= CHUNKS_MAX; chunks *= 2)
        fbw_curve_add(&curve, chunks, run_pipeline(&pipeline, binding->test, chunks, CURVE_PASSES));
    struct fbw_result result = fbw_curve_result(&curve, bytes);
    double chunk_kib = (double)bytes / FBW_KIB / curve.axis[fbw_curve_best(&curve)];
    fbw_results_put(&tester->ready, fbw_derived_result(binding->with[0], chunk_kib, &result));
    fbw_results_put(&tester->ready, result);
}

static void launch_in_turn(const struct fbw_work *work, cudaStream_t stream)
{
    struct pipeline *pipeline = work->context;
    (pipeline->turns++ % 2 ? launch_duplex : launch_pass)(work, stream);
}

/* Each pass is set against the copies just before it, so a neighbour who loads the host for a
 * while slows both sides of the ratio. The warm-up and the last turn are passes. */
void fbw_measure_efficiency(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct pipeline pipeline = open_pipeline(tester);
    const struct fbw_work *compute = &pipeline.stages[COMPUTE];
    struct fbw_work turns = {launch_in_turn, .bytes = compute->bytes, .context = &pipeline};
    double compute_s = fbw_time(pipeline.device, compute, 1).seconds[0], percents[FBW_SAMPLES];
    int samples = tester->suite == FBW_QUICK ? FBW_POINT_SAMPLES : FBW_SAMPLES;
    pipeline.chunks = EFFICIENCY_CHUNKS_MAX;
    while (pipeline.chunks > EFFICIENCY_CHUNKS_MIN &&
           pipeline.duplex_s / pipeline.chunks < CHUNK_MIN_S)
        pipeline.chunks /= 2;
    struct fbw_timing timing = fbw_time(pipeline.device, &turns, 2 * samples);
    /* A small card meets its power cap meanwhile, and arithmetic becomes the slowest stage. */
    compute_s = fmax(compute_s, fbw_time(pipeline.device, compute, 1).seconds[0]);
    for (int i = 0; i < samples; i++)
        percents[i] = 100 * fmax(timing.seconds[2 * i], compute_s) / timing.seconds[2 * i + 1];
    fbw_results_put(&tester->ready,
                    fbw_figures_result(binding->test, percents, samples, verify(&pipeline)));
}

void fbw_measure_timeline(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct pipeline pipeline = open_pipeline(tester);
    cudaEvent_t events[TIMELINE_MARKS] = {0};
    double times_ms[TIMELINE_MARKS];
    for (int i = 0; i < TIMELINE_MARKS; i++)
        cudaEventCreate(&events[i]);
    pipeline.events = events;
    struct fbw_result pass = run_pipeline(&pipeline, binding->test, TIMELINE_CHUNKS, 1);
    for (int i = 0; i < TIMELINE_MARKS; i++)
        times_ms[i] = round(1e6 * fbw_elapsed_s(events[0], events[i])) / 1e3;
    for (int i = 0; i < TIMELINE_MARKS; i++)
        cudaEventDestroy(events[i]);
    struct fbw_result result =
        fbw_derived_result(binding->test, times_ms[TIMELINE_MARKS - 1], &pass);
    fbw_result_clear(&pass);
    fbw_result_set_values(&result, times_ms, NULL, TIMELINE_MARKS);
    fbw_results_put(&tester->ready, result);
}
