#include "common/record.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

const char *const fbw_source_names[FBW_SOURCE_COUNT] = {"measured", "simulated", "imported"};
const char *const fbw_node_status_names[FBW_NODE_STATUS_COUNT] = {"ok", "partial", "silent",
                                                                  "unreached"};
const char *const fbw_path_names[FBW_PATH_COUNT] = {"unknown", "nvlink", "switch", "host_bridge",
                                                    "cross_socket"};

struct fbw_node *fbw_node_create(const char *host)
{
    struct fbw_node *node = fbw_alloc(1, sizeof *node);
    node->host = fbw_strdup(host);
    node->suite = FBW_STANDARD;
    return node;
}

struct fbw_node *fbw_node_copy(const struct fbw_node *node)
{
    struct fbw_node *copy = fbw_node_create(node->host);
    copy->source = node->source;
    copy->suite = node->suite;
    copy->measured_at = node->measured_at;
    copy->status = node->status;
    copy->reason = fbw_strdup(node->reason);
    fbw_facts_merge(&copy->facts, &node->facts);
    fbw_results_merge(&copy->results, &node->results);
    for (size_t i = 0; i < node->gpu_count; i++)
        fbw_gpu_merge(fbw_node_add_gpu(copy, node->gpus[i].index), &node->gpus[i]);
    for (size_t i = 0; i < node->link_count; i++) {
        const struct fbw_link *link = &node->links[i];
        fbw_link_merge(fbw_node_add_link(copy, link->from, link->to), link);
    }
    fbw_node_merge_network(copy, node);
    return copy;
}

void fbw_node_destroy(struct fbw_node *node)
{
    if (!node)
        return;
    for (size_t i = 0; i < node->gpu_count; i++)
        fbw_gpu_clear(&node->gpus[i]);
    for (size_t i = 0; i < node->link_count; i++)
        fbw_link_clear(&node->links[i]);
    FBW_EACH (port, node->ports, node->port_count)
        fbw_port_clear(port);
    FBW_EACH (collective, node->collectives, node->collective_count)
        fbw_collective_clear(collective);
    fbw_facts_clear(&node->facts);
    fbw_results_clear(&node->results);
    free(node->gpus);
    free(node->links);
    free(node->ports);
    free(node->collectives);
    free(node->reason);
    free(node->host);
    free(node);
}

struct fbw_gpu *fbw_node_add_gpu(struct fbw_node *node, int index)
{
    struct fbw_gpu *gpu = FBW_APPEND(node->gpus, node->gpu_count);
    gpu->index = index;
    return gpu;
}

struct fbw_link *fbw_node_add_link(struct fbw_node *node, int from, int to)
{
    struct fbw_link *link = FBW_APPEND(node->links, node->link_count);
    *link = (struct fbw_link){.from = from, .to = to, .nvlinks = NAN, .direct = NAN};
    return link;
}

struct fbw_port *fbw_node_add_port(struct fbw_node *node, const char *name)
{
    struct fbw_port *port = FBW_APPEND(node->ports, node->port_count);
    port->name = fbw_strdup(name);
    return port;
}

struct fbw_collective *fbw_node_add_collective(struct fbw_node *node)
{
    struct fbw_collective *collective = FBW_APPEND(node->collectives, node->collective_count);
    *collective = fbw_no_collective;
    return collective;
}

struct fbw_gpu *fbw_node_gpu(const struct fbw_node *node, int index)
{
    for (size_t i = 0; i < node->gpu_count; i++)
        if (node->gpus[i].index == index)
            return &node->gpus[i];
    return NULL;
}

struct fbw_gpu *fbw_node_gpu_by_uuid(const struct fbw_node *node, const char *uuid)
{
    for (size_t i = 0; uuid && i < node->gpu_count; i++)
        if (fbw_same_text(node->gpus[i].uuid, uuid))
            return &node->gpus[i];
    return NULL;
}

struct fbw_link *fbw_node_link(const struct fbw_node *node, int from, int to)
{
    for (size_t i = 0; i < node->link_count; i++)
        if (node->links[i].from == from && node->links[i].to == to)
            return &node->links[i];
    return NULL;
}

struct fbw_port *fbw_node_port(const struct fbw_node *node, const char *name)
{
    FBW_EACH (port, node->ports, node->port_count)
        if (fbw_same_text(port->name, name))
            return port;
    return NULL;
}

static void merge_text(char **into, const char *from)
{
    if (from)
        fbw_set_text(into, from);
}

bool fbw_node_looked_for_port(const struct fbw_node *node, const char *name)
{
    const json_t *patterns = fbw_fact_json(&node->facts, FBW_FACT_PORT_PATTERNS);
    bool fits = patterns && json_array_size(patterns) == 0 && strchr(name, ':');
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const char *glob = json_string_value(json_array_get(patterns, i));
        fits |= glob && fbw_port_name_fits(glob, name);
    }
    return fits;
}

bool fbw_node_has_wrong_data(const struct fbw_node *node)
{
    bool found = fbw_has_wrong_data(&node->results);
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        found |= fbw_has_wrong_data(&gpu->results);
    FBW_EACH (link, node->links, node->link_count)
        found |= fbw_has_wrong_data(&link->results);
    return found;
}

void fbw_gpu_merge(struct fbw_gpu *into, const struct fbw_gpu *from)
{
    merge_text(&into->uuid, from->uuid);
    merge_text(&into->pci_bus_id, from->pci_bus_id);
    merge_text(&into->model, from->model);
    into->status = from->status;
    fbw_set_text(&into->reason, from->reason);
    fbw_facts_merge(&into->facts, &from->facts);
    fbw_results_merge(&into->results, &from->results);
}

void fbw_link_merge(struct fbw_link *into, const struct fbw_link *from)
{
    if (from->path != FBW_PATH_UNKNOWN)
        into->path = from->path;
    if (!isnan(from->nvlinks))
        into->nvlinks = from->nvlinks;
    if (!isnan(from->direct))
        into->direct = from->direct;
    into->status = from->status;
    fbw_set_text(&into->reason, from->reason);
    fbw_results_merge(&into->results, &from->results);
}

void fbw_node_merge_network(struct fbw_node *into, const struct fbw_node *from)
{
    FBW_EACH (port, from->ports, from->port_count) {
        struct fbw_port *same = fbw_node_port(into, port->name);
        fbw_port_merge(same ? same : fbw_node_add_port(into, port->name), port);
    }
    FBW_EACH (collective, from->collectives, from->collective_count)
        *fbw_node_add_collective(into) = fbw_collective_copy(collective);
}

void fbw_gpu_clear(struct fbw_gpu *gpu)
{
    free(gpu->uuid);
    free(gpu->pci_bus_id);
    free(gpu->model);
    free(gpu->reason);
    fbw_facts_clear(&gpu->facts);
    fbw_results_clear(&gpu->results);
    *gpu = (struct fbw_gpu){0};
}

void fbw_link_clear(struct fbw_link *link)
{
    fbw_set_text(&link->reason, NULL);
    fbw_results_clear(&link->results);
}
