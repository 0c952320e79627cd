/* One GPU's context, streams and buffers.
 *
 * The CUDA runtime keeps a thread's last error until it is asked for. So code here queues its calls
 * without testing each, and a measurement counts only once fbw_card_check has passed after it. */
#ifndef FBW_CARD_H
#define FBW_CARD_H

#include "kernels/bench.h"
#include "kernels/figures.h"
#include "kernels/launch.h"
#include "kernels/sizing.h"

enum { FBW_LANES = 3 };

/* A stream, and the events that time it. */
struct fbw_lane {
    cudaStream_t stream;
    cudaEvent_t marks[FBW_SAMPLES_MAX + 1];
};

/* How this package's own tests open a GPU otherwise than a worker does. */
struct fbw_card_options {
    size_t buffer_bytes; /* At most. */
    bool spoils;         /* Flips one bit in every measurement, which verification must find. */
};

struct fbw_card {
    int ordinal;
    int sm_count, warps_max, bus_bits;
    size_t l2_bytes;
    bool shares_host_memory;
    bool spoils;
    uint32_t seed;
    struct fbw_lane lanes[FBW_LANES]; /* Filling and checking use the first. */
    char *buffers[FBW_BUFFERS];
    size_t buffer_bytes;
    char **spare_gibs; /* The rest of its memory, once that has been mapped. */
    size_t spare_count;
    struct fbw_tally *tally;
    struct fbw_tally *tally_read; /* Pinned. */
    uint32_t *gate;               /* Pinned. */
    cudaError_t thread_error;     /* What a helper thread's calls left. */
};

/* The card starts zeroed, and is to be closed even if opening fails. */
int fbw_card_open(struct fbw_card *card, const char *uuid, struct fbw_card_options options,
                  struct fbw_bench_error *err);
void fbw_card_close(struct fbw_card *card);

/* Waits for the card, and fails if any call went wrong since the last check. */
int fbw_card_check(struct fbw_card *card, const char *doing, struct fbw_bench_error *err);

/* Describes a CUDA error, with the remedy where it is one of our limits, and returns -1. */
int fbw_cuda_fail(cudaError_t code, const char *doing, struct fbw_bench_error *err);

/* Marks the text already in `err` as a limit of ours, not a fault of the GPU, and returns -1. */
int fbw_our_limit(struct fbw_bench_error *err);

#endif
