/* The access patterns of patterns.def: how each covers a buffer, and what it must produce. */
#ifndef FBW_PATTERN_H
#define FBW_PATTERN_H

#include <stddef.h>

#include "common/tests.h"
#include "kernels/walk.h"

struct fbw_pattern {
    enum fbw_test test;
    enum fbw_walk from,
        to; /* Without `from` it writes the seed's words; without `to` it adds up. */
    uint32_t width_bytes;
    uint32_t padding_bytes; /* Of each access; they do not count. */
    struct fbw_shape shape;
    bool staged;
    uint32_t stride, offset; /* In elements. */
    enum fbw_form result;
};

/* NULL unless the test is a row of patterns.def. */
const struct fbw_pattern *fbw_pattern_of(enum fbw_test test);

/* `buffer_bytes` is a power of two from FBW_BUFFER_BYTES_MIN to FBW_PATTERN_BYTES_MAX. */
struct fbw_grid fbw_pattern_grid(const struct fbw_pattern *pattern, size_t buffer_bytes);

/* The place of a block's `slot`-th access. */
struct fbw_position fbw_pattern_position(struct fbw_grid grid, uint32_t block, uint32_t slot);

/* The useful bytes of one launch, read plus written. */
double fbw_pattern_bytes(const struct fbw_pattern *pattern, struct fbw_grid grid);

/* What a pattern that writes leaves in its output. */
struct fbw_image fbw_pattern_image(const struct fbw_pattern *pattern, struct fbw_grid grid,
                                   uint32_t seed);

/* What one that only reads adds up, and how many threads add each of those words. */
struct fbw_word_set fbw_pattern_words(const struct fbw_pattern *pattern, struct fbw_grid grid);
uint32_t fbw_pattern_readers(const struct fbw_pattern *pattern);

#endif
