/* Which element each thread touches in each access pattern. The kernels and the host's model of
 * coalescing call these same functions. */
#ifndef FBW_WALK_H
#define FBW_WALK_H

#include "kernels/data.h"

enum {
    FBW_WARP = 32,
    FBW_BLOCK = 256,                      /* Threads; a 2D block is one warp wide. */
    FBW_BLOCK_ROWS = FBW_BLOCK / FBW_WARP /* Of a 2D block. */
};

enum fbw_walk {
    FBW_WALK_NONE,
    FBW_WALK_STRIDED,
    FBW_WALK_SHUFFLED,  /* The strided elements in random order. */
    FBW_WALK_BROADCAST, /* One element a warp. */
    FBW_WALK_RECORDS,   /* Each thread takes `parts` neighbouring elements, one by one. */
    FBW_WALK_FIELDS,    /* Each thread takes one element from each of `parts` arrays. */
    FBW_WALK_MISTAKEN,
    FBW_WALK_BACKWARDS,
    FBW_WALK_BLOCKS_BACKWARDS,
    FBW_WALK_ROW_RUNS, /* A 2D grid of 1D blocks. */
    FBW_WALK_ROWS,     /* This and the next two have 2D blocks. */
    FBW_WALK_COLUMNS,
    FBW_WALK_MIRRORED /* Along the rows of the tile across the diagonal. */
};

/* Known when a kernel is compiled. */
struct fbw_shape {
    uint32_t accesses; /* By each thread, all in flight together. */
    uint32_t parts;
};

/* Known when it is launched. */
struct fbw_grid {
    uint32_t blocks_x, blocks_y, threads_x;
    uint32_t stride, offset; /* In elements. */
    uint32_t rows, columns;
};

/* One access by one thread. */
struct fbw_position {
    uint32_t block_x, block_y, thread_x, thread_y, access;
};

/* The access's number within its block. */
FBW_SHARED uint32_t fbw_slot(struct fbw_position at)
{
    return at.access * FBW_BLOCK + at.thread_y * FBW_WARP + at.thread_x;
}

/* A permutation of a power of two of numbers. */
FBW_SHARED uint32_t fbw_shuffle(uint32_t number, uint32_t count)
{
    number = number * 0x9E3779B1U & (count - 1);
    number = (number ^ number >> 11) * 0x85EBCA77U & (count - 1);
    return number ^ number >> 9;
}

FBW_SHARED uint32_t fbw_walk_index(enum fbw_walk walk, struct fbw_shape shape, struct fbw_grid grid,
                                   struct fbw_position at)
{
    uint32_t per_block = FBW_BLOCK * shape.accesses, total = grid.blocks_x * per_block;
    uint32_t slot = fbw_slot(at), linear = at.block_x * per_block + slot;
    uint32_t part = at.access % shape.parts;
    uint32_t record =
        at.block_x * (per_block / shape.parts) + at.access / shape.parts * FBW_BLOCK + at.thread_x;
    uint32_t left = at.block_x * FBW_WARP, top = at.block_y * FBW_BLOCK_ROWS * shape.accesses;
    uint32_t row = at.access * FBW_BLOCK_ROWS + at.thread_y;
    switch (walk) {
    case FBW_WALK_SHUFFLED:
        return fbw_shuffle(linear, total) * grid.stride;
    case FBW_WALK_BROADCAST:
        return linear / FBW_WARP;
    case FBW_WALK_RECORDS:
        return record * shape.parts + part;
    case FBW_WALK_FIELDS:
        return part * (total / shape.parts) + record;
    case FBW_WALK_MISTAKEN:
        return at.block_x * slot;
    case FBW_WALK_BACKWARDS:
        return total - 1 - linear;
    case FBW_WALK_BLOCKS_BACKWARDS:
        return (grid.blocks_x - 1 - at.block_x) * per_block + slot;
    case FBW_WALK_ROW_RUNS:
        return at.block_y * grid.columns + linear;
    case FBW_WALK_ROWS:
        return (top + row) * grid.columns + left + at.thread_x;
    case FBW_WALK_COLUMNS:
        return (left + at.thread_x) * grid.rows + top + row;
    case FBW_WALK_MIRRORED:
        return (left + row) * grid.rows + top + at.thread_x;
    default:
        return linear * grid.stride + grid.offset;
    }
}

/* The slot whose element this access takes over in shared memory, before it writes by `walk`. */
FBW_SHARED uint32_t fbw_staged_slot(enum fbw_walk walk, struct fbw_shape shape,
                                    struct fbw_position at)
{
    if (walk == FBW_WALK_MIRRORED)
        return at.thread_x * FBW_WARP + fbw_slot(at) / FBW_WARP;
    return FBW_BLOCK * shape.accesses - 1 - fbw_slot(at);
}

#endif
