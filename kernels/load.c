/* Load that a thread keeps up for a time, while the caller reads links, clocks and heat. It goes in
 * rounds of a timed part and a part that covers the time which the thread takes to queue more. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "kernels/measure.h"
#include "kernels/products.h"

enum part { TIMED, COVER, UPLOAD, DOWNLOAD, PARTS };

static const double longest_sleep_s = 0.05;

struct fbw_load {
    struct fbw_device *device;
    struct fbw_load_setup setup;
    struct fbw_work parts[PARTS]; /* Each with an image must leave it in `to`. */
    bool multiplies;
    double amount; /* The bytes or operations of the timed part. */
    pthread_t thread;
    atomic_bool is_stopped;
    size_t rounds;
    double timed_s; /* Of them all. A card that stalls now and then would pass with a median. */
};

/* A slow link must not hold up the SMs, so it gets its next copy only when it is idle. */
static void top_up(const struct fbw_work *work, const struct fbw_stream *stream)
{
    if (work->launch && cudaStreamQuery(stream->handle) == cudaSuccess)
        work->launch(work, stream->handle);
}

static void run_round(struct fbw_load *load)
{
    const struct fbw_work *parts = load->parts;
    const struct fbw_stream *streams = load->device->streams;
    top_up(&parts[UPLOAD], &streams[1]);
    top_up(&parts[DOWNLOAD], &streams[2]);
    cudaEventRecord(streams->events[0], streams->handle);
    parts[TIMED].launch(&parts[TIMED], streams->handle);
    cudaEventRecord(streams->events[1], streams->handle);
    parts[COVER].launch(&parts[COVER], streams->handle);
    cudaEventSynchronize(streams->events[1]);
    load->timed_s += fbw_elapsed_s(streams->events[0], streams->events[1]);
    load->rounds++;
}

/* How long until the load is next to be on. */
static double rest_s(const struct fbw_load_setup *setup)
{
    double since_s = fbw_now_s() - setup->start_s;
    if (since_s < 0)
        return -since_s;
    double into_s = setup->period_s > 0 ? fmod(since_s, setup->period_s) : 0;
    return into_s > setup->period_s / 2 ? setup->period_s - into_s : 0;
}

static void *keep_busy(void *argument)
{
    struct fbw_load *load = argument;
    double end_s = load->setup.start_s + load->setup.duration_s;
    cudaSetDevice(load->device->ordinal);
    do {
        double wait_s = rest_s(&load->setup);
        if (wait_s > 0)
            fbw_sleep_s(fmin(wait_s, longest_sleep_s));
        else
            run_round(load);
    } while (cudaPeekAtLastError() == cudaSuccess && !load->is_stopped && fbw_now_s() < end_s);
    load->device->thread_error = cudaGetLastError();
    return NULL;
}

/* The sign changes each time, so that no product passes for the next. */
static void launch_checked_products(const struct fbw_work *work, cudaStream_t stream)
{
    struct fbw_work one = *work;
    for (one.product.scale = -1; one.product.scale <= 1; one.product.scale += 2) {
        fbw_launch_product(&one, stream);
        fbw_queue_product_check(&one, stream);
    }
}

/* Where flips are injected, the last product of the timed part is spoiled and checked again. */
static void launch_flipped_product(const struct fbw_work *work, cudaStream_t stream)
{
    fbw_launch_flip_bit(work->to, stream);
    fbw_queue_product_check(work, stream);
}

static bool lay_out_products(struct fbw_load *load, struct fbw_cublas *cublas)
{
    struct fbw_device *device = load->device;
    struct fbw_work work;
    enum fbw_number number = fbw_multiplies(device, FBW_BF16) ? FBW_BF16 : FBW_FP16;
    if (fbw_lay_out_product(device, cublas, number, FBW_FOR_LOAD, &work) < 0)
        return false;
    /* The first launch loads the kernel, and is the likeliest to fail. */
    work.launch(&work, device->streams[0].handle);
    work.launch = launch_checked_products;
    load->parts[TIMED] = load->parts[COVER] = work;
    if (device->injects_flips)
        load->parts[COVER].launch = launch_flipped_product;
    load->amount = 2 * fbw_product_operations(work.product);
    return !cublas->has_failed;
}

static void lay_out_copies(struct fbw_load *load, struct fbw_hostmem_buffers host)
{
    struct fbw_device *device = load->device;
    char *source = device->buffers[0], *target = device->buffers[1], *spare = device->buffers[2];
    size_t half_bytes = device->buffer_bytes / 2, link_bytes = fbw_smaller(host.bytes, half_bytes);
    struct fbw_image floats = fbw_fresh_image(device, FBW_FORM_FLOATS);
    struct fbw_image words = fbw_fresh_image(device, FBW_FORM_WORDS);
    fbw_fill_input(device, source, device->buffer_bytes, floats);
    fbw_fill_input(device, host.up, link_bytes, words);
    load->amount = 2.0 * (double)device->buffer_bytes;
    load->parts[TIMED] = (struct fbw_work){fbw_launch_copy, .to = target,
                                           .from = source,  .bytes = device->buffer_bytes,
                                           .image = floats, .tuning = {FBW_BLOCK, 16}};
    if (load->setup.kind == FBW_LOAD_COPIES) {
        load->parts[COVER] =
            (struct fbw_work){fbw_launch_check, .from = target, .bytes = device->buffer_bytes,
                              .image = floats, .counters = device->counters};
    } else {
        load->parts[COVER] = fbw_fma_work(device, spare, source);
        load->parts[COVER].image = fbw_fma_image(&load->parts[COVER], floats);
    }
    load->parts[UPLOAD] = (struct fbw_work){fbw_launch_memcpy, .to = spare + half_bytes,
                                            .from = host.up, .bytes = link_bytes, .image = words};
    load->parts[DOWNLOAD] = (struct fbw_work){fbw_launch_memcpy, .to = host.down, .from = source,
                                              .bytes = link_bytes, .image = floats};
}

int fbw_tester_start_load(struct fbw_tester *tester, struct fbw_load_setup setup,
                          struct fbw_device_error *err)
{
    cudaSetDevice(tester->device.ordinal);
    if (fbw_hostmem_provide(&tester->host, &tester->device, 1U << FBW_PINNED, err) < 0)
        return -1;
    struct fbw_load *load = fbw_alloc(1, sizeof *load);
    load->device = &tester->device;
    load->setup = setup;
    tester->prepared_for = NULL;
    load->multiplies = setup.kind == FBW_LOAD_PRODUCTS && lay_out_products(load, &tester->cublas);
    if (!load->multiplies)
        lay_out_copies(load, fbw_hostmem_buffers(&tester->host, FBW_PINNED));
    fbw_clear_counters(load->device);
    int status = fbw_device_check(load->device, "starting the load", err);
    if (setup.start_s == 0)
        load->setup.start_s = fbw_now_s();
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

void fbw_tester_stop_load(struct fbw_tester *tester)
{
    if (tester->load)
        tester->load->is_stopped = true;
}

/* A product that the library failed to launch is not the GPU's wrong answer. */
static struct fbw_result sum_up(struct fbw_load *load, const struct fbw_cublas *cublas)
{
    struct fbw_result result = fbw_result_unknown(FBW_SUSTAINED_BANDWIDTH);
    if (load->rounds == 0 || (load->multiplies && cublas->has_failed))
        return result;
    struct fbw_checked checked = {load->parts[TIMED].bytes,
                                  (double)fbw_read_counters(load->device)->wrong_words};
    FBW_EACH (part, load->parts, PARTS)
        if (!load->multiplies && part->to)
            checked.mismatches +=
                fbw_count_wrong_words(load->device, part->to, part->bytes, part->image);
    double rate = load->amount * (double)load->rounds / load->timed_s / 1e9;
    if (!load->multiplies)
        return fbw_figures_result(result.test, &rate, 1, checked);
    if (load->parts[TIMED].product.number == FBW_BF16)
        return fbw_figures_result(FBW_SUSTAINED_BF16, &rate, 1, checked);
    result.mismatches = checked.mismatches;
    return result;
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
    struct fbw_result measured = sum_up(load, &tester->cublas);
    int status = fbw_device_check(load->device, "under load", err);
    if (status == 0)
        *result = measured;
    else
        fbw_result_clear(&measured);
    fbw_round_result(result);
    free(load);
    tester->load = NULL;
    return status;
}

int fbw_prepare_load(struct fbw_tester *tester, struct fbw_device_error *err)
{
    struct fbw_load load = {.device = &tester->device};
    lay_out_products(&load, &tester->cublas);
    if (fbw_device_check(&tester->device, "starting the load", err) < 0)
        return -1;
    return fbw_hostmem_provide(&tester->host, &tester->device, 1U << FBW_PINNED, err);
}
