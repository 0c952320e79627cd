/* Some hosts as they once were, judged beside a view's other hosts as those are now. */
#ifndef FBW_VIEW_PAST_VIEW_H
#define FBW_VIEW_PAST_VIEW_H

#include "coordinator/view/view.h"

struct fbw_past_view {
    struct fbw_fleet fleet; /* Its own members, and then peers that it borrows. */
    size_t own_count;
    struct fbw_report report;
};

/* It has that many empty members, for the caller to fill. */
struct fbw_past_view fbw_past_view_of(size_t count);

/* `has_changed`, which may be NULL, marks the view's members that are the last choice as peers. */
void fbw_past_view_judge(struct fbw_past_view *past, const struct fbw_view *view,
                         const bool *has_changed);

/* The report on its member at that place. */
const struct fbw_node_report *fbw_past_view_node(const struct fbw_past_view *past, size_t place);
void fbw_past_view_clear(struct fbw_past_view *past);

#endif
