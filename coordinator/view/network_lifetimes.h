/* Since when a finding that blames no node has stood. It rests on the transfers of several hosts,
 * so they go back together, one pass over the network at a time. */
#ifndef FBW_VIEW_NETWORK_LIFETIMES_H
#define FBW_VIEW_NETWORK_LIFETIMES_H

#include "coordinator/view/origin.h"
#include "coordinator/view/view.h"

/* Gives the fleet of a judged view those of its network's findings that stood before. `origins` are
 * of its first members. Returns whether there are any; the view must then be judged again. */
bool fbw_view_recall_network_findings(struct fbw_view *view, const struct fbw_origin *origins,
                                      size_t count);

/* The network's finding of that code on one of the same subjects, or NULL. */
const struct fbw_finding *fbw_network_finding_like(const struct fbw_network_report *network,
                                                   const struct fbw_finding *finding,
                                                   const struct fbw_subject **shared);

#endif
