#include "tests/unit/unit.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/json_block.h"
#include "common/text.h"

void unit_pass(void)
{
    CU_PASS("");
}

_Noreturn void unit_abort(const char *condition, const char *file, unsigned line)
{
    CU_assertImplementation(CU_FALSE, line, condition, file, "", CU_TRUE);
    abort();
}

static void check(bool holds, char *message, const char *file, unsigned line)
{
    CU_assertImplementation(holds, line, message, file, "", CU_FALSE);
    free(message);
}

void unit_check_text(const char *actual, const char *expected, int partly, const char *file,
                     unsigned line)
{
    bool holds = actual && (partly ? strstr(actual, expected) != NULL : !strcmp(actual, expected));
    check(holds, fbw_format("got '%s', wanted '%s'", actual ? actual : "(null)", expected), file,
          line);
}

void unit_check_near(double actual, double expected, double slack, const char *file, unsigned line)
{
    check(fabs(actual - expected) <= slack, fbw_format("got %.9g, wanted %.9g", actual, expected),
          file, line);
}

double unit_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (double)(*seed >> 11) / 0x1p53;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    return place->level > 0 ? remove(path) : 0;
}

static void empty_scratch(void)
{
    const char *scratch = getenv("FLEETBW_UNIT_SCRATCH");
    if (!scratch || nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS) < 0 || chdir(scratch) < 0)
        abort();
}

int main(int argc, char **argv)
{
    fbw_json_block_install();
    char scratch[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/fleetbw-unit-XXXXXX", temporary ? temporary : "/tmp");
    if (argc < 1 || !mkdtemp(scratch) || setenv("FLEETBW_UNIT_SCRATCH", scratch, 1) < 0 ||
        CU_initialize_registry() != CUE_SUCCESS)
        return 1;

    CU_pSuite suite =
        CU_add_suite_with_setup_and_teardown(argv[0], NULL, NULL, empty_scratch, NULL);
    for (const CU_TestInfo *row = unit_cases; row->pName; row++)
        CU_add_test(suite, row->pName, row->pTestFunc);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    /* CU_get_error() stays clear when assertions fail. */
    bool passed = CU_get_number_of_asserts() > 0 && CU_get_number_of_failure_records() == 0;
    CU_cleanup_registry();
    empty_scratch();
    rmdir(scratch);
    return !passed;
}
