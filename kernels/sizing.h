/* How large the buffers are. Only figures taken at one size are compared, so every size is a power
 * of two: like cards whose free memory differs a little still get the same. */
#ifndef FBW_SIZING_H
#define FBW_SIZING_H

#include <stddef.h>

#include "common/error.h"

#define FBW_KIB ((size_t)1 << 10)
#define FBW_MIB ((size_t)1 << 20)
#define FBW_GIB ((size_t)1 << 30)

#define FBW_BUFFER_BYTES_MAX (4 * FBW_GIB) /* A word's index fits 32 bits with room to spare. */
#define FBW_BUFFER_BYTES_MIN (2 * FBW_MIB)
#define FBW_PATTERN_BYTES_MAX (2 * FBW_GIB) /* So does a byte's. */
#define FBW_LINK_BYTES_MAX (256 * FBW_MIB)  /* Of one copy to the host or to a peer. */
#define FBW_RESERVE_BYTES (256 * FBW_MIB)   /* Left for the driver, which loads kernels lazily. */

enum { FBW_BUFFERS = 3 };

static inline size_t fbw_smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The largest power of two up to `limit`, or 0. */
size_t fbw_power_of_two_within(size_t limit);

/* The size of each device buffer: `wanted_bytes` if that fits. It fails where the buffers that fit
 * would measure the cache. */
int fbw_size_buffers(size_t wanted_bytes, size_t free_bytes, size_t l2_bytes, size_t *buffer_bytes,
                     struct fbw_error *err);

#endif
