/* A guest shares its host's links with other guests, so its host copies vary by machine and by
 * minute. */
#ifndef FBW_GUESTS_H
#define FBW_GUESTS_H

#include "coordinator/judge/context.h"
#include "coordinator/judge/target.h"

/* Whether the node is a guest, and healthy guests on shared hosts give such a host copy too. */
bool fbw_is_usual_for_guest(const struct fbw_node_context *context,
                            const struct fbw_judged_gpu *card, double measured);

/* Whether enough of the card's peers agree on the target to show that these guests do not vary so.
 */
bool fbw_guests_are_steady(const struct fbw_node_context *context,
                           const struct fbw_judged_gpu *card, const struct fbw_result *result,
                           struct fbw_target target);

#endif
