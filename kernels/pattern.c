#include "kernels/pattern.h"

#include "common/memory.h"
#include "kernels/sizing.h"

static const struct fbw_pattern patterns[] = {
#define PATTERN(id, from_, to_, width, accesses, parts, staged_, ...)                              \
    {.test = FBW_PATTERN_##id,                                                                     \
     .from = FBW_WALK_##from_,                                                                     \
     .to = FBW_WALK_##to_,                                                                         \
     .width_bytes = (width),                                                                       \
     .shape = {(accesses), (parts)},                                                               \
     .staged = (staged_),                                                                          \
     __VA_ARGS__},
#include "kernels/patterns.def"
#undef PATTERN
};

const struct fbw_pattern *fbw_pattern_of(enum fbw_test test)
{
    for (size_t i = 0; i < FBW_COUNT(patterns); i++)
        if (patterns[i].test == test)
            return &patterns[i];
    return NULL;
}

/* As a matrix the buffer is near square, with rows no shorter than a block's run. */
struct fbw_grid fbw_pattern_grid(const struct fbw_pattern *pattern, size_t buffer_bytes)
{
    uint32_t elements = buffer_bytes / pattern->width_bytes;
    uint32_t per_block = FBW_BLOCK * pattern->shape.accesses;
    size_t side = fbw_power_of_two_within((size_t)sqrt(elements));
    struct fbw_grid grid = {.blocks_x = (elements - pattern->offset) / pattern->stride / per_block,
                            .blocks_y = 1,
                            .threads_x = FBW_BLOCK,
                            .stride = pattern->stride,
                            .offset = pattern->offset,
                            .rows = fbw_smaller(side, elements / per_block)};
    grid.columns = elements / grid.rows;
    if (pattern->from == FBW_WALK_BROADCAST) {
        grid.blocks_x *= FBW_WARP / 8; /* An eighth of the buffer still outruns the cache. */
    } else if (pattern->from == FBW_WALK_ROW_RUNS) {
        grid.blocks_x = grid.columns / per_block;
        grid.blocks_y = grid.rows;
    } else if (pattern->from == FBW_WALK_ROWS || pattern->from == FBW_WALK_COLUMNS) {
        grid.threads_x = FBW_WARP;
        grid.blocks_x = grid.columns / FBW_WARP;
        grid.blocks_y = grid.rows / (per_block / FBW_WARP);
    }
    return grid;
}

struct fbw_position fbw_pattern_position(struct fbw_grid grid, uint32_t block, uint32_t slot)
{
    return (struct fbw_position){.block_x = block % grid.blocks_x,
                                 .block_y = block / grid.blocks_x,
                                 .thread_x = slot % grid.threads_x,
                                 .thread_y = slot % FBW_BLOCK / grid.threads_x,
                                 .access = slot / FBW_BLOCK};
}

uint32_t fbw_pattern_readers(const struct fbw_pattern *pattern)
{
    return pattern->from == FBW_WALK_BROADCAST ? FBW_WARP : 1;
}

static size_t elements_of(const struct fbw_pattern *pattern, struct fbw_grid grid)
{
    size_t threads = (size_t)grid.blocks_x * grid.blocks_y * FBW_BLOCK;
    return threads * pattern->shape.accesses / fbw_pattern_readers(pattern);
}

double fbw_pattern_bytes(const struct fbw_pattern *pattern, struct fbw_grid grid)
{
    int sides = (pattern->from != FBW_WALK_NONE) + (pattern->to != FBW_WALK_NONE);
    return (double)elements_of(pattern, grid) * (pattern->width_bytes - pattern->padding_bytes) *
           sides;
}

struct fbw_image fbw_pattern_image(const struct fbw_pattern *pattern, struct fbw_grid grid,
                                   uint32_t seed)
{
    struct fbw_image image = {.form = pattern->result, .seed = seed, .columns = grid.columns};
    if (image.form == FBW_FORM_SPACED)
        image.size = grid.stride;
    else
        image.size = image.form == FBW_FORM_TRANSPOSED ? grid.rows : grid.rows * grid.columns;
    return image;
}

struct fbw_word_set fbw_pattern_words(const struct fbw_pattern *pattern, struct fbw_grid grid)
{
    bool mistaken = pattern->from == FBW_WALK_MISTAKEN;
    return (struct fbw_word_set){.first = grid.offset,
                                 .step = grid.stride,
                                 .count = elements_of(pattern, grid) * pattern->width_bytes /
                                          sizeof(uint32_t),
                                 .table_width = mistaken ? FBW_BLOCK * pattern->shape.accesses : 0};
}
