/* Where a member of a view comes from, for the files of this folder. */
#ifndef FBW_VIEW_ORIGIN_H
#define FBW_VIEW_ORIGIN_H

#include "coordinator/index/timeline.h"

struct fbw_origin {
    struct fbw_indexed_host *host;
    size_t last;      /* The step of its timeline that the member shows; FBW_NO_STEP if none. */
    size_t previous;  /* The step before its newest record or resolution, or FBW_NO_STEP. */
    bool has_changed; /* Since that one. */
    /* That newest record or resolution, if it may have ended a finding of the network. Else it has
     * no ID. */
    struct fbw_step network_news;
    bool had_suspect_traffic, has_suspect_traffic; /* At `previous`, and at `last`. */
};

#endif
