/* Notes the findings that a second reading overturned. */
#ifndef FBW_RECOVERED_H
#define FBW_RECOVERED_H

#include "coordinator/judge/context.h"

/* Tries the rules on rates again with the readings that a retest replaced, once all rules have been
 * tried with the final ones. */
void fbw_raise_recovered(struct fbw_node_context *context);

#endif
