/* Reading a policy, and what each part of one does. */
#include <stdlib.h>

#include "common/clock.h"
#include "common/date.h"
#include "common/memory.h"
#include "tests/unit/fleets.h"

/* Each row is a policy and a part of the error. */
static void check_refusals(const char *const mistakes[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct fbw_policy *policy = NULL;
        struct fbw_error err = {""};
        CU_ASSERT(fbw_policy_decode(mistakes[i][0], strlen(mistakes[i][0]), &policy, &err) < 0);
        CU_ASSERT_PTR_NULL(policy);
        CHECK_CONTAINS(err.text, mistakes[i][1]);
    }
}

static void mistakes_are_refused_with_their_place(void)
{
    static const char *const mistakes[][2] = {
        {"{\"treshold\": {}}", "unknown key \"treshold\"; the nearest valid one is \"thresholds\""},
        {"{\"thresholds\": {\"memory_loss\": 5}}",
         "thresholds: unknown key \"memory_loss\"; the nearest valid one is "
         "\"memory_loss_percent\""},
        {"{\"thresholds\": {\"memory_loss_percent\": \"5 W\"}}", "'5 W' is not a plain number"},
        {"{\"expect\": {\"power_limit_w\": \"1,000\"}}", "could mark decimals or thousands"},
        {"{\"expect\": {\"power_limit_w\": \"nan\"}}", "not a plain number"},
        {"{\"expect\": {\"gpus\": \"0x8\"}}", "not a plain number"},
        {"{\"expect\": {\"gpus\": \"7.5\"}}", "7.5 is not a whole number"},
        {"{\"expect\": {\"colour\": \"96\"}}", "\"colour\"; the valid ones here are hosts, plat"},
        {"{\"waivers\": {\"node\": \"n1\"}}", "\"node\"; the valid ones here are hosts, uuid"},
        {"{\"topology\": [\"n1\"]}", "topology: it must give each leaf switch's hosts"},
        {"{\"topology\": {\"a\": \"n[1-4]\", \"spine\": \"n[1-8]\"}}", "spine: n1 is under a too"},
        {"{\"topology\": {\"a\": \"n[1-\"}}", "topology: a: host list 'n[1-'"},
        {"{\"topology\": {\"leaf 1\": \"n1\"}}", "\"leaf 1\" is no switch's name"},
        {"{\"expect\": {\"port_rate_gbit_per_s\": \"50 GB/s\"}}", "not a plain number"},
        {"{\"expect\": {\"floors\": {\"host.h2b\": 30}}}", "nearest valid one is \"host.h2d\""},
        {"{\"waviers\": []}", "the nearest valid one is \"waivers\""},
        {"{\"waivers\": {\"code\": [\"stale\", \"fan\"]}}", "code \"fan\"; the manual lists"},
        {"{\"waivers\": {\"code\": []}}", "code: the list is empty"},
        {"{\"waivers\": {\"code\": \",\"}}", "code: it names no code"},
        {"{\"waivers\": {\"hosts\": [\"n1\", 2]}}", "hosts[1]: it must be text"},
        {"{\"waivers\": {\"uuid\": [\"a\"]}}", "uuid: it takes one value"},
        {"{\"thresholds\": {\"most_percent\": 0.75}}", "most_percent: 0.75 is not from 51 to 100"},
        {"{\"severities\": {\"ecc_of\": \"note\"}}", "nearest valid one is \"ecc_off\""},
        {"{\"severities\": {\"ecc_off\": \"off\"}}", "use note, unknown, warning or critical"},
        {"{\"max_age\": 7}", "max_age: it must be text with a unit"},
        {"{\"expect\": [{}, {\"gpu\": 8}]}",
         "expect[1]: unknown key \"gpu\"; the nearest valid one "
         "is \"gpus\""},
        {"{\"expect\": {\"gpus\": 7.5}}", "expect: gpus: 7.5 is not a whole number"},
        {"{\"expect\": {\"hosts\": \"n[3-1]\"}}", "hosts: host list 'n[3-1]'"},
        {"{\"expect\": {\"pci_device_id\": \"H100\"}}", "not four hexadecimal digits"},
        {"{\"expect\": 8}", "expect: it must be a list of objects"},
        {"{\"references\": [{\"pci_device_id\": \"2330\", \"results\": {\"memory.raed\": 1}}]}",
         "references[0]: results: unknown key \"memory.raed\"; the nearest valid one is "
         "\"memory.read\""},
        {"{\"waivers\": [{\"code\": \"stale\", \"reason\": \"x\"}]}", "it needs \"expires\""},
        {"{\"waivers\": [{\"code\": \"pcie-width\"}]}", "nearest valid one is \"pcie_width\""},
        {"{\"waivers\": [{\"reason\": \"x\", \"expires\": \"2027-01-01\"}]}", "waive everything"},
        {"{\"waivers\": [{\"reason\": \"x\", \"expires\": \"01/02/2027\"}]}",
         "could be 2027-02-01 or 2027-01-02"},
        {"{\"waivers\": [{\"uuid\": \" \"}]}", "uuid: it is empty"},
        {"{\"max_age\": \"1d\", \"MAX_AGE\": \"2d\"}", "\"max_age\" is given twice"},
        {"{\"schema\": \"fleetbw.policy/2\"}", "reads \"fleetbw.policy/1\""},
    };
    check_refusals(mistakes, FBW_COUNT(mistakes));
}

static void slips_of_syntax_are_named_in_plain_words(void)
{
    static const char *const mistakes[][2] = {
        {"{\n\"max_age\": \"1d\",\n}", "line 2: there is a comma with nothing after it"},
        {"{\"expect\": [{},\r\n]}", "line 1: there is a comma with nothing after it"},
        {"\xef\xbb\xbf\n# Ours\n{}", "line 2: JSON has no comments"},
        {"{\"comment\": \"a // b, ]\",\n\"max_age\": \"1d\" // Daily\n}",
         "line 2: JSON has no comm"},
        {"{\"expect\": {\"gpus\": 8/* all */}}", "line 1: JSON has no comments"},
        {"{}\n// The end", "line 2: JSON has no comments"},
        {"{\"max_age\": \"1d\"\n\n\"expect\": []}", "line 1: a comma is missing"},
        {"{\"expect\": [{}\n{}]}", "line 1: a comma is missing"},
        {"{\"max_age\" \"1d\"}", "a colon must follow the key"},
        {"{'max_age': '1d'}", "straight double quotes"},
        {"{\"max_age\": \u201c1d\u201d}", "straight double quotes"},
        {"{\u00a0\"max_age\": \"1d\"}", "no-break space"},
        {"{max_age: \"1d\"}", "a key must stand in double quotes"},
        {"{\"max_age\": 1d}", "must stand in double quotes"},
        {"{\"waivers\": {\"expires\": 2027-01-31}}", "must stand in double quotes"},
        {"{\"thresholds\": {\"memory_loss_percent\": 2,5}}", "takes a decimal point"},
        {"{\n\"max_age\": \"1d,\n\"expect\": []}", "line 2: a closing quote is missing"},
        {"{\"comment\": \"C:\\Users\"}", "a backslash in text must be doubled"},
        {"{\"comment\":\n\"caf\xe9\"}", "line 2: this line is not UTF-8"},
        {"{\"expect\": [],\n\"expect\": []}", "line 2: this key is given twice"},
        {"{\"expect\": [\n{}]\n\n", "line 2: the file ends before"},
        {"{\"expect\": {}}},\n\"waivers\": []}", "line 1: more follows the }"},
        {"max_age: 1d\n", "line 1: the file must be JSON"},
        {"", "it is empty"},
    };
    check_refusals(mistakes, FBW_COUNT(mistakes));
}

static struct fbw_fleet two_slow_gpus(void)
{
    struct fbw_fleet fleet = healthy(2, 4);
    scale(&gpu_at(&fleet, 1, 0)->results, "memory.*", 0.9);
    scale(&gpu_at(&fleet, 1, 2)->results, "memory.*", 0.95);
    return fleet;
}

static void case_and_line_ends_are_no_obstacle(void)
{
    struct fbw_fleet fleet = two_slow_gpus();
    FINDS_UNDER(&fleet,
                "\xef\xbb\xbf{'Schema': 'FleetBW.Policy/1', 'Max_Age': null,\r\n"
                "'SEVERITIES': {'Memory_Slow': 'CRITICAL'},\r\n"
                "'Waivers': [{'Hosts': 'N[1-2]', 'UUID': 'gpu-N1-2 ', 'Code': 'MEMORY_SLOW',\r\n"
                "'Reason': 'ticket 7', 'Expires': '2027-01-01'}]}\r\n",
                "n1:0 memory_slow critical; n1:2 memory_slow critical waived");
    fbw_fleet_clear(&fleet);
}

static void quotes_lists_and_domains_are_no_obstacle(void)
{
    struct fbw_fleet fleet = two_slow_gpus();
    FINDS_UNDER(&fleet, "{'thresholds': {'memory_loss_percent': ' 6.0 '}}",
                "n1:0 memory_slow warning");
    FINDS_UNDER(&fleet, "{'thresholds': {'memory_loss_percent': '6 %'}}",
                "n1:0 memory_slow warning");
    FINDS_UNDER(&fleet,
                "{'expect': {'hosts': ['n1.example.org', 'n[5-6]'], 'gpus': '5'}, 'waivers': "
                "{'code': ['ecc_off', 'stale, memory_slow'], 'reason': 7, 'expires': 20270131}}",
                "n1 gpu_missing critical; n1:0,2 memory_slow warning waived");
    fbw_set_text(&node_at(&fleet, 1)->host, "n1.a");
    FINDS_UNDER(&fleet, "{'waivers': {'hosts': 'n1', 'reason': 'a', 'expires': '31 Jan 2027'}}",
                "n1.a:0,2 memory_slow warning waived");
    FINDS_UNDER(&fleet, "{'waivers': {'hosts': 'n1.b', 'reason': 'a', 'expires': '2027-01-31'}}",
                "n1.a:0,2 memory_slow warning");
    fbw_fleet_clear(&fleet);
}

static void a_date_is_read_if_it_has_one_meaning(void)
{
    static const char *const dates[][2] = {
        {"2027-01-31", "2027-01-31T00:00:00Z"},
        {"2027/1/2", "2027-01-02T00:00:00Z"},
        {"20270131", "2027-01-31T00:00:00Z"},
        {"31.01.2027", "2027-01-31T00:00:00Z"},
        {"1/31/2027 9:30", "2027-01-31T09:30:00Z"},
        {"03/03/2027", "2027-03-03T00:00:00Z"},
        {"Jan 31st, 2027", "2027-01-31T00:00:00Z"},
        {"2-FEB-2027", "2027-02-02T00:00:00Z"},
        {"Sunday, August 1, 2027", "2027-08-01T00:00:00Z"},
        {"2027-01-31T12:00:00.5-05:00", "2027-01-31T17:00:00Z"},
        {"01.02.2027", "could be"},
        {"31/01/27", "is not a date"},
        {"30 Feb 2027", "is not a date"},
        {"Jan 2027", "is not a date"},
        {"2027-13", "is not a date"},
        {"2027-01-31 5:00 PM", "is not a date"},
        {"tomorrow", "is not a date"},
    };
    for (size_t i = 0; i < FBW_COUNT(dates); i++) {
        time_t when;
        struct fbw_error err = {""};
        if (fbw_parse_written_time(dates[i][0], &when, &err) == 0)
            fbw_error_set(&err, "%s", fbw_format_time(when).text);
        CHECK_CONTAINS(err.text, dates[i][1]);
    }
}

static void thresholds_move_the_edges(void)
{
    struct fbw_fleet fleet = two_slow_gpus();
    FINDS(&fleet, "n1:0,2 memory_slow warning");
    FINDS_UNDER(&fleet, "{'thresholds': {'memory_loss_percent': 6}}", "n1:0 memory_slow warning");
    FINDS_UNDER(&fleet, "{'thresholds': {'critical_loss_percent': 10}}",
                "n1:0 memory_slow critical; n1:2 memory_slow warning");
    FINDS_UNDER(&fleet, "{'thresholds': {'outlier_min_figures': 9}}", "");
    FINDS_UNDER(&fleet, "{'thresholds': {'memory_loss_percent': 0}}", "n1:0,2 memory_slow warning");
    fbw_fleet_clear(&fleet);
}

static void a_waiver_changes_no_verdict_until_it_expires(void)
{
    static const char today[] =
        "{'waivers': {'hosts': 'n1', 'reason': 'ticket 7', 'expires': '2026-12-25'}}";
    struct fbw_fleet fleet = two_slow_gpus();
    struct fbw_report report;
    judge_under(&fleet, today, &report);
    REQUIRE(report.finding_count == 1);
    CHECK_TEXT(report.findings->waiver, "ticket 7");
    CU_ASSERT_EQUAL(report.verdict, FBW_OK);
    CU_ASSERT_EQUAL(report.gpus_by_verdict[FBW_OK], 8);
    CU_ASSERT_EQUAL(report.findings->retest.count, 0);
    CU_ASSERT_EQUAL(report.changes_at, MEASURED_AT + 14 * HOUR_S);
    fleet.now = report.changes_at;
    fbw_report_clear(&report);
    FINDS_UNDER(&fleet, today, "n1:0,2 memory_slow warning");
    fbw_fleet_clear(&fleet);
}

static void a_waiver_covers_only_what_it_names(void)
{
    struct fbw_fleet fleet = two_slow_gpus();
    SET(node_at(&fleet, 1), GPUS_EXPECTED, 5);
    FINDS_UNDER(
        &fleet,
        "{'waivers': [{'uuid': 'n1-0', 'reason': 'a', 'expires': '2027-01-01'},"
        "{'hosts': 'n0', 'reason': 'b', 'expires': '2027-01-01'},"
        "{'code': 'ecc_off', 'reason': 'c', 'expires': '2027-01-01'}]}",
        "n1 gpu_missing critical; n1:2 memory_slow warning; n1:0 memory_slow warning waived");
    fbw_fleet_clear(&fleet);
}

static void a_deliberate_cap_is_no_fault_and_hides_none(void)
{
    static const char cap[] = "{'expect': [{'power_limit_w': 400},"
                              "{'hosts': 'n1', 'platform': 'SERVER', 'power_limit_w': 200}]}";
    struct fbw_fleet fleet = healthy(2, 4);
    for (int i = 0; i < 4; i++) {
        SET(gpu_at(&fleet, 1, i), POWER_LIMIT_W, 200);
        scale(&gpu_at(&fleet, 1, i)->results, "[mc]*", 0.8);
    }
    FINDS(&fleet, "n1:0,1,2,3 power_limit_low warning");
    FINDS_UNDER(&fleet, cap, "");
    scale(&gpu_at(&fleet, 1, 0)->results, "memory.*", 0.95);
    SET(gpu_at(&fleet, 1, 1), POWER_LIMIT_W, 189);
    FINDS_UNDER(&fleet, cap, "n1:1 power_limit_low warning; n1:0 memory_slow warning");
    fbw_fleet_clear(&fleet);
}

static void a_reference_fits_only_its_kind(void)
{
    static const char *const selectors[][2] = {
        {"'ecc_enabled': true", "n0:0 compute_slow critical"},
        {"'ecc_enabled': false", ""},
        {"'memory_total_mib': 40960", ""},
        {"'simulated': true", ""},
    };
    struct fbw_fleet fleet = healthy(1, 1);
    for (size_t i = 0; i < FBW_COUNT(selectors); i++) {
        char *policy = fbw_format("{'references': [{'pci_device_id': '0x20B2', %s, 'results': {"
                                  "'compute.fma': 40000, "
                                  "'memory.read': {'median': 4000, 'buffer_mib': 64}}}]}",
                                  selectors[i][0]);
        FINDS_UNDER(&fleet, policy, selectors[i][1]);
        free(policy);
    }
    fbw_fleet_clear(&fleet);
}

const CU_TestInfo unit_cases[] = {
    CASE(mistakes_are_refused_with_their_place),
    CASE(slips_of_syntax_are_named_in_plain_words),
    CASE(case_and_line_ends_are_no_obstacle),
    CASE(quotes_lists_and_domains_are_no_obstacle),
    CASE(a_date_is_read_if_it_has_one_meaning),
    CASE(thresholds_move_the_edges),
    CASE(a_waiver_changes_no_verdict_until_it_expires),
    CASE(a_waiver_covers_only_what_it_names),
    CASE(a_deliberate_cap_is_no_fault_and_hides_none),
    CASE(a_reference_fits_only_its_kind),
    CU_TEST_INFO_NULL,
};
