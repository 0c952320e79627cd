#include <stdlib.h>

#include "common/json_block.h"
#include "common/memory.h"
#include "common/record_json.h"
#include "tests/unit/unit.h"

#define HEAD "{\"schema\": \"fleetbw.node/1\", \"host\": \"n1\""

static struct fbw_node *decode(const char *text, struct fbw_error *err)
{
    struct fbw_node *node;
    fbw_node_parse(text, strlen(text), &node, err);
    return node;
}

static void a_full_record_survives_copying_and_encoding(void)
{
    static const char text[] =
        "{\"schema\":\"fleetbw.node/1\",\"host\":\"n1\",\"source\":\"imported\",\"suite\":\"deep\","
        "\"measured_at\":\"2026-12-25T10:00:00Z\",\"status\":\"partial\",\"reason\":\"lost\","
        "\"facts\":{\"gpus_expected\":2,\"environment\":{\"CUDA_LAUNCH_BLOCKING\":\"1\"}},"
        "\"results\":{\"numa.read\":{\"median\":90}},"
        "\"gpus\":[{\"index\":3,\"uuid\":\"GPU-a\",\"pci_bus_id\":\"00000000:18:00.0\","
        "\"model\":\"H\",\"status\":\"timeout\",\"reason\":\"hung\",\"facts\":{\"serial\":\"7\","
        "\"mig_enabled\":false,\"throttle_reasons\":[\"sw_power_cap\",\"hw_thermal\"]},"
        "\"results\":{\"memory.read\":{\"median\":3226.1,\"min\":3224,\"max\":3229.8,\"samples\":9,"
        "\"mismatches\":0,\"buffer_mib\":4096,\"revision\":1,\"first\":3000},"
        "\"pattern.warps\":{\"median\":2,\"values\":[1,null],\"axis\":[4,8]}}}],"
        "\"links\":[{\"from\":3,\"to\":1,\"path\":\"nvlink\",\"nvlinks\":18,\"direct\":true,"
        "\"status\":\"ok\",\"results\":{\"peer.write\":{\"median\":378}}}]}";
    struct fbw_error err;
    struct fbw_node *node = decode(text, &err);
    REQUIRE(node);
    struct fbw_node *copy = fbw_node_copy(node);
    fbw_node_destroy(node);
    char *again = fbw_json_dump(fbw_node_to_json(copy));
    CHECK_TEXT(again, text);
    free(again);
    fbw_node_destroy(copy);
}

static void absent_and_null_are_unknown_never_zero(void)
{
    struct fbw_error err;
    struct fbw_node *node = decode(
        "\xef\xbb\xbf" HEAD ", \"future\": [1],\r\n \"gpus\": [{\"index\": 8.0, \"facts\": "
        "{\"pcie_gen\": null, \"pcie_width\": 8.0, \"future\": {}}, \"results\": {\"future\": 1, "
        "\"later\": {\"mismatches\": 2}, "
        "\"memory.read\": null, \"memory.copy\": {\"median\": null}, \"host.h2d\": {\"median\": 5},"
        "\"memory.write\": {\"mismatches\": 3}}}]}",
        &err);
    REQUIRE(node && node->gpu_count == 1);
    const struct fbw_gpu *gpu = node->gpus;
    CU_ASSERT_EQUAL(gpu->index, 8);
    CU_ASSERT_EQUAL(gpu->status, FBW_STATUS_OK);
    CU_ASSERT(isnan(fbw_fact(&gpu->facts, FBW_FACT_PCIE_GEN)));
    CHECK_NEAR(fbw_fact(&gpu->facts, FBW_FACT_PCIE_WIDTH), 8, 0);
    REQUIRE(gpu->results.count == 2);
    CHECK_NEAR(gpu->results.other_mismatches, 2, 0);
    CHECK_NEAR(fbw_results_find(&gpu->results, FBW_MEMORY_WRITE)->mismatches, 3, 0);
    CU_ASSERT(isnan(fbw_detail_of(fbw_results_find(&gpu->results, FBW_HOST_H2D)).min));
    fbw_node_destroy(node);
}

static void damage_is_named_with_its_place(void)
{
    static const char *const cases[][2] = {
        {"", "empty"},
        {"[]", "not a JSON object"},
        {HEAD, "line 1"},
        {HEAD ", \"host\": \"n2\"}", "duplicate"},
        {"{\"host\": \"n1\"}", "no \"schema\""},
        {"{\"schema\": \"fleetbw.node/10\"}", "upgrade fleetbw"},
        {"{\"schema\": \"fleetbw.report/2\"}", "not \"fleetbw.node/1\""},
        {"{\"schema\": \"fleetbw.node/1\"}", "needs a \"host\""},
        {HEAD ", \"status\": \"fine\"}", "use ok, partial, silent or unreached"},
        {HEAD ", \"measured_at\": \"25/12/2026\"}", "\"measured_at\": '25/12/2026' is not a date"},
        {HEAD ", \"gpus\": [7]}", "gpus[0]: it is not an object"},
        {HEAD ", \"gpus\": [{\"index\": 1}, {\"index\": 1}]}", "gpus[1]: index 1 is listed twice"},
        {HEAD ", \"gpus\": [{\"uuid\": \"a\"}, {\"uuid\": \"a\"}]}", "a is listed twice"},
        {HEAD ", \"gpus\": [{\"index\": 1e99}]}", "not a whole number"},
        {HEAD ", \"results\": {\"numa.read\": {\"mismatches\": 1e999}}}", "overflow near '1e999'"},
        {HEAD ", \"reason\": \"\\u0000\"}", "line 1, column"},
        {HEAD ", \"gpus\": [{\"results\": {\"host.h2d\": {\"median\": -1}}}]}",
         "host.h2d: \"median\" is -1, below zero"},
        {HEAD ", \"results\": {\"numa.read\": {\"median\": 1, \"axis\": [1]}}}", "1 entries for 0"},
        {HEAD ", \"links\": [{\"from\": 0}]}", "needs \"from\" and \"to\""},
    };
    for (size_t i = 0; i < FBW_COUNT(cases); i++) {
        struct fbw_error err = {""};
        struct fbw_node *node = decode(cases[i][0], &err);
        CU_ASSERT_PTR_NULL(node);
        CHECK_CONTAINS(err.text, cases[i][1]);
        fbw_node_destroy(node);
    }
}

static void a_wrong_fact_costs_only_itself(void)
{
    struct fbw_error err;
    struct fbw_node *node = decode(
        HEAD
        ", \"facts\": {\"gpus_expected\": \"8\", \"platform\": \"P\"}, \"gpus\": [{\"index\": 3, "
        "\"facts\": {\"serial\": 7, \"pcie_gen\": \"\\u0000\", \"pcie_width\": 8}}]}",
        &err);
    REQUIRE(node && node->gpu_count == 1);
    char *facts = fbw_json_dump(fbw_facts_to_json(&node->gpus->facts));
    CHECK_TEXT(facts, "{\"pcie_width\":8}");
    CHECK_TEXT(fbw_fact_text(&node->facts, FBW_FACT_PLATFORM), "P");
    json_t *ignored = fbw_fact_to_json(&node->facts, FBW_FACT_IGNORED_FACTS);
    CU_ASSERT_EQUAL(json_array_size(ignored), 2);
    CHECK_TEXT(json_string_value(json_array_get(ignored, 0)),
               "the node: \"gpus_expected\" is text, not a number");
    CHECK_TEXT(json_string_value(json_array_get(ignored, 1)),
               "GPU 3: \"serial\" is a number, not text; \"pcie_gen\" is an object, not a number");
    json_decref(ignored);
    free(facts);
    fbw_node_destroy(node);
}

static void an_odd_value_under_an_unknown_key_costs_nothing(void)
{
    static const char *const values[] = {
        "18446744073709551615", "-1e999",      "NaN",         "-Infinity",
        "\"a\\u0000\"",         "\"\\ud800\"", "\"caf\xe9\"", "{\"\\u0000\" : [1e999, \"\\\\\"]}",
    };
    for (size_t i = 0; i < FBW_COUNT(values); i++) {
        struct fbw_error err;
        char *text =
            fbw_format("\xef\xbb\xbf" HEAD ", \"future\": %s, \"reason\": \"\\\" NaN, \\\\\", "
                       "\"results\": {\"numa.read\": {\"median\": 90, \"later\":%s}}}",
                       values[i], values[i]);
        struct fbw_node *node = decode(text, &err);
        free(text);
        REQUIRE(node);
        CHECK_TEXT(node->reason, "\" NaN, \\");
        CHECK_NEAR(fbw_figure(&node->results, FBW_NUMA_READ), 90, 0);
        fbw_node_destroy(node);
    }
}

static void too_many_values_are_refused_unparsed(void)
{
    static const struct {
        const char *item;
        int count;
        const char *refusal;
    } cases[] = {
        {"{},", FBW_JSON_CONTAINERS_MAX - 3, NULL},
        {"{},", FBW_JSON_CONTAINERS_MAX, "more than the limit of 200000 objects and lists"},
        {"0,", FBW_JSON_VALUES_MAX, "more than the limit of 1000000 values"},
    };
    FBW_EACH (row, cases, FBW_COUNT(cases)) {
        struct fbw_string_stream stream;
        FILE *out = fbw_string_begin(&stream);
        fputs(HEAD ", \"future\": [", out);
        for (int i = 0; i < row->count; i++)
            fputs(row->item, out);
        fputs("0]}", out);
        char *text = fbw_string_end(&stream);
        struct fbw_error err = {""};
        struct fbw_node *node = decode(text, &err);
        CU_ASSERT_EQUAL(node == NULL, row->refusal != NULL);
        CHECK_CONTAINS(err.text, row->refusal ? row->refusal : "");
        fbw_node_destroy(node);
        free(text);
    }
}

/* Empty lists take so much more room than their text that these outgrow the parser's block. */
static void a_loaded_record_keeps_nothing_of_its_parse(void)
{
    for (int lists = 0; lists <= 5000; lists += 5000) {
        FILE *file = fopen("n1.json", "w");
        REQUIRE(file);
        fputs(HEAD ", \"facts\": {\"environment\": {\"A\": \"1\"}}, \"future\": [", file);
        for (int i = 0; i < lists; i++)
            fputs("[],", file);
        fputs("[]], \"reason\": \"last\"}", file);
        REQUIRE(fclose(file) == 0);

        struct fbw_error err;
        struct fbw_node *node;
        REQUIRE(fbw_node_load("n1.json", &node, &err) == 0);
        char *facts = fbw_json_dump(fbw_facts_to_json(&node->facts));
        CHECK_TEXT(facts, "{\"environment\":{\"A\":\"1\"}}");
        CHECK_TEXT(node->reason, "last");
        free(facts);
        fbw_node_destroy(node);
    }
}

static void text_that_is_not_utf8_is_kept_legible(void)
{
    json_t *text = fbw_json_text("caf\xe9.json");
    CHECK_TEXT(json_string_value(text), "caf?.json");
    json_decref(text);
}

static bool is_same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static void a_detail_reads_back_exactly_and_a_usual_one_is_packed(void)
{
    static const double numbers[] = {NAN,        0,      0.0001,   0.00011,     6.25,
                                     163.82,     163.83, 3226.1,   429496.7293, 429497,
                                     1520000.12, 1e300,  INFINITY, -1,          1.0 / 3};
    static const int counts[] = {0, 9, 127, 128, 1023, 1024, 2000000000, -1};
    struct fbw_result result = fbw_result_unknown(FBW_MEMORY_READ);
    const struct fbw_result_detail usual = {9, 1, 3224, 3229.8, NAN, .predicted_percent = 6.25};
    for (size_t i = 0; i < FBW_COUNT(numbers); i++) {
        for (int member = 0; member < 6; member++) {
            struct fbw_result_detail given = usual;
            if (member < 4)
                *(double *[]){&given.min, &given.max, &given.first,
                              &given.predicted_percent}[member] = numbers[i];
            else
                *(member == 4 ? &given.samples : &given.revision) = counts[i % FBW_COUNT(counts)];
            fbw_result_set_detail(&result, given);
            struct fbw_result copy = fbw_result_copy(&result);
            struct fbw_result_detail read = fbw_detail_of(&copy);
            CU_ASSERT(is_same_number(read.min, given.min) && is_same_number(read.max, given.max));
            CU_ASSERT(is_same_number(read.first, given.first));
            CU_ASSERT(is_same_number(read.predicted_percent, given.predicted_percent));
            CU_ASSERT(read.samples == given.samples && read.revision == given.revision);
            fbw_result_clear(&copy);
        }
    }
    fbw_result_set_detail(&result, usual);
    CU_ASSERT(!result.is_detail_allocated);
}

static void ceilings_follow_the_hardware(void)
{
    struct fbw_facts facts = {0};
    fbw_set_fact(&facts, FBW_FACT_MEMORY_BUS_BITS, 5120);
    CU_ASSERT(isnan(fbw_pin_rate(&facts)));
    fbw_set_fact(&facts, FBW_FACT_MEMORY_CLOCK_MAX_MHZ, 2619);
    CHECK_NEAR(fbw_pin_rate(&facts), 3352.32, 1e-9);
    CHECK_NEAR(fbw_pcie_rate(5, 16), 63.008, 1e-9);
    CU_ASSERT(isnan(fbw_pcie_rate(7, 16)) && isnan(fbw_pcie_rate(NAN, 16)));
}

const CU_TestInfo unit_cases[] = {
    CASE(a_full_record_survives_copying_and_encoding),
    CASE(absent_and_null_are_unknown_never_zero),
    CASE(damage_is_named_with_its_place),
    CASE(a_wrong_fact_costs_only_itself),
    CASE(an_odd_value_under_an_unknown_key_costs_nothing),
    CASE(too_many_values_are_refused_unparsed),
    CASE(a_loaded_record_keeps_nothing_of_its_parse),
    CASE(text_that_is_not_utf8_is_kept_legible),
    CASE(a_detail_reads_back_exactly_and_a_usual_one_is_packed),
    CASE(ceilings_follow_the_hardware),
    CU_TEST_INFO_NULL,
};
