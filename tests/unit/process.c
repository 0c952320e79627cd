#include "common/process.h"

#include <stdlib.h>

#include "common/clock.h"
#include "tests/unit/unit.h"

/* The script's lines joined by "|", then "!" and the error if there was one. */
static void check_script(char *script, char *const *environment, double timeout_s, const char *want)
{
    struct fbw_spawn spawn = {.argv = (char *[]){"sh", "-c", script, NULL},
                              .environment = environment,
                              .capture_errors = true};
    struct fbw_strings lines = {0};
    struct fbw_error err;
    if (fbw_run_command(&spawn, timeout_s, &lines, &err) < 0)
        fbw_strings_take(&lines, fbw_format("!%s", err.text));
    char *got = fbw_strings_join(&lines, "|");
    CHECK_TEXT(got, want);
    free(got);
    fbw_strings_clear(&lines);
}

static void output_comes_line_by_line(void)
{
    check_script("printf 'a\\n\\nb'", NULL, 60, "a||b");
}

static void the_environment_is_changed_for_the_child_alone(void)
{
    setenv("FBW_KEPT", "k", 1);
    setenv("FBW_DROPPED", "d", 1);
    check_script("echo $FBW_KEPT ${FBW_DROPPED-unset} $FBW_SET",
                 (char *[]){"FBW_DROPPED", "FBW_SET=1", "FBW_SET=2", NULL}, 60, "k unset 2");
    CHECK_TEXT(getenv("FBW_DROPPED"), "d");
}

static void every_failure_is_told_apart(void)
{
    check_script("echo why >&2; exit 3", NULL, 60, "why|!sh exited with status 3: why");
    check_script("kill -9 $$", NULL, 60, "!sh was killed by signal 9 (Killed)");
    check_script("sleep 600", NULL, 0.05, "!sh did not finish in 0.05 s");

    struct fbw_child child;
    struct fbw_error err = {""};
    struct fbw_spawn missing = {.argv = (char *[]){"fleetbw-no-such-program", NULL}};
    CU_ASSERT_EQUAL(fbw_child_start(&child, &missing, &err), -1);
    CHECK_CONTAINS(err.text, "cannot run fleetbw-no-such-program: No such file");
    fbw_child_close(&child);
}

static void a_child_takes_its_group_with_it(void)
{
    struct fbw_child child;
    struct fbw_error err;
    struct fbw_spawn spawn = {
        .argv = (char *[]){"sh", "-c", "sleep 600 & read -r word; echo $word", NULL},
        .with_input = true};
    REQUIRE(fbw_child_start(&child, &spawn, &err) == 0);
    CU_ASSERT(fbw_child_send(&child, "hello"));
    double deadline_s = fbw_now_s() + 60;
    CU_ASSERT(fbw_child_wait(&child, deadline_s));
    /* The output ends only once the sleeper, which shares it, is dead. */
    while (fbw_child_read(&child, deadline_s))
        REQUIRE(fbw_now_s() < deadline_s);
    CHECK_TEXT(fbw_child_line(&child), "hello");
    CU_ASSERT_FALSE(fbw_child_send(&child, "anyone?"));
    fbw_child_close(&child);
}

const CU_TestInfo unit_cases[] = {
    CASE(output_comes_line_by_line),
    CASE(the_environment_is_changed_for_the_child_alone),
    CASE(every_failure_is_told_apart),
    CASE(a_child_takes_its_group_with_it),
    CU_TEST_INFO_NULL,
};
