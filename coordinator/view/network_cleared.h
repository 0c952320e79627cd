/* The findings that blamed no node, and that the newest run over the network or the newest
 * resolution has ended. */
#ifndef FBW_VIEW_NETWORK_CLEARED_H
#define FBW_VIEW_NETWORK_CLEARED_H

#include "coordinator/view/origin.h"
#include "coordinator/view/view.h"

/* Fills a judged view's `cleared`. `origins` are of its first members. Returns whether there are
 * any; the view must then be judged again. */
bool fbw_view_recall_cleared_network(struct fbw_view *view, const struct fbw_origin *origins,
                                     size_t count);

#endif
