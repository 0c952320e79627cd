/* Which stored findings an operator means to end. */
#ifndef FBW_QUERY_RESOLVE_H
#define FBW_QUERY_RESOLVE_H

#include "coordinator/store/resolutions.h"
#include "coordinator/view/view.h"

struct fbw_resolve_request {
    struct fbw_strings hosts, gpus; /* One of them is empty. */
    enum fbw_code code;
    char *by, *reason;
};

/* Appends a resolution for each subject of the fleet view that has the finding, and a line on each
 * for people. Fails on a name that the store does not know, or if nothing named has the finding. */
int fbw_plan_resolutions(const struct fbw_view *view, const struct fbw_resolve_request *request,
                         struct fbw_stored_resolutions *resolutions, struct fbw_strings *lines,
                         struct fbw_error *err);

#endif
