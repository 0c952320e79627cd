/* The schedule of the sustained load and the power steps, and what the record keeps of them. */
#include <math.h>

#include "agent/load_schedule.h"
#include "agent/series.h"
#include "common/memory.h"
#include "tests/unit/unit.h"

static const struct fbw_plan deep = {.suite = FBW_DEEP, .power_steps = true};

static void a_load_of_any_length_has_a_bounded_number_of_turns(void)
{
    for (int load_s = FBW_SHORTEST_LOAD_S; load_s <= FBW_LONGEST_LOAD_S; load_s++) {
        struct fbw_plan plan = {.suite = FBW_DEEP, .load_s = load_s};
        struct fbw_order orders[FBW_LOAD_TURNS_MAX];
        size_t count = fbw_schedule_load(&(struct fbw_node_task){.plan = &plan}, 0, 100, orders);
        REQUIRE(count >= 2 && count <= FBW_LOAD_TURNS_MAX && orders[0].duration_s >= 5);
        CHECK_NEAR(orders[0].duration_s * (double)count, load_s, 1e-6);
        CU_ASSERT(orders[0].test == FBW_SUSTAINED_BANDWIDTH && orders[0].start_s == 0);
        CU_ASSERT(orders[count - 1].test == FBW_SUSTAINED_BF16);
        CU_ASSERT(fbw_plan_timeout_s(&plan) > fbw_plan_expected_s(&plan, 8) + 200);
    }
}

static double load_start_s(int rank, size_t position)
{
    struct fbw_order orders[FBW_LOAD_TURNS_MAX];
    fbw_schedule_load(&(struct fbw_node_task){&deep, .rank = rank, .ranks = 4}, position, 100,
                      orders);
    return fmax(orders[0].start_s, 100);
}

static void gpus_and_nodes_start_their_load_one_after_another(void)
{
    double last_s = 0;
    for (int gpu = 0; gpu < 32; gpu++) {
        double start_s = load_start_s(gpu / 8, gpu % 8);
        CU_ASSERT(start_s > last_s + 0.2 && start_s < 100 + FBW_STAGGER_S);
        last_s = start_s;
    }
}

/* The nodes get there at odd moments, and their monotonic clocks have nothing in common. */
static void half_of_the_nodes_draw_power_at_any_moment_of_the_steps(void)
{
    enum { NODES = 16 };
    const double day_s = 1.8e9;
    for (size_t step = 0; step < FBW_POWER_STEP_ORDERS; step++) {
        for (int moment = 0; moment < 100; moment++) {
            int drawing = 0;
            for (int rank = 0; rank < NODES; rank++) {
                struct fbw_order orders[FBW_POWER_STEP_ORDERS];
                double now_s = 977.3 * (rank + 1), arrival_s = 0.37 * (rank * 7 % 5);
                fbw_schedule_power_steps(
                    &(struct fbw_node_task){&deep, .rank = rank, .ranks = NODES}, now_s,
                    day_s + arrival_s, orders);
                double since_s =
                    30.0013 + 0.021 * moment - (arrival_s + orders[step].start_s - now_s);
                drawing += fmod(since_s, orders[step].period_s) < orders[step].period_s / 2;
            }
            CU_ASSERT_EQUAL(drawing, NODES / 2);
        }
    }
}

static void there_are_no_steps_unless_they_are_asked_for(void)
{
    struct fbw_order orders[FBW_POWER_STEP_ORDERS];
    struct fbw_node_task task = {.plan = &(struct fbw_plan){.suite = FBW_DEEP}};
    CU_ASSERT_EQUAL(fbw_schedule_power_steps(&task, 1, 1, orders), 0);
}

static void a_series_keeps_the_worst_of_each_kind_of_fact(void)
{
    static const struct {
        double mhz, reasons, celsius, width;
    } turns[] = {{1980, 0, 60, 16},
                 {1500, FBW_SW_THERMAL, 84, 16},
                 {1700, 0, 86, 8},
                 {1400, FBW_SW_POWER_CAP, 70, 16}};
    struct fbw_gpu gpu = {0};
    for (size_t i = 0; i < FBW_COUNT(turns); i++) {
        struct fbw_order order = {.verb = FBW_DO_SUSTAIN, .test = FBW_SUSTAINED_BF16};
        struct fbw_gpu read = {0};
        struct fbw_result rate = fbw_result_of_samples(order.test, (double[]){5}, 1);
        rate.mismatches = (double)i;
        fbw_results_put(&read.results, rate);
        fbw_set_fact(&read.facts, FBW_FACT_SM_CLOCK_MHZ, turns[i].mhz);
        fbw_set_fact(&read.facts, FBW_FACT_THROTTLE_REASONS, turns[i].reasons);
        fbw_set_fact(&read.facts, FBW_FACT_TEMPERATURE_C, turns[i].celsius);
        fbw_set_fact(&read.facts, FBW_FACT_PCIE_GEN, 5);
        fbw_set_fact(&read.facts, FBW_FACT_PCIE_WIDTH, turns[i].width);
        fbw_extend_series(&gpu, &order, &read, 5 * (double)(i + 1), &deep);
        fbw_gpu_clear(&read);
    }
    const struct fbw_result *curve = fbw_results_find(&gpu.results, FBW_SUSTAINED_SM_CLOCK);
    REQUIRE(curve && fbw_detail_of(curve).value_count == 4);
    CU_ASSERT(curve->median == 1600 && fbw_detail_of(curve).values[1] == 1500 &&
              fbw_detail_of(curve).axis[2] == 15);
    CHECK_NEAR(fbw_results_find(&gpu.results, FBW_SUSTAINED_BF16)->mismatches, 6, 0);
    CHECK_NEAR(fbw_fact(&gpu.facts, FBW_FACT_SM_CLOCK_MHZ), 1500, 0);
    CHECK_NEAR(fbw_fact(&gpu.facts, FBW_FACT_THROTTLE_REASONS), FBW_SW_THERMAL, 0);
    CHECK_NEAR(fbw_fact(&gpu.facts, FBW_FACT_TEMPERATURE_C), 86, 0);
    CHECK_NEAR(fbw_fact(&gpu.facts, FBW_FACT_PCIE_WIDTH), 8, 0);
    fbw_gpu_clear(&gpu);
}

const CU_TestInfo unit_cases[] = {
    CASE(a_load_of_any_length_has_a_bounded_number_of_turns),
    CASE(gpus_and_nodes_start_their_load_one_after_another),
    CASE(half_of_the_nodes_draw_power_at_any_moment_of_the_steps),
    CASE(there_are_no_steps_unless_they_are_asked_for),
    CASE(a_series_keeps_the_worst_of_each_kind_of_fact),
    CU_TEST_INFO_NULL,
};
