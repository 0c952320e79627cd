#include "agent/topology.h"

#include "tests/unit/unit.h"

enum { GPUS = 8, LINKS = GPUS * (GPUS - 1) };

struct schedule {
    struct fbw_location locations[GPUS];
    struct fbw_node *node;
    size_t rounds[LINKS], round_count;
};

static void plan(struct schedule *schedule)
{
    struct fbw_node *node = schedule->node = fbw_node_create("n1");
    for (int i = 0; i < GPUS; i++)
        fbw_node_add_gpu(node, i);
    for (int i = 0; i < GPUS * GPUS; i++)
        if (i / GPUS != i % GPUS)
            fbw_trace_link(fbw_node_add_link(node, i / GPUS, i % GPUS), node, schedule->locations);
    schedule->round_count =
        fbw_plan_rounds(node->links, LINKS, schedule->locations, schedule->rounds);
}

static void clear(struct schedule *schedule)
{
    for (int i = 0; i < GPUS; i++)
        fbw_location_clear(&schedule->locations[i]);
    fbw_node_destroy(schedule->node);
}

static void nvswitch_needs_the_fewest_rounds(void)
{
    struct schedule schedule = {0};
    for (int i = 0; i < GPUS; i++)
        schedule.locations[i].switch_nvlinks = 18;
    plan(&schedule);
    CU_ASSERT_EQUAL(schedule.round_count, LINKS / (GPUS / 2));
    clear(&schedule);
}

static void hidden_paths_run_one_at_a_time(void)
{
    struct schedule schedule = {0};
    plan(&schedule);
    CU_ASSERT_EQUAL(schedule.round_count, LINKS);
    clear(&schedule);
}

/* One bit for each GPU, root port and socket that a copy crosses. */
static unsigned crossed(const struct fbw_link *link, const int *ports)
{
    unsigned bits = 1u << link->from | 1u << link->to;
    if (link->path != FBW_PATH_NVLINK)
        bits |= (1u << ports[link->from] | 1u << ports[link->to]) << GPUS;
    if (link->path != FBW_PATH_NVLINK && ports[link->from] != ports[link->to])
        bits |= (1u << ports[link->from] % 2 | 1u << ports[link->to] % 2) << 2 * GPUS;
    return bits;
}

static void no_round_crosses_anything_twice(void)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 200; trial++) {
        struct schedule schedule = {0};
        int ports[GPUS];
        for (int i = 0; i < GPUS; i++) {
            ports[i] = (int)(unit_random(&seed) * 5);
            schedule.locations[i] =
                (struct fbw_location){.root_port = fbw_format("%d", ports[i]),
                                      .socket = ports[i] % 2,
                                      .switch_nvlinks = unit_random(&seed) < 0.3};
        }
        plan(&schedule);
        unsigned taken[LINKS] = {0};
        for (size_t i = 0; i < LINKS; i++) {
            REQUIRE(schedule.rounds[i] < schedule.round_count);
            unsigned bits = crossed(&schedule.node->links[i], ports);
            CU_ASSERT_EQUAL(taken[schedule.rounds[i]] & bits, 0);
            taken[schedule.rounds[i]] |= bits;
        }
        clear(&schedule);
    }
}

const CU_TestInfo unit_cases[] = {
    CASE(nvswitch_needs_the_fewest_rounds),
    CASE(hidden_paths_run_one_at_a_time),
    CASE(no_round_crosses_anything_twice),
    CU_TEST_INFO_NULL,
};
