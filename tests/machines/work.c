#include "tests/machines/work.h"

#include <math.h>
#include <stdlib.h>

#include "common/text.h"
#include "kernels/sizing.h"
#include "tests/machines/buffers.h"
#include "tests/machines/contents.h"
#include "tests/machines/numa.h"

static const double latency_s = 3e-6, time_slice_s = 2e-3, noise = 0.002;

static void combine(struct standin_effect *effect, struct standin_effect more)
{
    effect->error = effect->error ? effect->error : more.error;
    effect->speed *= more.speed;
    effect->flips |= more.flips;
}

struct standin_effect standin_part_effect(int gpu, const char *part, size_t number)
{
    char key[32];
    snprintf(key, sizeof key, "%s %zu", part, number);
    return standin_apply(gpu, standin_answer(gpu, "cuda", key));
}

/* A busy neighbour gets a slice after each of ours, which a short launch may or may not meet. */
double standin_with_time_slices(int gpu, double seconds)
{
    struct standin_context *context = standin_context_of(gpu);
    if (standin_others_total(gpu, "utilization") < 50)
        return seconds;
    double slices = floor((context->slice_used_s + seconds) / time_slice_s);
    context->slice_used_s += seconds - slices * time_slice_s;
    return seconds + slices * time_slice_s;
}

static void use_host_link(struct standin_operation *operation, int gpu, enum standin_direction way,
                          int numa_node, bool is_pinned)
{
    static const char *const names[2][STANDIN_DIRECTIONS] = {
        {"host.h2d_pageable", "host.d2h_pageable"}, {"host.h2d", "host.d2h"}};
    double gb_per_s = standin_number(gpu, "rates", names[is_pinned][way]);
    if (numa_node != (int)standin_number(gpu, NULL, "numa_node"))
        gb_per_s *= standin_number(STANDIN_NODE, "host", "far_share");
    operation->gb_per_s = fmin(operation->gb_per_s, gb_per_s);
    operation->host_links[way].is_used = true;
    operation->host_links[way].gpu = gpu;
    combine(&operation->effect, standin_step(gpu, way == STANDIN_UP ? "upload" : "download"));
}

/* Without peer access the driver stages an engine's copy through the host, and a kernel faults. */
static void use_peer_link(struct standin_operation *operation, int own, int from, int to,
                          bool is_copy_engine)
{
    int other = own == from ? to : from;
    char step[16];
    snprintf(step, sizeof step, "to %d", to);
    combine(&operation->effect, standin_step(from, step));
    combine(&operation->effect, standin_step(from, "peer"));
    combine(&operation->effect, standin_step(to, "peer"));
    if (standin_context_of(own)->reaches[other]) {
        operation->gb_per_s =
            json_number_value(json_array_get(standin_answer(from, NULL, "peer_gb_per_s"), to));
    } else if (is_copy_engine) {
        int numa_node = standin_context_of(own)->numa_node;
        use_host_link(operation, from, STANDIN_DOWN, numa_node, true);
        use_host_link(operation, to, STANDIN_UP, numa_node, true);
        operation->gb_per_s *= standin_number(STANDIN_NODE, "host", "staged_share");
    } else {
        operation->effect.error = cudaErrorIllegalAddress;
    }
}

/* Leaves the rate infinite if the work stays within its GPU. */
static void route(struct standin_operation *operation, int own, bool is_copy_engine)
{
    const struct fbw_work *work = &operation->work;
    struct standin_buffer here = {.gpu = own, .bytes = SIZE_MAX};
    struct standin_buffer from = work->from ? standin_buffer_at(work->from) : here;
    struct standin_buffer to = work->to ? standin_buffer_at(work->to) : here;
    if (from.is_real || to.is_real)
        return;
    if (!is_copy_engine && (!from.bytes || !to.bytes))
        operation->effect.error = cudaErrorIllegalAddress;
    else if (from.gpu == STANDIN_HOST)
        use_host_link(operation, to.gpu == STANDIN_HOST ? own : to.gpu, STANDIN_UP,
                      standin_memory_node(work->from), from.bytes);
    else if (to.gpu == STANDIN_HOST)
        use_host_link(operation, from.gpu, STANDIN_DOWN, standin_memory_node(work->to), to.bytes);
    else if (from.gpu != own || to.gpu != own)
        use_peer_link(operation, own, from.gpu, to.gpu, is_copy_engine);
}

/* Reading takes as long as its GiBs take together. */
static struct standin_effect region_effect(int gpu, const struct fbw_work *work)
{
    struct standin_effect effect = {.speed = 1};
    struct standin_buffer from = standin_buffer_at(work->from);
    if (from.gpu != gpu || from.is_real)
        return effect;
    size_t first = (from.gpu_offset + ((uintptr_t)work->from - from.start)) / FBW_GIB;
    size_t count = (work->bytes + FBW_GIB - 1) / FBW_GIB;
    double slowness = 0;
    for (size_t gib = first; gib < first + count; gib++) {
        struct standin_effect part = standin_part_effect(gpu, "gib", gib);
        slowness += 1 / part.speed;
        combine(&effect, part);
    }
    effect.speed = (double)count / slowness;
    return effect;
}

cudaError_t standin_queue(struct standin_work work, const struct fbw_work *arguments,
                          cudaStream_t stream)
{
    struct standin_context *context = standin_current();
    if (!context)
        return cudaPeekAtLastError();
    stream = stream ? stream : context->default_stream;
    if (!work.is_copy_engine && stream->gpu != context->gpu)
        return standin_outcome(cudaErrorInvalidResourceHandle);
    int gpu = stream->gpu;
    struct standin_operation operation = {.work = *arguments,
                                          .finish = work.finish,
                                          .gb_per_s = INFINITY,
                                          .effect = standin_step(gpu, work.step)};
    if (!work.is_copy_engine)
        combine(&operation.effect, standin_step(gpu, "kernel"));
    route(&operation, gpu, work.is_copy_engine);

    double seconds = work.seconds;
    if (isfinite(operation.gb_per_s)) {
        seconds = (double)arguments->bytes / operation.gb_per_s / 1e9;
        operation.gb_per_s *= operation.effect.speed;
    } else if (work.bytes > 0) {
        combine(&operation.effect, standin_step(gpu, "memory"));
        combine(&operation.effect, region_effect(gpu, arguments));
        seconds = work.bytes / work.gb_per_s / 1e9;
    }
    double jitter = noise * (fbw_float((unsigned)gpu << 24, context->launches++) - 0.75);
    operation.left_s = latency_s + seconds * (1 + jitter) / operation.effect.speed;
    if (!work.is_copy_engine)
        operation.left_s = standin_with_time_slices(gpu, operation.left_s);
    standin_enqueue(stream, operation);
    if (fbw_same_text(getenv("CUDA_LAUNCH_BLOCKING"), "1"))
        standin_await_stream(stream);
    return standin_outcome(cudaSuccess);
}

void standin_flip_output(const struct standin_operation *operation)
{
    if (operation->effect.flips)
        standin_contents_erase((char *)operation->work.to + operation->work.bytes / 2,
                               sizeof(uint32_t));
}

void standin_finish_copy(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    standin_contents_copy(work->to, work->from, work->bytes, NULL, NULL);
    standin_flip_output(operation);
}

static void finish_real_copy(const struct standin_operation *operation)
{
    memcpy(operation->work.to, operation->work.from, operation->work.bytes);
}

static void finish_memset(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    if (standin_buffer_at(work->to).is_real)
        memset(work->to, (int)work->image.seed, work->bytes);
    else
        standin_contents_erase(work->to, work->bytes);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are NVIDIA's names. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    (void)kind;
    bool is_real = standin_buffer_at(to).is_real || standin_buffer_at(from).is_real;
    struct standin_work work = {"memcpy", true, is_real ? 0 : 2.0 * (double)bytes,
                                standin_number(stream ? stream->gpu : 0, "rates", "memory.copy"),
                                .finish = is_real ? finish_real_copy : standin_finish_copy};
    return standin_queue(work, &(struct fbw_work){.to = to, .from = from, .bytes = bytes}, stream);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream)
{
    return standin_queue((struct standin_work){"memset", true, .finish = finish_memset},
                         &(struct fbw_work){.to = to, .bytes = bytes, .image.seed = value}, stream);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
