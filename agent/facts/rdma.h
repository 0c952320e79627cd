/* The ports of RDMA devices, by names such as mlx5_0:1. Reading one may wait for its firmware. */
#ifndef FBW_AGENT_RDMA_H
#define FBW_AGENT_RDMA_H

#include "agent/sysfs.h"
#include "common/facts.h"

/* Appends the name of every port, in natural order. */
void fbw_rdma_list(struct fbw_strings *names);

/* Whether the name is a port's, and not an interface's, which cannot hold a colon. */
bool fbw_rdma_is_port(const char *name);

/* A file of the port's own, and one of its device's. */
struct fbw_path_text fbw_rdma_port_path(const char *name, const char *file);
struct fbw_path_text fbw_rdma_device_path(const char *name, const char *file);

/* The network interface that belongs to the port, or NULL. The caller frees it. */
char *fbw_rdma_find_interface(const char *name);

/* Whether the port only manages the node's NVSwitches, and so leads to no other node. */
bool fbw_rdma_manages_nvswitch(const char *name);

/* Its state, link layer, rate, adapter and firmware. */
void fbw_rdma_read(const char *name, struct fbw_facts *facts);

#endif
