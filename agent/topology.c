#include "agent/topology.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/memory.h"

void fbw_location_clear(struct fbw_location *location)
{
    free(location->root_port);
    fbw_strings_clear(&location->nvlink_peers);
    *location = (struct fbw_location){0};
}

void fbw_trace_link(struct fbw_link *link, const struct fbw_node *node,
                    const struct fbw_location *locations)
{
    const struct fbw_location *from = &locations[link->from];
    const struct fbw_location *to = &locations[link->to];
    const char *far_end = fbw_node_gpu(node, link->to)->pci_bus_id;
    link->nvlinks = fmin(from->switch_nvlinks, to->switch_nvlinks);
    for (size_t i = 0; i < from->nvlink_peers.count; i++)
        link->nvlinks += fbw_same_text(from->nvlink_peers.items[i], far_end);

    if (link->nvlinks > 0)
        link->path = FBW_PATH_NVLINK;
    else if (!from->root_port || !to->root_port)
        link->path = FBW_PATH_UNKNOWN;
    else if (fbw_same_text(from->root_port, to->root_port))
        link->path = FBW_PATH_SWITCH;
    else
        link->path = from->socket == to->socket ? FBW_PATH_HOST_BRIDGE : FBW_PATH_CROSS_SOCKET;
}

/* Whether two links conflict because of one end of each. */
static bool ends_conflict(enum fbw_path path_a, const struct fbw_location *a, enum fbw_path path_b,
                          const struct fbw_location *b)
{
    if (a == b)
        return true;
    /* An NVLink belongs to its two GPUs, and an NVSwitch does not block. */
    if (path_a == FBW_PATH_NVLINK || path_b == FBW_PATH_NVLINK)
        return false;
    if (path_a == FBW_PATH_UNKNOWN || path_b == FBW_PATH_UNKNOWN)
        return true;
    /* Under ACS, or without peer access, even a pair within a switch takes its uplink. */
    if (fbw_same_text(a->root_port, b->root_port))
        return true;
    /* Pairs that leave their switches share the socket's fabric, and its way to the next. */
    return path_a != FBW_PATH_SWITCH && path_b != FBW_PATH_SWITCH && a->socket == b->socket;
}

bool fbw_links_conflict(const struct fbw_link *a, const struct fbw_link *b,
                        const struct fbw_location *locations)
{
    return ends_conflict(a->path, &locations[a->from], b->path, &locations[b->from]) ||
           ends_conflict(a->path, &locations[a->from], b->path, &locations[b->to]) ||
           ends_conflict(a->path, &locations[a->to], b->path, &locations[b->from]) ||
           ends_conflict(a->path, &locations[a->to], b->path, &locations[b->to]);
}

/* First fit. For 2, 4, 8 or 16 GPUs on NVLink, taken in order, that is the least possible. */
size_t fbw_plan_rounds(const struct fbw_link *links, size_t count,
                       const struct fbw_location *locations, size_t *rounds)
{
    size_t *members = fbw_alloc(count, sizeof *members);
    for (size_t i = 0; i < count; i++)
        rounds[i] = SIZE_MAX;

    size_t round = 0;
    for (size_t left = count; left > 0; round++) {
        size_t size = 0;
        for (size_t i = 0; i < count; i++) {
            bool fits = rounds[i] == SIZE_MAX;
            for (size_t m = 0; fits && m < size; m++)
                fits = !fbw_links_conflict(&links[i], &links[members[m]], locations);
            if (fits) {
                rounds[i] = round;
                members[size++] = i;
            }
        }
        left -= size;
    }
    free(members);
    return round;
}
