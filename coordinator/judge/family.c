#include "coordinator/judge/family.h"

#include <fnmatch.h>
#include <string.h>

#include "common/memory.h"

static const struct {
    const char *glob, *unit;
    enum fbw_family family;
} families[] = {
    {"memory.*", "GB/s", FBW_FAMILY_MEMORY}, {"pattern.*", "GB/s", FBW_FAMILY_PATTERN},
    {"map.*", "GB/s", FBW_FAMILY_MAP},       {"compute.fma", "GFLOP/s", FBW_FAMILY_COMPUTE},
    {"host.h2d", "GB/s", FBW_FAMILY_HOST},   {"host.d2h", "GB/s", FBW_FAMILY_HOST},
    {"peer.write", "GB/s", FBW_FAMILY_PEER}, {"peer.read", "GB/s", FBW_FAMILY_PEER},
};

enum fbw_family fbw_family_of(enum fbw_test test)
{
    const struct fbw_test_info *info = &fbw_tests[test];
    for (size_t i = 0; i < FBW_COUNT(families); i++)
        if (fnmatch(families[i].glob, info->name, 0) == 0 &&
            strcmp(families[i].unit, info->unit) == 0)
            return families[i].family;
    return FBW_UNJUDGED;
}

bool fbw_test_takes_reference(enum fbw_test test)
{
    enum fbw_family family = fbw_family_of(test);
    return family == FBW_FAMILY_MEMORY || family == FBW_FAMILY_PATTERN ||
           family == FBW_FAMILY_COMPUTE;
}
