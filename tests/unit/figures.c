/* Buffer sizes, rates and the reading of curves. */
#include "kernels/figures.h"
#include "kernels/sizing.h"
#include "tests/unit/unit.h"

static size_t buffer_mib(size_t free_mib, size_t l2_mib, struct fbw_error *err)
{
    size_t bytes = 0;
    int status =
        fbw_size_buffers(FBW_BUFFER_BYTES_MAX, free_mib * FBW_MIB, l2_mib * FBW_MIB, &bytes, err);
    return status < 0 ? 0 : bytes / FBW_MIB;
}

static void like_cards_get_like_buffers(void)
{
    struct fbw_error err;
    CU_ASSERT_EQUAL(buffer_mib(80500, 50, &err), 4096);
    CU_ASSERT_EQUAL(buffer_mib(14900, 4, &err), 4096);
    CU_ASSERT_EQUAL(buffer_mib(7400, 4, &err), 2048);
    CU_ASSERT_EQUAL(buffer_mib(7800, 4, &err), 2048);
    CU_ASSERT_EQUAL(buffer_mib(3 * 4096 + 255, 50, &err), 2048);
}

static void buffers_that_would_measure_the_cache_are_refused(void)
{
    struct fbw_error err;
    CU_ASSERT_EQUAL(buffer_mib(1792, 50, &err), 512);
    CU_ASSERT_EQUAL(buffer_mib(1791, 50, &err), 0);
    CHECK_CONTAINS(err.text, "has 1791 MiB free and needs 1792");
    CU_ASSERT_EQUAL(buffer_mib(0, 0, &err), 0);
}

static void a_rate_is_decimal_and_the_median(void)
{
    struct fbw_timing timing = {.seconds = {0.002, 0.1, 0.001}, .count = 3};
    struct fbw_checked checked = {.buffer_bytes = 4 * FBW_KIB, .mismatches = 2};
    struct fbw_result result = fbw_rate_result(FBW_MEMORY_READ, &timing, 4e9, checked);
    CHECK_NEAR(result.median, 2000, 1e-9);
    CHECK_NEAR(fbw_detail_of(&result).min, 40, 1e-9);
    CHECK_NEAR(fbw_detail_of(&result).max, 4000, 1e-9);
    CU_ASSERT(fbw_detail_of(&result).samples == 3 && result.buffer_mib == 1 &&
              result.mismatches == 2);
    fbw_result_clear(&result);
    result = fbw_time_result(FBW_HOST_H2D_LATENCY, &timing, 1e6, checked);
    CHECK_NEAR(result.median, 2000, 1e-9);
    fbw_result_clear(&result);
}

static void a_map_keeps_its_order_and_its_slowest(void)
{
    struct fbw_result result = fbw_map_result(FBW_MAP_MEMORY, (double[]){3170.123, 900, 3180, 3175},
                                              NULL, 4, (struct fbw_checked){FBW_GIB, 0});
    fbw_round_result(&result);
    REQUIRE(fbw_detail_of(&result).value_count == 4);
    CU_ASSERT(fbw_detail_of(&result).values[0] == 3170.1 &&
              fbw_detail_of(&result).values[1] == 900 && !fbw_detail_of(&result).axis);
    CU_ASSERT(fbw_detail_of(&result).min == 900 && result.median == 3172.6 &&
              result.buffer_mib == 1024);
    fbw_result_clear(&result);
}

/* Its axis is 4, 8, 16 and so on; each point has one mismatch. */
static struct fbw_curve curve_of(double *rates, size_t count)
{
    struct fbw_curve curve = {0};
    for (size_t i = 0; i < count; i++)
        fbw_curve_add(
            &curve, 4 << i,
            fbw_figures_result(FBW_HOST_H2D_SIZES, &rates[i], 1, (struct fbw_checked){FBW_MIB, 1}));
    return curve;
}

static void a_curve_gives_its_best_and_its_knee(void)
{
    struct fbw_curve curve = curve_of((double[]){10, 40, 60, 90, 100, 80}, 6);
    CU_ASSERT_EQUAL(fbw_curve_best(&curve), 4);
    CU_ASSERT_EQUAL(fbw_curve_reaching(&curve, 0.9), 3);
    CU_ASSERT_EQUAL(fbw_curve_reaching(&curve, 0.91), 4);
    CHECK_NEAR(fbw_curve_crossing(&curve, 0.5), 8 * sqrt(2), 1e-9);
    CHECK_NEAR(fbw_curve_crossing(&curve, 0.05), 4, 0);
    struct fbw_result result = fbw_curve_result(&curve, 64 * FBW_MIB);
    REQUIRE(fbw_detail_of(&result).value_count == 6);
    CU_ASSERT(result.median == 100 && fbw_detail_of(&result).values[5] == 80 &&
              fbw_detail_of(&result).axis[5] == 128);
    struct fbw_result derived = fbw_derived_result(FBW_HOST_H2D_HALF_SIZE, 11, &result);
    CU_ASSERT(derived.median == 11 && derived.mismatches == 6 && derived.buffer_mib == 64);
    fbw_result_clear(&result);
}

const CU_TestInfo unit_cases[] = {
    CASE(like_cards_get_like_buffers),
    CASE(buffers_that_would_measure_the_cache_are_refused),
    CASE(a_rate_is_decimal_and_the_median),
    CASE(a_map_keeps_its_order_and_its_slowest),
    CASE(a_curve_gives_its_best_and_its_knee),
    CU_TEST_INFO_NULL,
};
