/* Finds and reads the two sides of a comparison. */
#ifndef FBW_QUERY_DIFF_SIDES_H
#define FBW_QUERY_DIFF_SIDES_H

#include "coordinator/view/view.h"

struct fbw_diff_request {
    const char *store;
    const struct fbw_policy *policy;
    time_t now;
    /* Each is a run's ID, `latest`, a date, an age or `now`; NULL stands for the newest runs. */
    const char *before, *after;
    bool takes_paths;         /* They may also be paths, which a server must not allow. */
    time_t around;            /* If it is not 0, it stands in for both sides. */
    struct fbw_strings hosts; /* Compare only these, if there are any. */
};

/* A date, or an age such as 7d, which stands for that long before `now`. */
int fbw_diff_parse_time(const char *text, time_t now, time_t *when, struct fbw_error *err);

/* The caller destroys both views, also after a failure. They hold all hosts, not only `hosts`. */
int fbw_diff_open_sides(const struct fbw_diff_request *request, struct fbw_view **before,
                        struct fbw_view **after, struct fbw_error *err);

#endif
