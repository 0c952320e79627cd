/* Copies between two GPUs. A pair touches only its own two ends, so pairs that share no GPU can run
 * side by side. */
#include <pthread.h>
#include <stdlib.h>

#include "common/memory.h"
#include "kernels/measure.h"

enum { COPYING_WARPS = 32, NO_PARTNER = -1 };

struct end {
    struct fbw_device device;
    int partner; /* The ordinal whose memory it can reach. */
};

struct fbw_peers {
    struct end *ends;
    size_t count;
    /* Changing peer access holds up the whole process's calls, so none is timed meanwhile. */
    pthread_rwlock_t access;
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

int fbw_peers_open_with(const struct fbw_strings *uuids, struct fbw_device_options options,
                        struct fbw_peers **peers, struct fbw_device_error *err)
{
    struct fbw_peers *opened = fbw_alloc(1, sizeof *opened);
    opened->ends = fbw_alloc(uuids->count, sizeof *opened->ends);
    opened->count = uuids->count;
    pthread_rwlock_init(&opened->access, NULL);
    for (size_t i = 0; i < uuids->count; i++) {
        opened->ends[i].partner = NO_PARTNER;
        if (fbw_device_open(&opened->ends[i].device, uuids->items[i], options, err) < 0) {
            fbw_peers_close(opened);
            return fbw_fail_in(&err->error, "%s", uuids->items[i]);
        }
    }
    *peers = opened;
    return 0;
}

int fbw_peers_open(const struct fbw_strings *uuids, struct fbw_peers **peers,
                   struct fbw_device_error *err)
{
    struct fbw_device_options options = {.buffer_bytes = FBW_LINK_BYTES_MAX};
    return fbw_peers_open_with(uuids, options, peers, err);
}

void fbw_peers_close(struct fbw_peers *peers)
{
    if (!peers)
        return;
    for (size_t i = 0; i < peers->count; i++)
        fbw_device_close(&peers->ends[i].device);
    pthread_rwlock_destroy(&peers->access);
    free(peers->ends);
    free(peers);
}

static bool reaches(const struct end *end, const struct end *other)
{
    return other->device.ordinal == end->device.ordinal || other->device.ordinal == end->partner;
}

/* Lets one end reach the other's memory, if it can. It gives up its last partner, since without an
 * NVSwitch a GPU may have only eight. */
static bool reach(struct end *end, const struct end *other)
{
    int own = end->device.ordinal, wanted = other->device.ordinal, able = 0;
    if (reaches(end, other))
        return true;
    cudaSetDevice(own);
    if (end->partner != NO_PARTNER)
        cudaDeviceDisablePeerAccess(end->partner);
    cudaDeviceCanAccessPeer(&able, own, wanted);
    bool enabled = able && cudaDeviceEnablePeerAccess(wanted, 0) == cudaSuccess;
    end->partner = enabled ? wanted : NO_PARTNER;
    return enabled;
}

static bool join(struct fbw_peers *peers, struct end *first, struct end *second)
{
    if (reaches(first, second) && reaches(second, first))
        return true;
    pthread_rwlock_wrlock(&peers->access);
    bool back = reach(second, first), forth = reach(first, second);
    pthread_rwlock_unlock(&peers->access);
    return back && forth;
}

static struct fbw_device *make_current(struct fbw_device *device)
{
    cudaSetDevice(device->ordinal);
    return device;
}

/* Each end fills and checks its own memory, so only the copy crosses the link. */
static struct fbw_result copy_between(struct fbw_device *first, struct fbw_device *second,
                                      const struct peer_test *row)
{
    struct fbw_device *source = row->writes ? first : second,
                      *target = row->writes ? second : first;
    struct fbw_work work = {.launch = row->launch,
                            .from = source->buffers[0],
                            .to = target->buffers[1],
                            .bytes = fbw_smaller(first->buffer_bytes, second->buffer_bytes),
                            .image = fbw_fresh_image(target, FBW_FORM_WORDS),
                            .sm_count = first->sm_count,
                            .warps = COPYING_WARPS};
    fbw_fill_input(make_current(source), source->buffers[0], work.bytes, work.image);
    struct fbw_timing timing = fbw_time(make_current(first), &work, FBW_SAMPLES);
    struct fbw_checked checked = {
        work.bytes, fbw_count_wrong_words(make_current(target), work.to, work.bytes, work.image)};
    return fbw_rate_result(row->test, &timing, (double)work.bytes, checked);
}

int fbw_peers_run(struct fbw_peers *peers, size_t from, size_t to, enum fbw_test test, bool *direct,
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
    struct end *first = &peers->ends[from], *second = &peers->ends[to];
    *direct = join(peers, first, second);
    /* Without peer access the driver stages an engine's copy through the host. */
    struct fbw_result measured = *result;
    pthread_rwlock_rdlock(&peers->access);
    if (*direct || row->launch == fbw_launch_memcpy)
        measured = copy_between(&first->device, &second->device, row);
    pthread_rwlock_unlock(&peers->access);
    if (fbw_device_check(make_current(&first->device), fbw_tests[test].name, err) < 0)
        return -1;
    *result = measured;
    fbw_round_result(result);
    return 0;
}
