/* The load under which links, clocks and heat are read. A thread keeps the SMs alternating between
 * a timed copy and arithmetic, and the host link busy both ways. */
#include <pthread.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "kernels/measure.h"

enum part { COPY, ARITHMETIC, UPLOAD, DOWNLOAD, PARTS };

struct fbw_load {
    struct fbw_device *device;
    struct fbw_work parts[PARTS]; /* The image of each is what it must leave. */
    double duration_s;
    pthread_t thread;
    double *rates;
    size_t rate_count;
};

/* A slow link must not hold up the SMs, so it gets its next copy only when it is idle. */
static void top_up(const struct fbw_work *work, const struct fbw_stream *stream)
{
    if (cudaStreamQuery(stream->handle) == cudaSuccess)
        work->launch(work, stream->handle);
}

static void *keep_busy(void *argument)
{
    struct fbw_load *load = argument;
    const struct fbw_work *parts = load->parts;
    const struct fbw_stream *streams = load->device->streams;
    double end_s = fbw_now_s() + load->duration_s;
    cudaSetDevice(load->device->ordinal);
    do {
        top_up(&parts[UPLOAD], &streams[1]);
        top_up(&parts[DOWNLOAD], &streams[2]);
        cudaEventRecord(streams->events[0], streams->handle);
        parts[COPY].launch(&parts[COPY], streams->handle);
        cudaEventRecord(streams->events[1], streams->handle);
        parts[ARITHMETIC].launch(&parts[ARITHMETIC], streams->handle);
        /* The arithmetic covers the time that this thread takes to queue more. */
        cudaEventSynchronize(streams->events[1]);
        *FBW_APPEND(load->rates, load->rate_count) =
            2.0 * (double)parts[COPY].bytes /
            fbw_elapsed_s(streams->events[0], streams->events[1]) / 1e9;
    } while (cudaPeekAtLastError() == cudaSuccess && fbw_now_s() < end_s);
    load->device->thread_error = cudaGetLastError();
    return NULL;
}

static void lay_out(struct fbw_load *load, struct fbw_hostmem_buffers host)
{
    struct fbw_device *device = load->device;
    char *source = device->buffers[0], *spare = device->buffers[2];
    size_t half_bytes = device->buffer_bytes / 2, link_bytes = fbw_smaller(host.bytes, half_bytes);
    struct fbw_image floats = fbw_fresh_image(device, FBW_FORM_FLOATS);
    struct fbw_image words = fbw_fresh_image(device, FBW_FORM_WORDS);
    fbw_fill_input(device, source, device->buffer_bytes, floats);
    fbw_fill_input(device, host.up, link_bytes, words);
    load->parts[COPY] = (struct fbw_work){fbw_launch_copy, .to = device->buffers[1],
                                          .from = source,  .bytes = device->buffer_bytes,
                                          .image = floats, .tuning = {FBW_BLOCK, 16}};
    load->parts[ARITHMETIC] = fbw_fma_work(device, spare, source);
    load->parts[ARITHMETIC].image = fbw_fma_image(&load->parts[ARITHMETIC], floats);
    load->parts[UPLOAD] = (struct fbw_work){fbw_launch_memcpy, .to = spare + half_bytes,
                                            .from = host.up, .bytes = link_bytes, .image = words};
    load->parts[DOWNLOAD] = (struct fbw_work){fbw_launch_memcpy, .to = host.down, .from = source,
                                              .bytes = link_bytes, .image = floats};
}

int fbw_tester_start_load(struct fbw_tester *tester, double duration_s,
                          struct fbw_device_error *err)
{
    cudaSetDevice(tester->device.ordinal);
    if (fbw_hostmem_provide(&tester->host, &tester->device, 1U << FBW_PINNED, err) < 0)
        return -1;
    struct fbw_load *load = fbw_alloc(1, sizeof *load);
    load->device = &tester->device;
    load->duration_s = duration_s;
    tester->prepared_for = NULL;
    lay_out(load, fbw_hostmem_buffers(&tester->host, FBW_PINNED));
    int status = fbw_device_check(load->device, "starting the load", err);
    if (status == 0 && pthread_create(&load->thread, NULL, keep_busy, load) != 0) {
        fbw_error_set(&err->error, "cannot start a thread; raise the limit on processes");
        status = fbw_device_our_limit(err);
    }
    if (status == 0)
        tester->load = load;
    else
        free(load);
    return status;
}

int fbw_tester_finish_load(struct fbw_tester *tester, struct fbw_result *result,
                           struct fbw_device_error *err)
{
    struct fbw_load *load = tester->load;
    *result = fbw_result_unknown(FBW_SUSTAINED_BANDWIDTH);
    if (!load)
        return 0;
    pthread_join(load->thread, NULL);
    cudaDeviceSynchronize();
    struct fbw_checked checked = {.buffer_bytes = tester->device.buffer_bytes};
    for (const struct fbw_work *part = load->parts; part < load->parts + PARTS; part++)
        checked.mismatches +=
            fbw_count_wrong_words(load->device, part->to, part->bytes, part->image);
    int status = fbw_device_check(load->device, "under load", err);
    if (status == 0)
        *result = fbw_figures_result(result->test, load->rates, load->rate_count, checked);
    fbw_round_result(result);
    free(load->rates);
    free(load);
    tester->load = NULL;
    return status;
}
