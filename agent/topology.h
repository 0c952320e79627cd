/* Where GPUs sit, what joins two of them, and which pairs would disturb each other. No I/O. */
#ifndef FBW_AGENT_TOPOLOGY_H
#define FBW_AGENT_TOPOLOGY_H

#include "common/record.h"

/* Where a GPU is attached. It is all zero if that is hidden, as in a virtual machine. */
struct fbw_location {
    char *root_port; /* Its PCI address. GPUs that share one are behind the same switch. */
    int socket;
    int switch_nvlinks;              /* Active NVLinks that end at an NVSwitch. */
    struct fbw_strings nvlink_peers; /* The bus ID at the far end of each other one. */
};

void fbw_location_clear(struct fbw_location *location);

/* `locations` is indexed by GPU index throughout. */

/* Sets the link's path and NVLink count. */
void fbw_trace_link(struct fbw_link *link, const struct fbw_node *node,
                    const struct fbw_location *locations);

/* Whether copies over the two links at once could slow each other. */
bool fbw_links_conflict(const struct fbw_link *a, const struct fbw_link *b,
                        const struct fbw_location *locations);

/* Sorts links into rounds within which none conflict. Fills `rounds[i]` for `links[i]`, counting
 * from 0, and returns how many there are. */
size_t fbw_plan_rounds(const struct fbw_link *links, size_t count,
                       const struct fbw_location *locations, size_t *rounds);

#endif
