/* The kernels' launchers: all that the .cu files show to C. Each queues one launch and returns.
 * Sizes are multiples of 4 KiB, and of 64 KiB for the reading and tuned kernels. */
#ifndef FBW_LAUNCH_H
#define FBW_LAUNCH_H

#include <cuda_runtime_api.h>

#include "kernels/pattern.h"
#include "kernels/product.h"

enum { FBW_SUMS = 1024, FBW_SMS_MAX = 1024, FBW_CHASE_STEPS = 4096, FBW_CHASE_NODE_BYTES = 128 };
enum { FBW_WRONG_WORDS_KEPT = 64 }; /* A stuck bit takes one in every second pass. */

/* Part of a checksum. Each has a cache line of its own, which spreads the additions over all slices
 * of the L2 cache: packed together they cost an H200 up to a tenth of its bandwidth. */
struct fbw_sum {
    unsigned long long read;     /* Of the words that kernels read. */
    unsigned long long expected; /* What one launch should add to that. */
    char padding[112];
};

/* What kernels report, in device memory. It is zero before each measurement. */
struct fbw_counters {
    struct fbw_sum sums[FBW_SUMS];
    unsigned long long wrong_words;
    struct fbw_wrong_word {
        uint64_t address;
        uint32_t bits;
    } first_wrong[FBW_WRONG_WORDS_KEPT]; /* Of the memory test. */
    uint32_t node;                       /* Where a pointer chase stands. */
    uint32_t tickets, turn, sm_claimed[FBW_SMS_MAX];
    uint32_t sm_elapsed_ns[FBW_SMS_MAX], sm_slot[FBW_SMS_MAX], sm_wrong_words[FBW_SMS_MAX];
};

/* How a kernel of stream.cu covers its buffer, which sets the bytes in flight. Too few leave the
 * memory idle and too many scatter its accesses, so the best differs by card. */
struct fbw_tuning {
    int threads;      /* A block. */
    int thread_bytes; /* Of each buffer: 16, or 32 or 64 for reads, or 8 for the triad. */
};

/* The arguments of one launch. A launcher reads only those that it needs. */
struct fbw_work {
    void (*launch)(const struct fbw_work *work, cudaStream_t stream);
    void *to;
    const void *from, *with;
    size_t bytes; /* Of each of those buffers. */
    struct fbw_counters *counters;
    struct fbw_image image, next_image;
    bool descends;
    struct fbw_product product;
    struct fbw_word_set words;
    uint32_t repeats; /* Passes over the buffer, or rounds of arithmetic. */
    struct fbw_tuning tuning;
    int sm_count, warps;
    const struct fbw_pattern *pattern;
    void *context; /* For a launcher written in C. */
};

typedef void fbw_launcher(const struct fbw_work *work, cudaStream_t stream);

/* verify.cu */
fbw_launcher fbw_launch_fill;   /* Writes `image`. */
fbw_launcher fbw_launch_check;  /* Counts the words of `from` that differ from `image`. */
fbw_launcher fbw_launch_expect; /* Adds up `words` of the image's seed, reading no memory. */
void fbw_launch_flip_bit(void *word, cudaStream_t stream);

/* Holds the stream until `*gate` equals `ticket`, or for 2 ms if it never does. */
void fbw_launch_gate(const volatile uint32_t *gate, uint32_t ticket, cudaStream_t stream);

/* stream.cu */
fbw_launcher fbw_launch_read;  /* `repeats` passes that skip the L1 cache; `bytes` is 2^n. */
fbw_launcher fbw_launch_write; /* The words of the image's seed. */
fbw_launcher fbw_launch_copy;
fbw_launcher fbw_launch_triad;
fbw_launcher fbw_launch_resident_copy; /* By `warps` on each SM, with one access in flight each. */

/* patterns.cu */
fbw_launcher fbw_launch_pattern;

/* inside.cu */
fbw_launcher fbw_launch_fma;      /* `repeats` rounds on each float; `to` may be `from`. */
fbw_launcher fbw_launch_chain;    /* Links the nodes of `to`. */
fbw_launcher fbw_launch_chase;    /* Takes the next FBW_CHASE_STEPS steps, adding up the nodes. */
fbw_launcher fbw_launch_sm_turns; /* One SM after another reads the next `bytes` of `from`. */

/* tensor.cu */
fbw_launcher fbw_launch_operands;       /* Writes those of `product`. */
fbw_launcher fbw_launch_expect_product; /* Writes a sum for each column, reading no operand. */
fbw_launcher fbw_launch_check_product;  /* Counts the columns of `from` that miss `with`'s sums. */
fbw_launcher fbw_launch_sm_products;    /* Each SM writes its own to a slot of `to`. */
fbw_launcher fbw_launch_check_sm_products; /* Counts each SM's wrong words there. */

/* memtest.cu */
fbw_launcher fbw_launch_march; /* Checks `image` in `from`, if given, and writes `next_image`. */

#endif
