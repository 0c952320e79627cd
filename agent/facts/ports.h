/* Which network ports a node has, and their facts, from sysfs and without root. */
#ifndef FBW_AGENT_PORTS_H
#define FBW_AGENT_PORTS_H

#include "common/record.h"

/* Adds the ports that the globs name, and what the network needs of the node itself. Without globs
 * it adds every RDMA port and, if none of them is active, the interface that reaches other nodes.
 * It may wait for an adapter's firmware or for DNS. */
void fbw_ports_read(const struct fbw_strings *globs, struct fbw_node *node);

#endif
