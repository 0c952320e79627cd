/* Which rule reads which test. The other tests are reported, and only their data is checked. */
#ifndef FBW_FAMILY_H
#define FBW_FAMILY_H

#include "common/tests.h"

enum fbw_family {
    FBW_UNJUDGED,
    FBW_FAMILY_MEMORY,
    FBW_FAMILY_PATTERN,
    FBW_FAMILY_MAP,
    FBW_FAMILY_COMPUTE,
    FBW_FAMILY_HOST,
    FBW_FAMILY_PEER,
};

enum fbw_family fbw_family_of(enum fbw_test test);

/* Whether the test's figure depends on the card alone, so that a reference can stand for it. */
bool fbw_test_takes_reference(enum fbw_test test);

#endif
