/* The kernel's network interfaces, by names such as eth0. */
#ifndef FBW_AGENT_INTERFACE_H
#define FBW_AGENT_INTERFACE_H

#include "common/facts.h"

/* The interface by which other nodes reach this one, or NULL. The caller frees it. It is the one
 * with the address of our host name, or else that of the default route. It may wait for DNS. */
char *fbw_interface_find_default(void);

/* Its name, MTU and bond members. These are also the facts of an RDMA port that it belongs to. */
void fbw_interface_read_settings(const char *name, struct fbw_facts *facts);

/* The state, link layer and rate of one that belongs to no RDMA port. */
void fbw_interface_read_link(const char *name, struct fbw_facts *facts);

#endif
