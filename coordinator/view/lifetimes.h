/* Since when a finding has stood, and which have just ended. No verdict is stored, so these come
 * from judging a host as it was before each step that changed something. */
#ifndef FBW_VIEW_LIFETIMES_H
#define FBW_VIEW_LIFETIMES_H

#include "coordinator/view/origin.h"
#include "coordinator/view/view.h"

/* Gives the first `count` members of a judged view the findings that stood before. Returns whether
 * there are any; the view must then be judged again. */
bool fbw_view_recall_findings(struct fbw_view *view, const struct fbw_origin *origins,
                              size_t count);

#endif
