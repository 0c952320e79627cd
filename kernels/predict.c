/* The model follows a few blocks, and charges each side of a pattern with the worst of its limits:
 *
 * - Memory is read in whole fetches; the caches serve a block's repeats.
 * - Memory is written in whole sectors, and ECC must first read one that is written in part.
 * - The L1 cache writes through, so every store of a warp sends each sector that it touches.
 * - The L1 cache looks up one line a cycle, and in a cycle memory moves about 16 bytes an SM. */
#include "kernels/predict.h"

#include <stdlib.h>

#include "common/memory.h"

enum { SECTOR_BYTES = 32, FETCH_BYTES = 64, LINE_BYTES = 128, LOOKUP_BYTES = 16 };
enum { BLOCKS_FOLLOWED = 3 };

static int compare_addresses(const void *a, const void *b)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    return (first > second) - (first < second);
}

/* How many aligned units hold any of the sorted addresses; with `full`, fewer than that many. */
static double count_units(const size_t *addresses, size_t count, size_t unit_bytes, size_t full)
{
    size_t units = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && addresses[end] / unit_bytes == addresses[first] / unit_bytes)
            end++;
        units += !full || end - first < full;
    }
    return (double)units;
}

/* Takes a block's addresses in the order of their slots, and sorts them. */
static double bytes_moved(size_t *addresses, size_t count, size_t width_bytes, bool writes)
{
    double sectors_sent = 0, lookups = 0;
    for (size_t *warp = addresses; warp < addresses + count; warp += FBW_WARP) {
        fbw_sort(warp, FBW_WARP, sizeof *warp, compare_addresses);
        sectors_sent += count_units(warp, FBW_WARP, SECTOR_BYTES, 0);
        lookups += count_units(warp, FBW_WARP, LINE_BYTES, 0);
    }
    fbw_sort(addresses, count, sizeof *addresses, compare_addresses);
    double fetches = count_units(addresses, count, FETCH_BYTES, 0);
    if (!writes)
        return fmax(fetches * FETCH_BYTES, lookups * LOOKUP_BYTES);
    double sectors = count_units(addresses, count, SECTOR_BYTES, 0);
    double read_first = count_units(addresses, count, SECTOR_BYTES, SECTOR_BYTES / width_bytes);
    return fmax(sectors + read_first, sectors_sent) * SECTOR_BYTES;
}

static double block_bytes_moved(const struct fbw_pattern *pattern, struct fbw_grid grid,
                                uint32_t block, bool writes)
{
    enum fbw_walk walk = writes ? pattern->to : pattern->from;
    if (walk == FBW_WALK_NONE)
        return 0;
    size_t count = FBW_BLOCK * pattern->shape.accesses;
    size_t *addresses = fbw_alloc(count, sizeof *addresses);
    for (uint32_t slot = 0; slot < count; slot++) {
        struct fbw_position at = fbw_pattern_position(grid, block, slot);
        addresses[slot] =
            (size_t)fbw_walk_index(walk, pattern->shape, grid, at) * pattern->width_bytes;
    }
    double moved = bytes_moved(addresses, count, pattern->width_bytes, writes);
    free(addresses);
    return moved;
}

double fbw_predict_percent(const struct fbw_pattern *pattern, struct fbw_grid grid)
{
    uint32_t blocks = grid.blocks_x * grid.blocks_y;
    double moved = 0;
    for (uint32_t i = 1; i <= BLOCKS_FOLLOWED; i++) {
        uint32_t block = blocks / (BLOCKS_FOLLOWED + 1) * i;
        moved += block_bytes_moved(pattern, grid, block, false) +
                 block_bytes_moved(pattern, grid, block, true);
    }
    return 100 * (fbw_pattern_bytes(pattern, grid) / blocks) / (moved / BLOCKS_FOLLOWED);
}
