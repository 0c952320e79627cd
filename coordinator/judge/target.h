/* What a rate should have been, and on what grounds. */
#ifndef FBW_TARGET_H
#define FBW_TARGET_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

enum fbw_basis {
    FBW_PEER_MEDIAN,
    FBW_PEER_QUARTILE,
    FBW_FASTER_GROUP,
    FBW_SAME_SLOT,
    FBW_SLOWEST_OTHER_PAIR,
    FBW_SHIPPED_REFERENCE,
    FBW_SITE_REFERENCE,
    FBW_SITE_FLOOR,
    FBW_PIN_RATE,
    FBW_LINK_RATE,
    FBW_NVLINK_COUNT,
    FBW_OWN_MAP,
    FBW_FARTHER_PAIRS,
    FBW_OWN_PAST,
    FBW_OWN_EARLIEST,
    FBW_RAIL,
    FBW_FROM_HOST_MEMORY,
    FBW_OTHER_GROUPS,
};

struct fbw_target {
    double expected; /* NAN if there is none to go by. */
    enum fbw_basis basis;
    size_t count;   /* The figures behind it, if it comes from a series. */
    bool note_only; /* Healthy hardware can miss it too, so missing it is only a note. */
    bool disturbed; /* Something else may have slowed the figure, so missing it is not critical. */
};

#define FBW_NO_TARGET ((struct fbw_target){.expected = NAN})

#endif
