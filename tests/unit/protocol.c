#include "agent/protocol.h"

#include <stdlib.h>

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
    static const char *const orders[] = {"[1,99,0,0,0,0,0,0,0]", "[1,0,128,0,0,0,0,0,0]",
                                         "[1,0,0,-1,0,0,0,0,0]", "[1,0,0,0,999,0,0,0,0]",
                                         "[1,0,0,0,0,0,0,0]",    "{}"};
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

const CU_TestInfo unit_cases[] = {
    CASE(a_reply_survives_as_one_line),
    CASE(a_cut_reply_is_refused),
    CASE(numbers_that_index_tables_are_checked),
    CU_TEST_INFO_NULL,
};
