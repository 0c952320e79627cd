/* Copies between two GPUs. A pair touches only its own two ends, so pairs that share no GPU can run
 * side by side. */
#include <stdlib.h>

#include "common/memory.h"
#include "common/record.h"
#include "kernels/measure.h"

enum { COPYING_WARPS = 32, STAGED_CHUNKS = 32 };
enum { PARTNERS_MAX = 8 }; /* CUDA's limit for a GPU without an NVSwitch. */

struct end {
    struct fbw_device device;
    struct fbw_hostmem host;
    bool shuns_peer_access;
    bool partners[FBW_GPUS_MAX]; /* By position: peer access is on in both directions. */
};

struct fbw_peers {
    struct end *ends;
    size_t count;
};

static const struct peer_test {
    enum fbw_test test;
    bool writes; /* The first GPU, which drives the copy, holds its source. */
    fbw_launcher *launch;
} peer_tests[] = {
    {FBW_PEER_WRITE, true, fbw_launch_memcpy},
    {FBW_PEER_READ, false, fbw_launch_memcpy},
    {FBW_PEER_WRITE_KERNEL, true, fbw_launch_resident_copy},
    {FBW_PEER_READ_KERNEL, false, fbw_launch_resident_copy},
};

struct fbw_peers *fbw_peers_create(size_t count)
{
    struct fbw_peers *peers = fbw_alloc(1, sizeof *peers);
    peers->ends = fbw_alloc(count, sizeof *peers->ends);
    peers->count = count;
    return peers;
}

void fbw_peers_destroy(struct fbw_peers *peers)
{
    if (!peers)
        return;
    FBW_EACH (end, peers->ends, peers->count) {
        fbw_hostmem_close(&end->host);
        fbw_device_close(&end->device);
    }
    free(peers->ends);
    free(peers);
}

int fbw_peers_open(struct fbw_peers *peers, size_t at, const struct fbw_tester_setup *setup,
                   struct fbw_device_error *err)
{
    struct end *end = &peers->ends[at];
    struct fbw_device_options options = setup->options;
    if (options.buffer_bytes == 0)
        options.buffer_bytes = FBW_LINK_BYTES_MAX;
    end->shuns_peer_access = options.shuns_peer_access;
    fbw_hostmem_init(&end->host, setup->numa_node);
    return fbw_device_open(&end->device, setup->uuid, options, err);
}

static struct fbw_device *make_current(struct end *end)
{
    cudaSetDevice(end->device.ordinal);
    return &end->device;
}

static bool is_direct(const struct fbw_peers *peers, size_t from, size_t to)
{
    const struct end *first = &peers->ends[from], *second = &peers->ends[to];
    return !first->shuns_peer_access &&
           (first->partners[to] || first->device.ordinal == second->device.ordinal);
}

static bool can_reach(const struct end *end, const struct end *other)
{
    int able = 0;
    cudaDeviceCanAccessPeer(&able, end->device.ordinal, other->device.ordinal);
    return able && !end->shuns_peer_access;
}

static void disable_access(struct end *end, const struct end *other)
{
    make_current(end);
    cudaDeviceDisablePeerAccess(other->device.ordinal);
}

/* Enabling access maps every buffer, which is slow, so a GPU keeps its partners while it may. */
static void make_room(struct fbw_peers *peers, size_t at)
{
    struct end *end = &peers->ends[at];
    size_t partners = 0;
    for (size_t i = 0; i < peers->count; i++)
        partners += end->partners[i];
    for (size_t i = 0; partners >= PARTNERS_MAX; i++) {
        if (end->partners[i]) {
            disable_access(end, &peers->ends[i]);
            disable_access(&peers->ends[i], end);
            end->partners[i] = peers->ends[i].partners[at] = false;
            partners--;
        }
    }
}

static cudaError_t enable_access(struct end *end, const struct end *other)
{
    make_current(end);
    return cudaDeviceEnablePeerAccess(other->device.ordinal, 0);
}

/* Leaves access on in both directions or in neither. A refusal for lack of support or of room means
 * only that the pair is staged; any other error stays for fbw_device_check to find. */
static void enable_both(struct fbw_peers *peers, size_t from, size_t to)
{
    struct end *first = &peers->ends[from], *second = &peers->ends[to];
    make_room(peers, from);
    make_room(peers, to);
    cudaError_t code = enable_access(first, second);
    if (code == cudaSuccess && (code = enable_access(second, first)) != cudaSuccess)
        disable_access(first, second);
    if (code == cudaErrorPeerAccessUnsupported || code == cudaErrorTooManyPeers)
        cudaGetLastError();
    first->partners[to] = second->partners[from] = code == cudaSuccess;
}

static int provide_staging(struct end *end, struct fbw_device_error *err)
{
    return fbw_hostmem_provide(&end->host, make_current(end), 1U << FBW_STAGING, err);
}

int fbw_peers_connect(struct fbw_peers *peers, size_t from, size_t to, bool *direct,
                      struct fbw_device_error *err)
{
    struct end *first = &peers->ends[from], *second = &peers->ends[to];
    if (!is_direct(peers, from, to) && can_reach(first, second) && can_reach(second, first))
        enable_both(peers, from, to);
    *direct = is_direct(peers, from, to);
    if (fbw_device_check(make_current(first), "connecting the GPUs", err) < 0)
        return -1;
    return *direct || (provide_staging(first, err) == 0 && provide_staging(second, err) == 0) ? 0
                                                                                              : -1;
}

struct route {
    struct end *first, *source, *target;
};

/* The driver would stage this copy too, but in memory on whichever NUMA node it happened to pick.
 * Here each chunk goes down to the source's own node while the one before it goes up. */
static void launch_staged(const struct fbw_work *work, cudaStream_t stream)
{
    (void)stream;
    const struct route *route = work->context;
    const struct fbw_stream *timed = &route->first->device.streams[0];
    const struct fbw_stream *down = &route->source->device.streams[1];
    const struct fbw_stream *up = &route->target->device.streams[2];
    char *staging = fbw_hostmem_buffers(&route->source->host, FBW_STAGING).up;
    size_t chunk_bytes = work->bytes / STAGED_CHUNKS;
    fbw_hand_over(timed, down);
    for (size_t at = 0; at < work->bytes; at += chunk_bytes) {
        cudaMemcpyAsync(staging + at, (const char *)work->from + at, chunk_bytes, cudaMemcpyDefault,
                        down->handle);
        fbw_hand_over(down, up);
        cudaMemcpyAsync((char *)work->to + at, staging + at, chunk_bytes, cudaMemcpyDefault,
                        up->handle);
    }
    fbw_hand_over(up, timed);
}

/* Each end fills and checks its own memory, so only the copy crosses the link. */
static struct fbw_result copy_between(struct route route, enum fbw_test test, fbw_launcher *launch)
{
    struct fbw_device *source = &route.source->device, *target = &route.target->device;
    struct fbw_work work = {.launch = launch,
                            .from = source->buffers[0],
                            .to = target->buffers[1],
                            .bytes = fbw_smaller(source->buffer_bytes, target->buffer_bytes),
                            .image = fbw_fresh_image(target, FBW_FORM_WORDS),
                            .sm_count = route.first->device.sm_count,
                            .warps = COPYING_WARPS,
                            .context = &route};
    fbw_fill_input(make_current(route.source), source->buffers[0], work.bytes, work.image);
    struct fbw_timing timing = fbw_time(make_current(route.first), &work, FBW_SAMPLES);
    struct fbw_checked checked = {
        work.bytes,
        fbw_count_wrong_words(make_current(route.target), work.to, work.bytes, work.image)};
    return fbw_rate_result(test, &timing, (double)work.bytes, checked);
}

int fbw_peers_run(struct fbw_peers *peers, size_t from, size_t to, enum fbw_test test,
                  struct fbw_result *result, struct fbw_device_error *err)
{
    const struct peer_test *row = peer_tests;
    while (row < peer_tests + FBW_COUNT(peer_tests) && row->test != test)
        row++;
    *result = fbw_result_unknown(test);
    if (row == peer_tests + FBW_COUNT(peer_tests)) {
        fbw_error_set(&err->error, "%s is not a test of two GPUs", fbw_tests[test].name);
        return fbw_device_our_limit(err);
    }
    bool direct = is_direct(peers, from, to);
    if (!direct && row->launch != fbw_launch_memcpy)
        return 0;
    struct end *first = &peers->ends[from], *second = &peers->ends[to];
    struct route route = {first, row->writes ? first : second, row->writes ? second : first};
    struct fbw_result measured = copy_between(route, test, direct ? row->launch : launch_staged);
    if (fbw_device_check(make_current(first), fbw_tests[test].name, err) < 0) {
        fbw_result_clear(&measured);
        return -1;
    }
    *result = measured;
    fbw_round_result(result);
    return 0;
}
