/* The error counters of an RDMA port such as mlx5_0:1, or of an interface such as eth0. */
#ifndef FBW_AGENT_PORT_ERRORS_H
#define FBW_AGENT_PORT_ERRORS_H

#include "common/facts.h"

/* A new object with every counter that can be read, also those at zero or at their top. The times
 * that the link has gone down are among them, as "link_downs". */
json_t *fbw_port_read_errors(const char *name);

/* Sets `link_downs`, `port_errors` and `saturated_counters`, if any counter can be read. */
void fbw_port_read_error_facts(const char *name, struct fbw_facts *facts);

#endif
