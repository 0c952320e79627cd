#include "common/hostlist.h"

#include <stdlib.h>

#include "common/memory.h"
#include "tests/unit/unit.h"

static void expands_slurm_notation(void)
{
    static const char *const cases[][2] = {
        {"n1", "n1"},
        {"n[08-11]", "n08 n09 n10 n11"},
        {"n[9-10,3],login", "n9 n10 n3 login"},
        {"r[1-2]n[1,3].hpc", "r1n1.hpc r1n3.hpc r2n1.hpc r2n3.hpc"},
        {" n1, n2\r\nn1,,n[2-3] ", "n1 n2 n3"},
    };
    for (size_t i = 0; i < FBW_COUNT(cases); i++) {
        struct fbw_strings hosts = {0};
        struct fbw_error err;
        CU_ASSERT_EQUAL(fbw_hostlist_expand(cases[i][0], &hosts, &err), 0);
        char *joined = fbw_strings_join(&hosts, " ");
        CHECK_TEXT(joined, cases[i][1]);
        free(joined);
        fbw_strings_clear(&hosts);
    }
}

static void refuses_with_the_cause(void)
{
    static const char *const cases[][2] = {
        {" , ", "names no host"},
        {"n[1-", "not a range"},
        {"n[3-1]", "not a range"},
        {"n[]", "not a range"},
        {"n[1-99999999999999999999]", "not a range"},
        {"n[0-100000]", "more than 100000"},
        {"a[0-999]b[0-999]", "more than 100000"},
        {"../etc", "not a host name"},
        {"-oProxyCommand=x", "not a host name"},
        {"n1;reboot", "not a host name"},
        {"n1]", "not a host name"},
    };
    for (size_t i = 0; i < FBW_COUNT(cases); i++) {
        struct fbw_strings hosts = {0};
        struct fbw_error err = {""};
        CU_ASSERT_EQUAL(fbw_hostlist_expand(cases[i][0], &hosts, &err), -1);
        CHECK_CONTAINS(err.text, cases[i][1]);
        fbw_strings_clear(&hosts);
    }
}

static void folds_as_slurm_does(void)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"n02 n01 n03 n01", "n[01-03]"},
        {"n10 n9 n12 login", "login,n[9-10,12]"},
        {"n099 n100 m1", "m1,n[099-100]"},
        {"n1 n02", "n[02,1]"},
    };
    for (size_t i = 0; i < FBW_COUNT(cases); i++) {
        struct fbw_strings hosts = {0};
        fbw_strings_split(&hosts, cases[i][0], " ");
        char *folded = fbw_hostlist_fold(&hosts);
        CHECK_TEXT(folded, cases[i][1]);
        free(folded);
        fbw_strings_clear(&hosts);
    }
}

static void folding_then_expanding_keeps_the_set(void)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        struct fbw_strings hosts = {0};
        struct fbw_strings again = {0};
        for (int i = 0; i < 30; i++) {
            const char *stem = unit_random(&seed) < 0.5 ? "n" : "r1n";
            int width = (int)(unit_random(&seed) * 4);
            char *host = fbw_format("%s%0*d", stem, width, (int)(unit_random(&seed) * 14));
            if (!fbw_strings_contain(&hosts, host))
                fbw_strings_add(&hosts, host);
            free(host);
        }
        struct fbw_error err;
        char *folded = fbw_hostlist_fold(&hosts);
        CU_ASSERT_EQUAL(fbw_hostlist_expand(folded, &again, &err), 0);
        CU_ASSERT_EQUAL(again.count, hosts.count);
        for (size_t i = 0; i < again.count; i++)
            CU_ASSERT(fbw_strings_contain(&hosts, again.items[i]));
        free(folded);
        fbw_strings_clear(&hosts);
        fbw_strings_clear(&again);
    }
}

const CU_TestInfo unit_cases[] = {
    CASE(expands_slurm_notation),
    CASE(refuses_with_the_cause),
    CASE(folds_as_slurm_does),
    CASE(folding_then_expanding_keeps_the_set),
    CU_TEST_INFO_NULL,
};
