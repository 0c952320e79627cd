/* Groups of hosts that wait to be launched. A zeroed group or queue is empty. */
#ifndef FBW_LAUNCH_GROUPS_H
#define FBW_LAUNCH_GROUPS_H

#include "coordinator/launch/site.h"

struct fbw_host_group {
    const struct fbw_host **hosts; /* The list is owned, and its hosts are the site's. */
    size_t count;
};

struct fbw_host_group_queue {
    struct fbw_host_group *groups;
    size_t taken, count;
};

void fbw_host_group_add(struct fbw_host_group *group, const struct fbw_host *host);

/* Takes the group and queues it in `parts` even parts, split further where GPU counts differ. */
void fbw_host_group_queue_split(struct fbw_host_group_queue *queue, struct fbw_host_group group,
                                size_t parts);

/* The oldest group not yet given, until the next split; or NULL. */
const struct fbw_host_group *fbw_host_group_queue_next(struct fbw_host_group_queue *queue);
void fbw_host_group_queue_clear(struct fbw_host_group_queue *queue);

#endif
