#include "agent/selection.h"

#include <stdlib.h>

#include "common/memory.h"
#include "tests/unit/unit.h"

/* A node's GPUs have the UUIDs GPU-a0, GPU-a1 and so on. */
struct situation {
    const char *mask, *wanted;
    int job_holds;
    struct fbw_gpu_counts counts;
    const char *outcome; /* Indices, with "s" if skipped; then expected, and left out. */
};

static char *describe(const struct fbw_node *node)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    for (size_t i = 0; i < node->gpu_count; i++)
        fprintf(out, "%d%s ", node->gpus[i].index, node->gpus[i].reason ? "s" : "");
    fprintf(out, "of %g, less %g", fbw_fact(&node->facts, FBW_FACT_GPUS_EXPECTED),
            fmax(0, fbw_fact(&node->facts, FBW_FACT_GPUS_LEFT_OUT)));
    return fbw_string_end(&stream);
}

static void check(const struct situation *situations, size_t count)
{
    for (const struct situation *s = situations; s < situations + count; s++) {
        struct fbw_node *node = fbw_node_create("n1");
        for (int i = 0; i < s->counts.listed; i++)
            fbw_node_add_gpu(node, i)->uuid = fbw_format("GPU-a%d-f", i);
        struct fbw_strings wanted = {0};
        fbw_strings_split(&wanted, s->wanted ? s->wanted : "", ",");
        fbw_select_gpus(node, &(struct fbw_selection){.mask = s->mask,
                                                      .wanted = &wanted,
                                                      .job_holds = s->job_holds,
                                                      .counts = s->counts});
        char *outcome = describe(node);
        CHECK_TEXT(outcome, s->outcome);
        free(outcome);
        fbw_strings_clear(&wanted);
        fbw_node_destroy(node);
    }
}

static void a_mask_is_read_as_cuda_reads_it(void)
{
    static const struct situation situations[] = {
        {NULL, NULL, -1, {3, 3, 3, 0}, "0 1 2 of nan, less 0"},
        {"0,1,2,3,4,5,6,7", NULL, -1, {3, 3, 3, 0}, "0 1 2 of nan, less 0"},
        {"2, 0", NULL, -1, {3, 3, 3, 0}, "0 2 of 2, less 1"},
        {"0,-1,2", NULL, -1, {3, 3, 3, 0}, "0 of 1, less 2"},
        {"1,9,2", NULL, -1, {3, 3, 3, 0}, "1 of 1, less 2"},
        {"GPU-a2-f,GPU-A1", NULL, -1, {3, 3, 3, 0}, "1 2 of 2, less 1"},
        {"GPU-a", NULL, -1, {2, 2, 2, 0}, "0s 1s of nan, less 0"},
        {"", NULL, -1, {2, 2, 2, 0}, "0s 1s of nan, less 0"},
        {"NoDevFiles", NULL, -1, {2, 2, 2, 0}, "0s 1s of nan, less 0"},
    };
    check(situations, FBW_COUNT(situations));
}

static void a_job_answers_for_what_it_holds(void)
{
    static const struct situation situations[] = {
        {"2", NULL, 1, {4, 4, 4, 0}, "2 of 1, less 3"},
        {"0", NULL, 1, {1, 4, 1, 0}, "0 of 1, less 3"},
        {NULL, NULL, -1, {1, 4, 1, 0}, "0 of 1, less 3"},
        /* The step was given less than the job holds. */
        {"0", NULL, 3, {3, 3, 3, 0}, "0 1s 2s of 3, less 0"},
        {"0", NULL, 3, {1, 4, 1, 0}, "0 1s 2s of 3, less 1"},
        {NULL, NULL, -1, {0, 2, 0, 0}, "0s 1s of nan, less 0"},
    };
    check(situations, FBW_COUNT(situations));
}

static void a_missing_card_is_not_excused(void)
{
    static const struct situation situations[] = {
        {"0,1,2", NULL, 3, {2, 2, 3, 0}, "0 1 of 3, less 0"},
        {"2,3", NULL, 2, {3, 3, 4, 0}, "2 of 2, less 2"},
        {"0,1", NULL, 2, {1, 3, 2, 0}, "0 of 2, less 1"},
        {NULL, NULL, -1, {2, 3, 3, 0}, "0 1 of 3, less 0"},
        /* A card that belongs to another driver is left out, and stands in for no missing one. */
        {NULL, NULL, -1, {2, 2, 2, 1}, "0 1 of nan, less 1"},
        {NULL, NULL, 3, {2, 2, 2, 1}, "0 1 of 3, less 1"},
    };
    check(situations, FBW_COUNT(situations));
}

static void a_retest_answers_for_the_cards_it_names(void)
{
    static const struct situation situations[] = {
        {NULL, "GPU-a1-f,GPU-elsewhere", 3, {3, 3, 3, 0}, "1 of 1, less 2"},
        {"0,1", "GPU-a1-f,GPU-a2-f", 2, {3, 3, 3, 0}, "1 of 1, less 2"},
        {NULL, "GPU-elsewhere", 2, {2, 2, 2, 0}, "0s 1s of nan, less 0"},
    };
    check(situations, FBW_COUNT(situations));
}

const CU_TestInfo unit_cases[] = {
    CASE(a_mask_is_read_as_cuda_reads_it),
    CASE(a_job_answers_for_what_it_holds),
    CASE(a_missing_card_is_not_excused),
    CASE(a_retest_answers_for_the_cards_it_names),
    CU_TEST_INFO_NULL,
};
