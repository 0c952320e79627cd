#include "tests/machines/context.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/machines/clock.h"
#include "tests/machines/numa.h"

enum { CONTEXT_BYTES = 520 << 20, PEERS_MAX = 8 };
enum { MODE_PROHIBITED = 2, MODE_EXCLUSIVE = 3 }; /* nvmlComputeMode_t */

static pthread_once_t starting = PTHREAD_ONCE_INIT;
static int start_error;
static int shown[STANDIN_GPUS_MAX], shown_count; /* By ordinal. */
static struct standin_context contexts[STANDIN_GPUS_MAX];

static _Thread_local int current_ordinal;
static _Thread_local cudaError_t last_error;

cudaError_t standin_outcome(int error)
{
    if (standin_sticky_error())
        error = (int)standin_sticky_error();
    if (error)
        last_error = error;
    return error;
}

static const char *uuid_of(int gpu)
{
    return json_string_value(standin_answer(gpu, NULL, "uuid"));
}

/* CUDA puts the fastest first, unless it is told to follow the bus. */
static int list_usable(int *gpus)
{
    bool by_bus = fbw_same_text(getenv("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
    int count = 0;
    for (int gpu = 0; gpu < standin_gpu_count(); gpu++) {
        if (!standin_number(gpu, NULL, "in_cuda"))
            continue;
        int at = count++;
        for (; !by_bus && at > 0 &&
               standin_number(gpus[at - 1], "rates", "compute.fma") <
                   standin_number(gpu, "rates", "compute.fma");
             at--)
            gpus[at] = gpus[at - 1];
        gpus[at] = gpu;
    }
    return count;
}

static void apply_mask(const char *mask)
{
    int usable[STANDIN_GPUS_MAX], count = list_usable(mask ? usable : shown);
    if (!mask) {
        shown_count = count;
        return;
    }
    struct fbw_strings entries = {0};
    fbw_strings_split(&entries, mask, ",");
    for (int e = 0; e == shown_count && e < (int)entries.count && e < STANDIN_GPUS_MAX; e++) {
        char *end;
        long place = strtol(entries.items[e], &end, 10);
        for (int i = 0; i < count && e == shown_count; i++)
            if (*end ? fbw_starts_with(uuid_of(usable[i]), entries.items[e]) : place == i)
                shown[shown_count++] = usable[i];
    }
    fbw_strings_clear(&entries);
}

static void destroy_context(struct standin_context *context)
{
    if (!context->default_stream)
        return;
    int driver = standin_lock_driver();
    standin_spend("destroy_context", 1);
    standin_leave(context->gpu);
    close(driver);
    *context = (struct standin_context){0};
}

static void destroy_contexts(void)
{
    FBW_EACH (context, contexts, FBW_COUNT(contexts))
        destroy_context(context);
}

static void start(void)
{
    apply_mask(getenv("CUDA_VISIBLE_DEVICES"));
    start_error = standin_step(STANDIN_NODE, "start").error;
    for (int i = 0; i < shown_count && !start_error; i++)
        start_error = standin_step(shown[i], "start").error;
    if (!start_error && shown_count == 0)
        start_error = cudaErrorNoDevice;
    standin_spend("start_each_gpu", shown_count);
    atexit(destroy_contexts);
}

static int check_ordinal(int ordinal)
{
    pthread_once(&starting, start);
    if (start_error)
        return start_error;
    return ordinal >= 0 && ordinal < shown_count ? cudaSuccess : cudaErrorInvalidDevice;
}

int standin_gpu_at(int ordinal)
{
    return check_ordinal(ordinal) ? -1 : shown[ordinal];
}

static bool is_available(int gpu)
{
    struct standin_process workers[STANDIN_PROCESSES_MAX];
    double mode = standin_number(gpu, "nvml", "ComputeMode");
    bool is_held = standin_workers(gpu, workers) > 0 || standin_others_total(gpu, "compute") > 0;
    return mode != MODE_PROHIBITED && !(mode == MODE_EXCLUSIVE && is_held);
}

void standin_set_allocated(struct standin_context *context, size_t bytes)
{
    context->allocated_bytes = bytes;
    standin_hold_bytes(context->gpu, CONTEXT_BYTES + bytes);
}

/* Most of the work is done under the driver's lock, so a node's contexts come one at a time. */
static int create_context(int gpu)
{
    int error = standin_step(gpu, "context").error;
    if (error)
        return error;
    int driver = standin_lock_driver();
    if (!contexts[gpu].default_stream && !is_available(gpu)) {
        error = cudaErrorDevicesUnavailable;
    } else if (!contexts[gpu].default_stream) {
        standin_spend("create_context", 1);
        standin_join(gpu);
        contexts[gpu] = (struct standin_context){.gpu = gpu,
                                                 .default_stream = standin_stream_create(gpu),
                                                 .numa_node = standin_thread_node()};
        standin_set_allocated(&contexts[gpu], 0);
    }
    close(driver);
    standin_await_poll(gpu);
    return error;
}

struct standin_context *standin_context_of(int gpu)
{
    return &contexts[gpu];
}

struct standin_context *standin_current(void)
{
    int error = check_ordinal(current_ordinal);
    if (!error && !contexts[shown[current_ordinal]].default_stream)
        error = create_context(shown[current_ordinal]);
    return standin_outcome(error) ? NULL : &contexts[shown[current_ordinal]];
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are NVIDIA's names. */
cudaError_t cudaPeekAtLastError(void)
{
    standin_outcome(cudaSuccess);
    return last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error ? "a described error" : "no error";
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = (int)standin_number(STANDIN_NODE, "cuda", "version");
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    int error = check_ordinal(0);
    *count = error ? 0 : shown_count;
    return standin_outcome(error);
}

cudaError_t cudaSetDevice(int ordinal)
{
    if (check_ordinal(ordinal))
        return standin_outcome(check_ordinal(ordinal));
    current_ordinal = ordinal;
    return standin_current() ? cudaSuccess : last_error;
}

cudaError_t cudaDeviceReset(void)
{
    if (!check_ordinal(current_ordinal))
        destroy_context(&contexts[shown[current_ordinal]]);
    return standin_outcome(check_ordinal(current_ordinal));
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal)
{
    if (check_ordinal(ordinal))
        return standin_outcome(check_ordinal(ordinal));
    memset(properties, 0, sizeof *properties);
    const char *digits = uuid_of(shown[ordinal]) + strlen("GPU");
    for (size_t i = 0; i < sizeof properties->uuid.bytes; i++, digits += 2) {
        digits += *digits == '-';
        properties->uuid.bytes[i] = (char)strtol((char[]){digits[0], digits[1], 0}, NULL, 16);
    }
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int ordinal)
{
    static const char *const names[cudaDevAttrMax] = {
        [cudaDevAttrMultiProcessorCount] = "sm_count",
        [cudaDevAttrMaxThreadsPerMultiProcessor] = "sm_threads",
        [cudaDevAttrGlobalMemoryBusWidth] = "bus_bits",
        [cudaDevAttrL2CacheSize] = "l2_bytes",
        [cudaDevAttrIntegrated] = "integrated",
        [cudaDevAttrComputeCapabilityMajor] = "major",
        [cudaDevAttrComputeCapabilityMinor] = "minor",
    };
    if (check_ordinal(ordinal))
        return standin_outcome(check_ordinal(ordinal));
    if (attribute == cudaDevAttrComputeMode)
        *value = (int)standin_number(shown[ordinal], "nvml", "ComputeMode");
    else if (names[attribute])
        *value = (int)standin_number(shown[ordinal], "attributes", names[attribute]);
    else
        return standin_outcome(cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int *able, int ordinal, int peer)
{
    if (check_ordinal(ordinal) || check_ordinal(peer))
        return standin_outcome(cudaErrorInvalidDevice);
    const json_t *rates = standin_answer(shown[ordinal], NULL, "peer_gb_per_s");
    *able = json_number_value(json_array_get(rates, shown[peer])) > 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    (void)flags;
    int able = 0, partners = 0;
    struct standin_context *context = standin_current();
    if (!context || cudaDeviceCanAccessPeer(&able, current_ordinal, peer))
        return last_error;
    if (!able)
        return standin_outcome(cudaErrorPeerAccessUnsupported);
    if (context->reaches[shown[peer]])
        return standin_outcome(cudaErrorPeerAccessAlreadyEnabled);
    FBW_EACH (reaches, context->reaches, STANDIN_GPUS_MAX)
        partners += *reaches;
    int error = partners < PEERS_MAX ? standin_step(context->gpu, "enable peer").error
                                     : cudaErrorTooManyPeers;
    standin_spend("peer_access", 1);
    context->reaches[shown[peer]] = !error;
    return standin_outcome(error);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer)
{
    struct standin_context *context = standin_current();
    if (!context)
        return last_error;
    if (check_ordinal(peer) || !context->reaches[shown[peer]])
        return standin_outcome(cudaErrorPeerAccessNotEnabled);
    standin_spend("peer_access", 1);
    context->reaches[shown[peer]] = false;
    return cudaSuccess;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
