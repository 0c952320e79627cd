#include "coordinator/launch/groups.h"

#include <stdlib.h>

#include "common/memory.h"

void fbw_host_group_add(struct fbw_host_group *group, const struct fbw_host *host)
{
    *FBW_APPEND(group->hosts, group->count) = host;
}

/* Only a step on hosts with as many GPUs each can start beside one that has not ended. */
static void enqueue_alike(struct fbw_host_group_queue *queue, struct fbw_host_group group)
{
    while (group.count > 0) {
        struct fbw_host_group alike = {0};
        int gpus = group.hosts[0]->gpus;
        size_t left = 0;
        for (size_t i = 0; i < group.count; i++)
            if (group.hosts[i]->gpus == gpus)
                fbw_host_group_add(&alike, group.hosts[i]);
            else
                group.hosts[left++] = group.hosts[i];
        group.count = left;
        *FBW_APPEND(queue->groups, queue->count) = alike;
    }
}

void fbw_host_group_queue_split(struct fbw_host_group_queue *queue, struct fbw_host_group group,
                                size_t parts)
{
    for (size_t i = 0; group.count > 0 && i < parts; i++) {
        size_t first = i * group.count / parts;
        enqueue_alike(queue, (struct fbw_host_group){group.hosts + first,
                                                     (i + 1) * group.count / parts - first});
    }
    free(group.hosts);
}

const struct fbw_host_group *fbw_host_group_queue_next(struct fbw_host_group_queue *queue)
{
    return queue->taken < queue->count ? &queue->groups[queue->taken++] : NULL;
}

void fbw_host_group_queue_clear(struct fbw_host_group_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        free(queue->groups[i].hosts);
    free(queue->groups);
    *queue = (struct fbw_host_group_queue){0};
}
