#include "agent/protocol.h"

#include <stdlib.h>

#include "agent/series.h"
#include "common/memory.h"
#include "tests/unit/unit.h"

static char *full_reply(void)
{
    struct fbw_reply reply = {.id = 7, .counts = {2, 4, 3}, .direct = true};
    reply.location = (struct fbw_location){
        .root_port = fbw_strdup("0000:15:01.0"), .socket = 1, .switch_nvlinks = 18};
    fbw_strings_add(&reply.location.nvlink_peers, "00000000:2A:00.0");
    fbw_strings_add(&reply.uuids, "GPU-1");
    fbw_set_fact(&reply.node_facts, FBW_FACT_CUDA_ERROR, 802);
    fbw_results_put(&reply.gpu.results, fbw_result_of_samples(FBW_MEMORY_READ, (double[]){9}, 1));
    fbw_reply_fail(&reply, FBW_STATUS_LOST, "two\nlines");
    char *line = fbw_reply_encode(&reply);
    fbw_reply_clear(&reply);
    return line;
}

static void a_reply_survives_as_one_line(void)
{
    char *line = full_reply();
    struct fbw_reply reply = {0};
    struct fbw_error err;
    CU_ASSERT_PTR_NULL(strchr(line, '\n'));
    CU_ASSERT_EQUAL(fbw_reply_decode(line, strlen(line), &reply, &err), 0);
    CU_ASSERT(reply.id == 7 && reply.counts.granted == 3 && reply.location.socket == 1);
    char *again = fbw_reply_encode(&reply);
    CHECK_TEXT(again, line);
    fbw_reply_clear(&reply);
    free(again);
    free(line);
}

static void a_cut_reply_is_refused(void)
{
    char *line = full_reply();
    for (size_t size = 0; size < strlen(line); size++) {
        struct fbw_reply reply = {0};
        struct fbw_error err;
        CU_ASSERT_EQUAL(fbw_reply_decode(line, size, &reply, &err), -1);
        fbw_reply_clear(&reply);
    }
    free(line);
}

static void numbers_that_index_tables_are_checked(void)
{
    static const char *const orders[] = {"[1,99,0,0,0,0,0,0]", "[1,0,128,0,0,0,0,0]",
                                         "[1,0,0,-1,0,0,0,0]", "[1,0,0,0,999,0,0,0]",
                                         "[1,0,0,0,0,0,0]",    "{}"};
    struct fbw_error err;
    for (size_t i = 0; i < FBW_COUNT(orders); i++)
        CU_ASSERT_EQUAL(
            fbw_order_decode(orders[i], strlen(orders[i]), &(struct fbw_order){0}, &err), -1);

    const char *counts = "{\"id\":1,\"listed\":129}";
    struct fbw_reply reply = {0};
    CU_ASSERT_EQUAL(fbw_reply_decode(counts, strlen(counts), &reply, &err), -1);
    CHECK_CONTAINS(err.text, "limit of 128");
    fbw_reply_clear(&reply);
}

static void a_series_keeps_the_facts_of_its_worst_stretch(void)
{
    static const double clocks_mhz[] = {1980, 1400, 1700};
    struct fbw_gpu gpu = {0};
    for (size_t i = 0; i < FBW_COUNT(clocks_mhz); i++) {
        struct fbw_gpu interval = {0};
        struct fbw_result rate = fbw_result_of_samples(FBW_SUSTAINED_BANDWIDTH, (double[]){5}, 1);
        rate.mismatches = (double)i;
        fbw_results_put(&interval.results, rate);
        fbw_set_fact(&interval.facts, FBW_FACT_SM_CLOCK_MHZ, clocks_mhz[i]);
        fbw_extend_series(&gpu, &interval, 5, &(struct fbw_plan){.suite = FBW_DEEP});
        fbw_gpu_clear(&interval);
    }
    const struct fbw_result *curve = fbw_results_find(&gpu.results, FBW_SUSTAINED_SM_CLOCK);
    REQUIRE(curve && curve->value_count == 3 && gpu.results.count == 2);
    CU_ASSERT(curve->median == 1700 && curve->values[1] == 1400 && curve->axis[2] == 15);
    CHECK_NEAR(gpu.results.items[0].mismatches, 3, 0);
    CHECK_NEAR(fbw_fact(&gpu.facts, FBW_FACT_SM_CLOCK_MHZ), 1400, 0);
    fbw_gpu_clear(&gpu);
}

const CU_TestInfo unit_cases[] = {
    CASE(a_reply_survives_as_one_line),
    CASE(a_cut_reply_is_refused),
    CASE(numbers_that_index_tables_are_checked),
    CASE(a_series_keeps_the_facts_of_its_worst_stretch),
    CU_TEST_INFO_NULL,
};
