/* The rules on a card's health and rates, each firing and just not firing. */
#include "common/memory.h"
#include "tests/unit/fleets.h"

static void facts_fire_at_their_edges(void)
{
    static const struct {
        enum fbw_fact fact;
        double fine, bad;
        const char *finding;
    } edges[] = {
        {FBW_FACT_THROTTLE_REASONS, FBW_SW_POWER_CAP, FBW_HW_POWER_BRAKE,
         "n0:0 power_brake critical"},
        {FBW_FACT_THROTTLE_REASONS, FBW_HW_SLOWDOWN | FBW_HW_THERMAL, FBW_HW_SLOWDOWN,
         "n0:0 power_brake critical"},
        {FBW_FACT_POWER_LIMIT_W, 380, 379.9, "n0:0 power_limit_low warning"},
        {FBW_FACT_MEMORY_CLOCK_MHZ, 1520, 1519, "n0:0 clock_low warning"},
        {FBW_FACT_SM_CLOCK_MHZ, 1200, 1199, "n0:0 clock_low warning"},
        {FBW_FACT_ECC_ENABLED, NAN, 0, "n0:0 ecc_off warning"},
        {FBW_FACT_ECC_UNCORRECTED_VOLATILE, 0, 1, "n0:0 ecc_errors critical"},
        {FBW_FACT_ROW_REMAP_PENDING, 0, 1, "n0:0 row_remap_pending warning"},
        {FBW_FACT_ROW_REMAP_FAILED, 0, 1, "n0:0 row_remap_failed critical"},
    };
    for (size_t i = 0; i < FBW_COUNT(edges); i++) {
        struct fbw_fleet fleet = healthy(1, 1);
        fbw_set_fact(&gpu_at(&fleet, 0, 0)->facts, edges[i].fact, edges[i].fine);
        FINDS(&fleet, "");
        fbw_set_fact(&gpu_at(&fleet, 0, 0)->facts, edges[i].fact, edges[i].bad);
        FINDS(&fleet, edges[i].finding);
        fbw_fleet_clear(&fleet);
    }
}

static void a_second_fact_can_excuse_the_first(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    SET(gpu, PERFORMANCE_STATE, 2);
    SET(gpu, MEMORY_CLOCK_MHZ, 1439);
    FINDS(&fleet, "n0:0 clock_low warning");
    SET(gpu, MEMORY_CLOCK_MHZ, 1440);
    SET(gpu, ECC_ENABLED, 0);
    SET(gpu, ECC_DEFAULT, 0);
    SET(gpu, SM_CLOCK_MHZ, 900);
    SET(gpu, THROTTLE_REASONS, FBW_SW_POWER_CAP);
    FINDS(&fleet, "");
    SET(gpu, THROTTLE_REASONS, NAN);
    SET(gpu, ROW_REMAP_PENDING, 1);
    SET(gpu, ROW_REMAP_FAILED, 1);
    FINDS(&fleet, "n0:0 row_remap_failed critical");
    fbw_fleet_clear(&fleet);
}

static void heat_explains_a_loss_only_as_far_as_the_clock_fell(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    SET(gpu, THROTTLE_REASONS, FBW_SW_THERMAL);
    SET(gpu, SM_CLOCK_MHZ, 1801);
    FINDS(&fleet, "");
    SET(gpu, SM_CLOCK_MHZ, 1800);
    scale(&gpu->results, "[mpc]*", 0.81);
    FINDS(&fleet, "n0:0 thermal_throttle warning");
    scale(&gpu->results, "pattern.*", 0.99);
    FINDS(&fleet, "n0:0 thermal_throttle warning; n0:0 pattern_slow warning");
    scale(&gpu->results, "memory.*", 0.99);
    FINDS(&fleet, "n0:0 thermal_throttle warning; n0:0 memory_slow warning");
    SET(gpu, SM_CLOCK_MHZ, 1000);
    FINDS(&fleet, "n0:0 thermal_throttle warning");
    fbw_fleet_clear(&fleet);
}

static void a_brake_explains_any_slowness(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    SET(gpu, THROTTLE_REASONS, FBW_HW_POWER_BRAKE);
    SET(gpu, SM_CLOCK_MHZ, 1000);
    scale(&gpu->results, "[mpch]*", 0.1);
    FINDS(&fleet, "n0:0 power_brake critical");

    struct fbw_report report;
    fbw_judge(&fleet, NULL, &report);
    CU_ASSERT_EQUAL(json_array_size(json_object_get(report.findings->evidence, "explains")), 5);
    CU_ASSERT_EQUAL(report.findings->retest.count, 0);
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

static void only_the_sm_clock_explains_arithmetic(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    measure(&gpu->results, FBW_COMPUTE_FMA, 17001);
    FINDS(&fleet, "");
    measure(&gpu->results, FBW_COMPUTE_FMA, 17000);
    SET(gpu, MEMORY_CLOCK_MHZ, 800);
    FINDS(&fleet, "n0:0 clock_low warning; n0:0 compute_slow warning");
    SET(gpu, SM_CLOCK_MHZ, 1000);
    FINDS(&fleet, "n0:0 clock_low warning");
    fbw_fleet_clear(&fleet);
}

static void memory_is_judged_by_peers(void)
{
    struct fbw_fleet fleet = healthy(1, 3);
    struct fbw_results *results = &gpu_at(&fleet, 0, 0)->results;
    measure(results, FBW_MEMORY_COPY, 1746.1);
    FINDS(&fleet, "");
    measure(results, FBW_MEMORY_COPY, 1746);
    FINDS(&fleet, "n0:0 memory_slow warning");
    measure(results, FBW_MEMORY_COPY, 1350.1);
    FINDS(&fleet, "n0:0 memory_slow warning");
    measure(results, FBW_MEMORY_COPY, 1350);
    FINDS(&fleet, "n0:0 memory_slow critical");
    SET(gpu_at(&fleet, 0, 2), BUSY_PROCESSES, 1);
    FINDS(&fleet, "n0:2 gpu_busy unknown"); /* Two figures are too few. */
    fbw_fleet_clear(&fleet);
}

static void a_wide_spread_raises_the_bar(void)
{
    static const double rates[] = {1740, 1780, 1800, 1815, 1820};
    struct fbw_fleet fleet = healthy(1, 5);
    for (int i = 0; i < 5; i++)
        measure(&gpu_at(&fleet, 0, i)->results, FBW_MEMORY_READ, rates[i]);
    FINDS(&fleet, "");
    measure(&gpu_at(&fleet, 0, 0)->results, FBW_MEMORY_READ, 1815 * 0.94);
    FINDS(&fleet, "n0:0 memory_slow warning");
    fbw_fleet_clear(&fleet);
}

static void many_faults_cannot_hide_each_other(void)
{
    struct fbw_fleet fleet = healthy(1, 8);
    for (int i = 0; i < 5; i++)
        measure(&gpu_at(&fleet, 0, i)->results, FBW_MEMORY_COPY, 1350);
    FINDS(&fleet, "n0:0,1,2,3,4 memory_slow critical");
    measure(&gpu_at(&fleet, 0, 5)->results, FBW_MEMORY_COPY, 1350);
    FINDS(&fleet, "n0:0,1,2,3,4,5 memory_slow critical"); /* By their gap. */
    measure(&gpu_at(&fleet, 0, 6)->results, FBW_MEMORY_COPY, 1350);
    FINDS(&fleet, ""); /* One figure is no faster group. */
    fbw_fleet_clear(&fleet);
}

static void only_like_figures_are_compared(void)
{
    for (int difference = 0; difference < 8; difference++) {
        struct fbw_fleet fleet = healthy(4, 1);
        struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
        struct fbw_result *slow = measure(&gpu->results, FBW_MEMORY_COPY, 1600);
        SET_TEXT(node_at(&fleet, 0), PLATFORM, "another");
        FINDS(&fleet, "n0:0 memory_slow warning");
        slow->buffer_mib = difference == 0 ? 256 : 0;
        SET_DETAIL(slow, revision, difference == 1 ? 2 : 0);
        SET_TEXT(gpu, PCI_DEVICE_ID, difference == 2 ? "20b5" : difference == 3 ? NULL : "20B2");
        SET(gpu, MEMORY_TOTAL_MIB, difference == 4 ? 40960 : 81920);
        SET(gpu, MEMORY_CLOCK_MAX_MHZ, difference == 5 ? 1601 : 1600);
        SET(gpu, ECC_ENABLED, difference == 6 ? NAN : 1.0);
        node_at(&fleet, 0)->source = difference == 7 ? FBW_SIMULATED : FBW_IMPORTED;
        FINDS(&fleet, "");
        fbw_fleet_clear(&fleet);
    }
}

static void a_lone_card_is_judged_by_its_pins(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    measure(&gpu->results, FBW_MEMORY_COPY, 100);
    measure(&gpu->results, FBW_MEMORY_READ, 1500);
    FINDS(&fleet, "");
    measure(&gpu->results, FBW_MEMORY_READ, 1499);
    FINDS(&fleet, "n0:0 memory_slow warning");
    SET(gpu, MEMORY_BUS_BITS, 500); /* 200 GB/s of GDDR. */
    measure(&gpu->results, FBW_MEMORY_READ, 120);
    FINDS(&fleet, "");
    measure(&gpu->results, FBW_MEMORY_READ, 119.9);
    FINDS(&fleet, "n0:0 memory_slow critical");
    measure(&gpu->results, FBW_MEMORY_READ, 204);
    FINDS(&fleet, "");
    measure(&gpu->results, FBW_MEMORY_READ, 204.1);
    FINDS(&fleet, "n0:0 implausible_result unknown");
    fbw_fleet_clear(&fleet);
}

static void a_known_model_is_judged_by_its_reference(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    SET_TEXT(gpu, PCI_DEVICE_ID, "2330");
    measure(&gpu->results, FBW_COMPUTE_FMA, 65300);
    SET(gpu, MEMORY_BUS_BITS, NAN);
    measure(&gpu->results, FBW_MEMORY_READ, 3238);
    measure(&gpu->results, FBW_MEMORY_COPY, 2757);
    FINDS(&fleet, "");
    struct fbw_result *slow = measure(&gpu->results, FBW_MEMORY_COPY, 2756);
    slow->buffer_mib = 1024;
    FINDS(&fleet, "n0:0 memory_slow warning");
    FINDS_UNDER(&fleet,
                "{'references': {'pci_device_id': '2330', 'results': {'memory.copy': 2900}}}", "");
    slow->buffer_mib = 256;
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void implausible_cards_do_not_raise_the_bar(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    scale(&gpu_at(&fleet, 0, 0)->results, "*", 2);
    scale(&gpu_at(&fleet, 0, 1)->results, "*", 2);
    FINDS(&fleet, "n0:0,1 implausible_result unknown");
    fbw_fleet_clear(&fleet);
}

static void patterns_take_two_outliers_or_one_slow_part(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    struct fbw_results *results = &gpu_at(&fleet, 0, 0)->results;
    measure(results, FBW_LATENCY_MEMORY, 100);
    measure(results, FBW_PATTERN_GATHER, 900);
    measure(results, FBW_PATTERN_STRIDE_2, 1621);
    SET_DETAIL(measure(results, FBW_MAP_SM, 100), min, 85.1);
    FINDS(&fleet, "");
    SET_DETAIL(measure(results, FBW_MAP_SM, 100), min, 85);
    FINDS(&fleet, "n0:0 pattern_slow warning");
    fbw_result_set_values(measure(results, FBW_MAP_SM, 100), (double[]){100, 85, 100}, NULL, 3);
    FINDS(&fleet, "n0:0 pattern_slow warning");
    measure(results, FBW_PATTERN_STRIDE_2, 1620);
    FINDS(&fleet, "n0:0 pattern_slow critical");
    scale(results, "memory.*", 0.95);
    FINDS(&fleet, "n0:0 memory_slow warning");
    fbw_fleet_clear(&fleet);
}

static void any_wrong_word_is_corruption(void)
{
    struct fbw_fleet fleet = healthy(1, 2);
    measure(&gpu_at(&fleet, 0, 1)->results, FBW_HOST_H2D_PAGEABLE, NAN)->mismatches = 1;
    measure(&node_at(&fleet, 0)->results, FBW_NUMA_READ, 100)->mismatches = 2;
    FINDS(&fleet, "n0 data_corruption critical; n0:1 data_corruption critical");
    gpu_at(&fleet, 0, 0)->results.other_mismatches = 1;
    FINDS(&fleet, "n0 data_corruption critical; n0:0,1 data_corruption critical");
    fbw_fleet_clear(&fleet);
}

static void drift_is_from_the_policy_or_from_most(void)
{
    struct fbw_fleet fleet = healthy(2, 1);
    SET_TEXT(node_at(&fleet, 0), DRIVER_VERSION, "575.2");
    SET_TEXT(gpu_at(&fleet, 0, 0), VBIOS, "92.00.02");
    SET(gpu_at(&fleet, 1, 0), PERSISTENCE_MODE, 0);
    FINDS(&fleet, "");
    FINDS_UNDER(&fleet, "{'expect': {'driver_version': '575.*'}}", "n1 config_drift warning");
    add_nodes(&fleet, 1, 1);
    FINDS(&fleet, "n0 config_drift warning; n0:0 config_drift note; n1:0 config_drift note");
    FINDS_UNDER(&fleet, "{'expect': {'hosts': 'n0', 'driver_version': '575.2'}}",
                "n0:0 config_drift note; n1:0 config_drift note");
    fbw_fleet_clear(&fleet);
}

const CU_TestInfo unit_cases[] = {
    CASE(facts_fire_at_their_edges),
    CASE(a_second_fact_can_excuse_the_first),
    CASE(heat_explains_a_loss_only_as_far_as_the_clock_fell),
    CASE(a_brake_explains_any_slowness),
    CASE(only_the_sm_clock_explains_arithmetic),
    CASE(memory_is_judged_by_peers),
    CASE(a_wide_spread_raises_the_bar),
    CASE(many_faults_cannot_hide_each_other),
    CASE(only_like_figures_are_compared),
    CASE(a_lone_card_is_judged_by_its_pins),
    CASE(a_known_model_is_judged_by_its_reference),
    CASE(implausible_cards_do_not_raise_the_bar),
    CASE(patterns_take_two_outliers_or_one_slow_part),
    CASE(any_wrong_word_is_corruption),
    CASE(drift_is_from_the_policy_or_from_most),
    CU_TEST_INFO_NULL,
};
