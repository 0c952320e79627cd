/* Ties traffic to one port. Every library reads its variables once, so a process has one port. */
#ifndef FBW_NETWORK_PINNING_H
#define FBW_NETWORK_PINNING_H

#include "common/orders.h"

/* Whether it is a plain interface without an address, which MPI cannot use. */
bool fbw_port_lacks_address(const struct fbw_host_order *order);

/* Sets the variables of MPI's transports. Call it before MPI starts. */
void fbw_pin_mpi(const struct fbw_host_order *order);

/* The same where MPI carries only NCCL's ID. It then keeps off the rails, one of which may be dead.
 */
void fbw_pin_mpi_for_control(void);

/* Appends NAME=value for each of NCCL's. */
void fbw_pin_nccl(const struct fbw_host_order *order, struct fbw_strings *variables);

/* Moves this process, and so the memory that it touches and its children, to the port's NUMA node.
 */
void fbw_pin_to_numa_node(const struct fbw_host_order *order);

#endif
