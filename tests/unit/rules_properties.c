/* What must hold of any fleet, tried on seeded ones. */
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/output/json.h"
#include "tests/unit/fleets.h"

enum { ROUNDS = 60 };

static int pick(uint64_t *seed, size_t count)
{
    return (int)(unit_random(seed) * (double)count);
}

static void jitter(struct fbw_results *results, const char *glob, double spread, uint64_t *seed)
{
    scale(results, glob, 1 + spread * (unit_random(seed) - 0.5));
}

/* The spreads are those that healthy hardware shows. */
static struct fbw_fleet noisy_fleet(uint64_t *seed)
{
    struct fbw_fleet fleet = healthy(1 + pick(seed, 8), 1 + pick(seed, 8));
    for (int n = 0; n < (int)fleet.member_count; n++) {
        struct fbw_node *node = node_at(&fleet, n);
        connect_all(node, FBW_PATH_NVLINK, 250);
        for (size_t i = 0; i < node->link_count; i++)
            jitter(&node->links[i].results, "*", 0.04, seed);
        for (struct fbw_gpu *gpu = node->gpus; gpu < node->gpus + node->gpu_count; gpu++) {
            jitter(&gpu->results, "memory.*", 0.015, seed);
            jitter(&gpu->results, "[pc]*", 0.05, seed);
            jitter(&gpu->results, "host.h2d", 0.09, seed);
            jitter(&gpu->results, "host.d2h", 0.09, seed);
            jitter(&gpu->results, "host.duplex*", 0.8, seed);
            SET(gpu, THROTTLE_REASONS, pick(seed, 2) * FBW_SW_POWER_CAP);
            SET(gpu, PCIE_REPLAYS_TOTAL, 40 + pick(seed, 80));
            SET(gpu, MEMORY_CLOCK_MHZ, 1600 - pick(seed, 48));
        }
    }
    return fleet;
}

static void spoil(const struct fbw_fleet *fleet, uint64_t *seed)
{
    struct fbw_node *node = node_at(fleet, pick(seed, fleet->member_count));
    struct fbw_gpu *gpu = &node->gpus[pick(seed, node->gpu_count)];
    double factor = 0.4 + 0.6 * unit_random(seed);
    enum fbw_fact fact = pick(seed, FBW_FACT_COUNT);
    static const char *const globs[] = {"memory.*", "pattern.*", "host.*", "*"};
    scale(&gpu->results, globs[pick(seed, FBW_COUNT(globs))], pick(seed, 2) ? factor : 1);
    scale_pairs(node, gpu->index, pick(seed, node->gpu_count + 1) - 1, pick(seed, 2) ? factor : 1);
    if (fbw_fact_table[fact].type <= FBW_TYPE_THROTTLE)
        fbw_set_fact(fbw_fact_table[fact].owner == FBW_OF_GPU ? &gpu->facts : &node->facts, fact,
                     pick(seed, 4) ? (double)pick(seed, 20) : NAN);
    if (pick(seed, 8) == 0)
        SET_TEXT(node, DRIVER_VERSION, pick(seed, 2) ? "575.1" : "570.1");
}

static struct fbw_fleet spoilt_fleet(uint64_t *seed)
{
    struct fbw_fleet fleet = noisy_fleet(seed);
    for (int faults = pick(seed, 16); faults > 0; faults--)
        spoil(&fleet, seed);
    return fleet;
}

static char *report_json(const struct fbw_fleet *fleet)
{
    struct fbw_report report;
    fbw_judge(fleet, NULL, &report);
    char *json = fbw_json_dump(fbw_report_to_json(&report));
    fbw_report_clear(&report);
    return json;
}

static void a_healthy_noisy_fleet_gets_no_finding(void)
{
    uint64_t seed = 1;
    for (int round = 0; round < 4 * ROUNDS; round++) {
        struct fbw_fleet fleet = noisy_fleet(&seed);
        FINDS(&fleet, "");
        fbw_fleet_clear(&fleet);
    }
}

static void the_order_of_nodes_changes_nothing(void)
{
    uint64_t seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        struct fbw_fleet fleet = spoilt_fleet(&seed);
        char *before = report_json(&fleet);
        for (size_t i = fleet.member_count; i > 1; i--) {
            struct fbw_member last = fleet.members[i - 1];
            struct fbw_member *other = &fleet.members[pick(&seed, i)];
            fleet.members[i - 1] = *other;
            *other = last;
        }
        char *after = report_json(&fleet);
        CHECK_TEXT(after, before);
        free(before);
        free(after);
        fbw_fleet_clear(&fleet);
    }
}

static enum fbw_verdict first_gpus_verdict(const struct fbw_fleet *fleet)
{
    struct fbw_report report;
    fbw_judge(fleet, NULL, &report);
    enum fbw_verdict verdict = report.nodes->gpus->verdict;
    fbw_report_clear(&report);
    return verdict;
}

static void a_worse_figure_never_gets_a_better_verdict(void)
{
    static const char *const globs[] = {"memory.copy", "memory.*",  "pattern.*",
                                        "host.d2h",    "compute.*", "overlap.*"};
    uint64_t seed = 3;
    int worsened = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct fbw_fleet fleet = noisy_fleet(&seed);
        const char *glob = globs[round % FBW_COUNT(globs)];
        for (int n = 1; n < (int)fleet.member_count; n++)
            for (int i = 0; i < (int)node_at(&fleet, n)->gpu_count; i++)
                jitter(&gpu_at(&fleet, n, i)->results, glob, round % 5 * 0.04, &seed);
        enum fbw_verdict before = first_gpus_verdict(&fleet);
        for (int step = 0; step < 40; step++) {
            scale(&gpu_at(&fleet, 0, 0)->results, glob, 0.98);
            enum fbw_verdict after = first_gpus_verdict(&fleet);
            CU_ASSERT(after >= before);
            worsened += after > before;
            before = after;
        }
        fbw_fleet_clear(&fleet);
    }
    CU_ASSERT(worsened >= ROUNDS / 2);
}

static void no_gpu_is_named_twice_for_a_code(void)
{
    uint64_t seed = 4;
    for (int round = 0; round < 4 * ROUNDS; round++) {
        struct fbw_fleet fleet = spoilt_fleet(&seed);
        struct fbw_report report;
        fbw_judge(&fleet, NULL, &report);
        for (size_t n = 0; n < report.node_count; n++) {
            unsigned named[FBW_CODE_COUNT] = {0};
            for (size_t f = 0; f < report.nodes[n].finding_count; f++) {
                const struct fbw_finding *finding = report.nodes[n].findings[f];
                CU_ASSERT(finding->severity <= report.nodes[n].verdict);
                for (size_t i = 0; i < finding->gpu_count; i++) {
                    CU_ASSERT(!(named[finding->code] & 1u << finding->gpus[i]));
                    named[finding->code] |= 1u << finding->gpus[i];
                }
            }
        }
        fbw_report_clear(&report);
        fbw_fleet_clear(&fleet);
    }
}

const CU_TestInfo unit_cases[] = {
    CASE(a_healthy_noisy_fleet_gets_no_finding),
    CASE(the_order_of_nodes_changes_nothing),
    CASE(a_worse_figure_never_gets_a_better_verdict),
    CASE(no_gpu_is_named_twice_for_a_code),
    CU_TEST_INFO_NULL,
};
