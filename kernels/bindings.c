#include "kernels/measure.h"

#include "common/memory.h"

#define PINNED .uses_host = true, .host = FBW_PINNED
#define PAGEABLE .uses_host = true, .host = FBW_PAGEABLE
#define REMOTE .uses_host = true, .host = FBW_REMOTE
#define ONE_WAY fbw_measure_one_way, .prepare = fbw_prepare_one_way
#define TENSOR fbw_measure_tensor, .launch = fbw_launch_product
#define ENGINE .launch = fbw_launch_memcpy
#define KERNEL .launch = fbw_launch_resident_copy

/* clang-format off */
static const struct fbw_binding bindings[] = {
    {FBW_MEMORY_READ,  fbw_measure_stream, .launch = fbw_launch_read,  .reads = 1,
     .tunings = {{256, 16}, {1024, 32}, {256, 64}}},
    {FBW_MEMORY_WRITE, fbw_measure_stream, .launch = fbw_launch_write, .writes = 1,
     .tunings = {{256, 16}}},
    {FBW_MEMORY_COPY,  fbw_measure_stream, .launch = fbw_launch_copy,  .reads = 1, .writes = 1,
     .tunings = {{128, 16}, {1024, 16}}},
    {FBW_MEMORY_TRIAD, fbw_measure_stream, .launch = fbw_launch_triad, .reads = 2, .writes = 1,
     .tunings = {{128, 16}, {512, 8}}, .result = FBW_FORM_TRIAD},

#define PATTERN(id, ...) {FBW_PATTERN_##id, fbw_measure_pattern, .launch = fbw_launch_pattern},
#include "kernels/patterns.def"
#undef PATTERN
    {FBW_PATTERN_WARPS, fbw_measure_warps, KERNEL, .with = {FBW_OCCUPANCY_WARPS_NEEDED}},

    {FBW_CACHE_L2,       fbw_measure_l2,         .launch = fbw_launch_read, .tunings = {{256, 64}}},
    {FBW_LATENCY_MEMORY, fbw_measure_latency,    .launch = fbw_launch_chase},
    {FBW_LATENCY_L2,     fbw_measure_latency,    .launch = fbw_launch_chase, .cached = true},
    {FBW_COMPUTE_FMA,    fbw_measure_fma,        .launch = fbw_launch_fma},
    {FBW_MAP_SM,         fbw_measure_sm_map,     .launch = fbw_launch_sm_turns},
    {FBW_MAP_TENSOR,     fbw_measure_tensor_map, .launch = fbw_launch_sm_products},
    {FBW_MAP_MEMORY,     fbw_measure_memory_map, .launch = fbw_launch_read, .tunings = {{256, 64}}},
    {FBW_MEMTEST_COVERAGE, fbw_measure_memtest,  .launch = fbw_launch_march},

    {FBW_COMPUTE_BF16, TENSOR, .number = FBW_BF16},
    {FBW_COMPUTE_FP16, TENSOR, .number = FBW_FP16},
    {FBW_COMPUTE_TF32, TENSOR, .number = FBW_TF32},
    {FBW_COMPUTE_FP8,  TENSOR, .number = FBW_FP8},
    {FBW_COMPUTE_FP64, TENSOR, .number = FBW_FP64},

    {FBW_HOST_H2D,            ONE_WAY, ENGINE, PINNED,   .direction = FBW_UP},
    {FBW_HOST_D2H,            ONE_WAY, ENGINE, PINNED,   .direction = FBW_DOWN},
    {FBW_HOST_H2D_REMOTE,     ONE_WAY, ENGINE, REMOTE,   .direction = FBW_UP},
    {FBW_HOST_H2D_KERNEL,     ONE_WAY, KERNEL, PINNED,   .direction = FBW_UP},
    {FBW_HOST_D2H_KERNEL,     ONE_WAY, KERNEL, PINNED,   .direction = FBW_DOWN},
    {FBW_HOST_H2D_PAGEABLE,   ONE_WAY, ENGINE, PAGEABLE, .direction = FBW_UP},
    {FBW_HOST_D2H_PAGEABLE,   ONE_WAY, ENGINE, PAGEABLE, .direction = FBW_DOWN},
    {FBW_HOST_H2D_CONCURRENT, ONE_WAY, ENGINE, PINNED,   .direction = FBW_UP},
    {FBW_HOST_D2H_CONCURRENT, ONE_WAY, ENGINE, PINNED,   .direction = FBW_DOWN},

    {FBW_HOST_DUPLEX_H2D,          fbw_measure_duplex, ENGINE, PINNED,
     .with = {FBW_HOST_DUPLEX_D2H}},
    {FBW_HOST_DUPLEX_H2D_KERNEL,   fbw_measure_duplex, KERNEL, PINNED,
     .with = {FBW_HOST_DUPLEX_D2H_KERNEL}},
    {FBW_HOST_DUPLEX_H2D_PAGEABLE, fbw_measure_duplex, ENGINE, PAGEABLE,
     .with = {FBW_HOST_DUPLEX_D2H_PAGEABLE}},

    {FBW_HOST_H2D_SIZES, fbw_measure_sizes, ENGINE, PINNED, .direction = FBW_UP,
     .with = {FBW_HOST_H2D_LATENCY, FBW_HOST_H2D_HALF_SIZE}},
    {FBW_HOST_D2H_SIZES, fbw_measure_sizes, ENGINE, PINNED, .direction = FBW_DOWN,
     .with = {FBW_HOST_D2H_LATENCY, FBW_HOST_D2H_HALF_SIZE}},

    {FBW_OVERLAP_SERIAL,     fbw_measure_serial,     PINNED},
    {FBW_OVERLAP_PIPELINE,   fbw_measure_pipeline,   PINNED, .with = {FBW_OVERLAP_BEST_CHUNK}},
    {FBW_OVERLAP_EFFICIENCY, fbw_measure_efficiency, PINNED},
    {FBW_OVERLAP_TIMELINE,   fbw_measure_timeline,   PINNED},
};
/* clang-format on */

/* An unused place in `with` is 0, the first test, whose own row comes first. */
const struct fbw_binding *fbw_binding_of(enum fbw_test test)
{
    for (const struct fbw_binding *row = bindings; row < bindings + FBW_COUNT(bindings); row++)
        if (row->test == test || row->with[0] == test || row->with[1] == test)
            return row;
    return NULL;
}
