/* The host's sockets. hwloc loads the described topology, and binding is only noted. */
#ifndef STANDIN_NUMA_H
#define STANDIN_NUMA_H

/* The NUMA node that this thread runs on, and the one that holds an address. What nobody bound is
 * on the first node. */
int standin_thread_node(void);
int standin_memory_node(const void *address);

#endif
