#include "common/tests.h"

#include <string.h>

const char *const fbw_suite_names[FBW_SUITE_COUNT] = {"passive", "quick", "standard", "deep"};

const struct fbw_test_info fbw_tests[FBW_TEST_COUNT] = {
#define JUDGED(family_, threshold_) .family = FBW_FAMILY_##family_, .threshold = #threshold_
#define TEST(id, name_, group_, label_, unit_, bytes_, suite_, phase_, revision_, ...)             \
    {.name = (name_),                                                                              \
     .group = (group_),                                                                            \
     .label = (label_),                                                                            \
     .unit = (unit_),                                                                              \
     .bytes = (bytes_),                                                                            \
     .suite = FBW_##suite_,                                                                        \
     .phase = FBW_PHASE_##phase_,                                                                  \
     .revision = (revision_),                                                                      \
     .explanation = __VA_ARGS__},
#include "common/tests.def"
#undef TEST
#undef JUDGED
};

enum fbw_test fbw_test_named(const char *name)
{
    enum fbw_test test = 0;
    while (test < FBW_TEST_COUNT && strcmp(fbw_tests[test].name, name) != 0)
        test++;
    return test;
}
