/* The kernel's counters. Those of bytes show the way that data took, without any library's log. */
#ifndef FBW_NETWORK_COUNTERS_H
#define FBW_NETWORK_COUNTERS_H

#include "common/orders.h"
#include "common/port.h"

struct fbw_port_counters {
    json_t *bytes;  /* What each interface and each RDMA port has received, by name. */
    json_t *errors; /* Of our own port. */
};

struct fbw_port_counters fbw_port_counters_read(const struct fbw_host_order *own);

/* Notes on the port how far its errors have risen since `before`, and clears that. If the port's
 * transfer has succeeded, with `bytes` received, it also sets that one's `use` and `via`. */
void fbw_port_counters_conclude(struct fbw_port_counters *before, const struct fbw_host_order *own,
                                double bytes, struct fbw_port *port);

#endif
