/* Times, statistics, quoting and files. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/stats.h"
#include "tests/unit/unit.h"

static void dates_are_read_as_people_type_them(void)
{
    static const char *const same[] = {"2026-12-25T10:00:00Z", "2026-12-25 10:00",
                                       "2026-12-25t10:00:00.250z", "2026-12-25T11:30:00+01:30",
                                       "2026-12-25T05:00:00-0500"};
    static const char *const refused[] = {"",           "2026-02-30",  "26-12-25",
                                          "12/25/2026", "2026-12-25T", "2026-12-25T10:00:00 PST"};
    struct fbw_error err;
    time_t when = 0;
    for (size_t i = 0; i < FBW_COUNT(same); i++) {
        CU_ASSERT_EQUAL(fbw_parse_time(same[i], &when, &err), 0);
        CHECK_TEXT(fbw_format_time(when).text, "2026-12-25T10:00:00Z");
    }
    for (size_t i = 0; i < FBW_COUNT(refused); i++)
        CU_ASSERT_EQUAL(fbw_parse_time(refused[i], &when, &err), -1);
}

static void an_age_needs_a_unit(void)
{
    struct fbw_error err;
    double age_s = 0;
    CU_ASSERT(fbw_parse_age("1.5h", &age_s, &err) == 0 && age_s == 5400);
    CU_ASSERT(fbw_parse_age("3 Days", &age_s, &err) == 0 && age_s == 259200);
    CU_ASSERT(fbw_parse_age("30min", &age_s, &err) == 0 && age_s == 1800);
    static const char *const typed[] = {"1h30m",     "1h 30min",   "1 hour, 30 minutes",
                                        "1hr30mins", "0d1h29m60s", " 90m "};
    FBW_EACH (text, typed, FBW_COUNT(typed))
        CU_ASSERT(fbw_parse_age(*text, &age_s, &err) == 0 && age_s == 5400);
    static const char *const refused[] = {"7",    "d",    "-1d",   "nand", "2 months", "1h30",
                                          "1m2d", "1h1h", "1h-5m", "1:30", "",         "5ms"};
    for (size_t i = 0; i < FBW_COUNT(refused); i++)
        CU_ASSERT_EQUAL(fbw_parse_age(refused[i], &age_s, &err), -1);
    CHECK_TEXT(fbw_format_age(7199).text, "119 min");
    CHECK_TEXT(fbw_format_age(-5).text, "0 s");
}

static void the_spread_ignores_an_outlier(void)
{
    double values[] = {4, 1000, 1, 3, 2};
    struct fbw_spread spread = fbw_spread_of(values, FBW_COUNT(values));
    CHECK_NEAR(spread.median, 3, 0);
    CHECK_NEAR(spread.lower_quartile, 2, 0);
    CHECK_NEAR(spread.upper_quartile, 4, 0);
    CHECK_NEAR(spread.deviation, 1.4826, 1e-12);
    CHECK_NEAR(fbw_median(values, 4), 2.5, 0);
    CU_ASSERT(isnan(fbw_spread_of(NULL, 0).median));
}

static void the_deviation_is_the_median_distance(void)
{
    uint64_t seed = 1;
    for (size_t round = 0; round < 1000; round++) {
        double values[16], distances[16];
        size_t count = 1 + round % FBW_COUNT(values);
        for (size_t i = 0; i < count; i++)
            values[i] = floor(unit_random(&seed) * 9);
        struct fbw_spread spread = fbw_spread_of(values, count);
        for (size_t i = 0; i < count; i++)
            distances[i] = fabs(values[i] - spread.median);
        CHECK_NEAR(spread.deviation, 1.4826 * fbw_median(distances, count), 0);
    }
}

static void text_stays_text(void)
{
    static const char *const cases[][2] = {
        {"n1", "n1"}, {"", "''"}, {"$(id) it's", "'$(id) it'\\''s'"}, {"~root", "'~root'"}};
    for (size_t i = 0; i < FBW_COUNT(cases); i++) {
        char *quoted = fbw_shell_quote(cases[i][0]);
        CHECK_TEXT(quoted, cases[i][1]);
        free(quoted);
    }
    struct fbw_error err;
    fbw_error_set(&err, "a\nb\033[2J\xc2\x9b\xc3\xa9");
    CHECK_TEXT(err.text, "a b [2J  \xc3\xa9");
}

static void a_file_is_replaced_whole_and_read_within_a_limit(void)
{
    struct fbw_error err;
    struct fbw_strings names = {0};
    char *text = NULL;
    REQUIRE(fbw_make_folders("a/b", &err) == 0);
    REQUIRE(fbw_write_file("a/b/f", "old text", 8, 0600, &err) == 0);
    REQUIRE(fbw_write_file("a/b/f", "new", 3, 0600, &err) == 0);
    CU_ASSERT_EQUAL(fbw_read_file("a/b/f", 3, &text, NULL, &err), 0);
    CHECK_TEXT(text, "new");
    free(text);
    CU_ASSERT(fbw_read_file("a/b/f", 2, &text, NULL, &err) < 0 && errno == EFBIG);
    CU_ASSERT(fbw_read_file("/dev/zero", 1 << 20, &text, NULL, &err) < 0 && errno == EFBIG);
    CU_ASSERT(fbw_make_folders("a/b/f/g", &err) < 0 && errno == ENOTDIR);
    CU_ASSERT(fbw_list_folder("a/b", &names, &err) == 0 && names.count == 1);
    fbw_strings_clear(&names);
}

static void a_pipe_without_a_writer_does_not_hang(void)
{
    struct fbw_error err;
    char *text = NULL;
    REQUIRE(mkfifo("pipe", 0600) == 0);
    CU_ASSERT_EQUAL(fbw_read_file("pipe", 100, &text, NULL, &err), 0);
    CHECK_TEXT(text, "");
    free(text);
}

static void counts_are_worded_as_people_say_them(void)
{
    CHECK_TEXT(fbw_count(1, "GPU").text, "1 GPU");
    CHECK_TEXT(fbw_count(0, "pass").text, "0 passes");
    CHECK_TEXT(fbw_count(9999, "word").text, "9999 words");
    CHECK_TEXT(fbw_count(9600000000, NULL).text, "9,600,000,000");
    CHECK_TEXT(fbw_count(1e300, "error").text, "1e+300 errors");
}

const CU_TestInfo unit_cases[] = {
    CASE(counts_are_worded_as_people_say_them),
    CASE(dates_are_read_as_people_type_them),
    CASE(an_age_needs_a_unit),
    CASE(the_spread_ignores_an_outlier),
    CASE(the_deviation_is_the_median_distance),
    CASE(text_stays_text),
    CASE(a_file_is_replaced_whole_and_read_within_a_limit),
    CASE(a_pipe_without_a_writer_does_not_hang),
    CU_TEST_INFO_NULL,
};
