/* Finds hosts by name as people mean it: in any letter case, and n1 for n1.example.org or the other
 * way round. Two names with different domains are different hosts. */
#ifndef FBW_HOST_MAP_H
#define FBW_HOST_MAP_H

#include <stddef.h>

struct fbw_host_map;
enum { FBW_NO_HOST = -1, FBW_SEVERAL_HOSTS = -2 };

struct fbw_host_map *fbw_host_map_create(void);
void fbw_host_map_destroy(struct fbw_host_map *map);

/* `place` is the caller's number for the host. A host may have several names. */
void fbw_host_map_put(struct fbw_host_map *map, const char *host, size_t place);

/* The host's place, FBW_NO_HOST or FBW_SEVERAL_HOSTS. The very name wins over a likeness. */
long fbw_host_map_find(const struct fbw_host_map *map, const char *host);

#endif
