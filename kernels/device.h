/* One GPU's context, streams and buffers.
 *
 * The CUDA runtime keeps a thread's last error until it is asked for. So code here queues its calls
 * without testing each, and a measurement counts only once fbw_device_check has passed after it. */
#ifndef FBW_DEVICE_H
#define FBW_DEVICE_H

#include "kernels/figures.h"
#include "kernels/launch.h"
#include "kernels/sizing.h"
#include "kernels/tester.h"

enum { FBW_STREAMS = 3 };

/* A stream, and the events that time it. */
struct fbw_stream {
    cudaStream_t handle;
    cudaEvent_t events[FBW_SAMPLES_MAX + 1];
    cudaEvent_t handover; /* For another stream to wait on. It keeps no time. */
};

struct fbw_regions {
    struct fbw_region {
        char *start;
        size_t bytes;
    } * items;
    size_t count;
};

struct fbw_device {
    int ordinal;
    int sm_count, warps_max, bus_bits;
    int capability; /* 90 for 9.0. */
    size_t l2_bytes;
    bool may_take_all; /* Of its free memory; not where that is the host's too. */
    bool injects_flips;
    uint32_t seed;
    struct fbw_stream streams[FBW_STREAMS]; /* Filling and checking use the first. */
    char *buffers[FBW_BUFFERS];
    size_t buffer_bytes;
    struct fbw_regions spare_gibs; /* The rest of its memory, once that has been mapped. */
    struct fbw_counters *counters;
    struct fbw_counters *counters_read; /* Pinned. */
    uint32_t *gate;                     /* Pinned. */
    cudaError_t thread_error;           /* What a helper thread's calls left. */
};

/* The card starts zeroed, and is to be closed even if opening fails. */
int fbw_device_open(struct fbw_device *device, const char *uuid, struct fbw_device_options options,
                    struct fbw_device_error *err);
void fbw_device_close(struct fbw_device *device);

/* Waits for the card, and fails if any call went wrong since the last check. */
int fbw_device_check(struct fbw_device *device, const char *doing, struct fbw_device_error *err);

/* Describes a CUDA error, with the remedy where it is one of our limits, and returns -1. */
int fbw_device_fail(cudaError_t code, const char *doing, struct fbw_device_error *err);

/* Marks the text already in `err` as a limit of ours, not a fault of the GPU, and returns -1. */
int fbw_device_our_limit(struct fbw_device_error *err);

#endif
