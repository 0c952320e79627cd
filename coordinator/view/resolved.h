/* A resolution hides its finding, until evidence that came after it shows the finding by itself. */
#ifndef FBW_VIEW_RESOLVED_H
#define FBW_VIEW_RESOLVED_H

#include "coordinator/view/origin.h"
#include "coordinator/view/view.h"

/* Settles the resolutions of the view's first `count` members. The view must have been judged with
 * none of them in force. Returns whether there are any; it must then be judged again. */
bool fbw_view_settle_resolutions(struct fbw_view *view, const struct fbw_origin *origins,
                                 size_t count);

#endif
