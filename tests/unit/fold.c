/* The attempts within one run: seeded random launches and retests, against what they observed. */
#include "coordinator/fold/fold.h"

#include "common/memory.h"
#include "tests/unit/unit.h"

enum { STORIES = 500, ATTEMPTS_MAX = 4, START = 1700000000 };

static const enum fbw_test tests[] = {FBW_MEMORY_READ, FBW_MEMORY_COPY, FBW_HOST_H2D};

/* What the attempts so far observed of the one GPU. */
struct model {
    double best[FBW_COUNT(tests)], mismatches[FBW_COUNT(tests)];
    int readings[FBW_COUNT(tests)];
    double ecc_errors, narrowest;
    bool braked, failed;
};

static bool happens(uint64_t *seed, double chance)
{
    return unit_random(seed) < chance;
}

static void measure(uint64_t *seed, struct fbw_gpu *gpu, bool is_busy, struct model *model)
{
    for (size_t i = 0; i < FBW_COUNT(tests); i++) {
        if (i > 0 && happens(seed, 0.4))
            continue;
        struct fbw_result result = fbw_result_unknown(tests[i]);
        result.median = 10 + 10 * unit_random(seed);
        result.mismatches = happens(seed, 0.1) ? 5 : 0;
        model->mismatches[i] += result.mismatches;
        model->best[i] = is_busy ? model->best[i] : fmax(model->best[i], result.median);
        model->readings[i] += !is_busy;
        fbw_results_put(&gpu->results, result);
    }
}

static struct fbw_node *attempt(uint64_t *seed, int number, struct model *model)
{
    struct fbw_node *record = fbw_node_create("n1");
    struct fbw_gpu *gpu = fbw_node_add_gpu(record, 0);
    bool is_busy = happens(seed, 0.2), is_braked = happens(seed, 0.1);
    double ecc_errors = happens(seed, 0.1), width = happens(seed, 0.1) ? 8 : 16;
    record->measured_at = START + number;
    record->status = happens(seed, 0.3) ? FBW_NODE_UNREACHED : FBW_NODE_OK;
    gpu->uuid = fbw_strdup("GPU-a");
    gpu->status = happens(seed, 0.1) ? FBW_STATUS_FAILED : FBW_STATUS_OK;
    fbw_set_fact(&record->facts, FBW_FACT_ATTEMPTS, 1);
    fbw_set_fact(&gpu->facts, FBW_FACT_BUSY_PROCESSES, is_busy);
    fbw_set_fact(&gpu->facts, FBW_FACT_ECC_UNCORRECTED_VOLATILE, ecc_errors);
    fbw_set_fact(&gpu->facts, FBW_FACT_PCIE_GEN, 5);
    fbw_set_fact(&gpu->facts, FBW_FACT_PCIE_WIDTH, width);
    fbw_set_fact(&gpu->facts, FBW_FACT_THROTTLE_REASONS, is_braked ? FBW_HW_POWER_BRAKE : 0);
    measure(seed, gpu, is_busy, model);
    model->ecc_errors = fmax(model->ecc_errors, ecc_errors);
    model->narrowest = fmin(model->narrowest, width);
    model->braked |= is_braked;
    model->failed |= gpu->status == FBW_STATUS_FAILED;
    return record;
}

static void check_against(const struct model *model, const struct fbw_gpu *gpu)
{
    CU_ASSERT(fbw_fact(&gpu->facts, FBW_FACT_ECC_UNCORRECTED_VOLATILE) == model->ecc_errors);
    CU_ASSERT(fbw_fact(&gpu->facts, FBW_FACT_PCIE_WIDTH) == model->narrowest);
    CU_ASSERT(fbw_throttled(&gpu->facts, FBW_HW_POWER_BRAKE) == model->braked);
    CU_ASSERT((gpu->status == FBW_STATUS_FAILED) == model->failed);
    for (size_t i = 0; i < FBW_COUNT(tests); i++) {
        const struct fbw_result *result = fbw_results_find(&gpu->results, tests[i]);
        CU_ASSERT((result ? fmax(result->mismatches, 0) : 0) == model->mismatches[i]);
        if (model->readings[i] == 0)
            continue;
        REQUIRE(result);
        CU_ASSERT(result->median == model->best[i]);
        CU_ASSERT(result->read_once == (model->readings[i] == 1));
    }
}

static void nothing_observed_is_lost_and_only_a_rate_is_bettered(void)
{
    for (uint64_t story = 0; story < STORIES && CU_get_number_of_failures() == 0; story++) {
        uint64_t seed = story;
        struct model model = {.narrowest = 16};
        struct fbw_node *record = NULL;
        for (int number = 0; number < ATTEMPTS_MAX; number++) {
            struct fbw_node *later = attempt(&seed, number, &model);
            struct fbw_node *folded = fbw_fold_records(record, later, FBW_REPEAT, NULL);
            fbw_node_destroy(later);
            fbw_node_destroy(record);
            record = folded;
            REQUIRE(record->gpu_count == 1);
            check_against(&model, record->gpus);
        }
        fbw_node_destroy(record);
    }
}

const CU_TestInfo unit_cases[] = {
    CASE(nothing_observed_is_lost_and_only_a_rate_is_bettered),
    CU_TEST_INFO_NULL,
};
