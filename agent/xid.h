/* Xid codes, the driver's reports of GPU errors, from the kernel log. */
#ifndef FBW_AGENT_XID_H
#define FBW_AGENT_XID_H

#include "common/record.h"

/* Gives each GPU with a bus ID the codes of the last day, if the log can be read. */
void fbw_read_xids(struct fbw_node *node);

#endif
