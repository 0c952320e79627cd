/* Xid codes, the driver's reports of GPU errors, and the kernel log in which it leaves them. */
#ifndef FBW_AGENT_XID_H
#define FBW_AGENT_XID_H

#include "common/record.h"

/* Adds a code to a fact that is a list of them, unless it is there. */
void fbw_xid_add(struct fbw_facts *facts, enum fbw_fact list, long code);

/* Adds a code to `xid_codes`, and the time at which it was last logged to `xid_times`. */
void fbw_xid_add_recent(struct fbw_facts *facts, long code, time_t when);

/* Opens the kernel log at its present end. -1 if it cannot be read. */
int fbw_xid_follow_log(void);

/* Completes each GPU's codes after our load, and closes `log_fd`, which may be -1. The log's last
 * day goes into `xid_codes`. What was logged since `log_fd` was opened also goes into
 * `xid_codes_under_load`, for each GPU whose entry in `opens`, by index, is above 0. */
void fbw_xid_conclude(struct fbw_node *node, int log_fd, const int *opens);

#endif
