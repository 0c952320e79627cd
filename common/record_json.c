#include "common/record_json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/hostlist.h"
#include "common/json_block.h"
#include "common/memory.h"
#include "common/port_json.h"
#include "common/result_json.h"

json_t *fbw_gpu_to_json(const struct fbw_gpu *gpu)
{
    json_t *object = json_object();
    fbw_json_put(object, "index", json_integer(gpu->index));
    fbw_json_put(object, "uuid", fbw_json_text(gpu->uuid));
    fbw_json_put(object, "pci_bus_id", fbw_json_text(gpu->pci_bus_id));
    fbw_json_put(object, "model", fbw_json_text(gpu->model));
    fbw_json_put(object, "status", json_string(fbw_status_names[gpu->status]));
    fbw_json_put(object, "reason", fbw_json_text(gpu->reason));
    fbw_json_put(object, "facts", fbw_facts_to_json(&gpu->facts));
    fbw_json_put(object, "results", fbw_results_to_json(&gpu->results));
    return object;
}

json_t *fbw_link_to_json(const struct fbw_link *link)
{
    json_t *object = json_pack("{sisi}", "from", link->from, "to", link->to);
    if (link->path != FBW_PATH_UNKNOWN)
        fbw_json_put(object, "path", json_string(fbw_path_names[link->path]));
    fbw_json_put(object, "nvlinks", fbw_json_number(link->nvlinks));
    if (!isnan(link->direct))
        fbw_json_put(object, "direct", json_boolean(link->direct != 0));
    fbw_json_put(object, "status", json_string(fbw_status_names[link->status]));
    fbw_json_put(object, "reason", fbw_json_text(link->reason));
    fbw_json_put(object, "results", fbw_results_to_json(&link->results));
    return object;
}

static void put_network(json_t *object, const struct fbw_node *node)
{
    json_t *ports = node->port_count ? json_array() : json_null();
    FBW_EACH (port, node->ports, node->port_count)
        json_array_append_new(ports, fbw_port_to_json(port));
    json_t *collectives = node->collective_count ? json_array() : json_null();
    FBW_EACH (collective, node->collectives, node->collective_count)
        json_array_append_new(collectives, fbw_collective_to_json(collective));
    fbw_json_put(object, "ports", ports);
    fbw_json_put(object, "collectives", collectives);
}

json_t *fbw_node_to_json(const struct fbw_node *node)
{
    json_t *gpus = json_array();
    for (size_t i = 0; i < node->gpu_count; i++)
        json_array_append_new(gpus, fbw_gpu_to_json(&node->gpus[i]));
    json_t *links = json_array();
    for (size_t i = 0; i < node->link_count; i++)
        json_array_append_new(links, fbw_link_to_json(&node->links[i]));

    json_t *object = json_pack("{ss}", "schema", FBW_RECORD_SCHEMA);
    fbw_json_put(object, "host", fbw_json_text(node->host));
    fbw_json_put(object, "source", json_string(fbw_source_names[node->source]));
    fbw_json_put(object, "suite", json_string(fbw_suite_names[node->suite]));
    fbw_json_put(object, "measured_at", fbw_json_time(node->measured_at));
    fbw_json_put(object, "status", json_string(fbw_node_status_names[node->status]));
    fbw_json_put(object, "reason", fbw_json_text(node->reason));
    fbw_json_put(object, "facts", fbw_facts_to_json(&node->facts));
    if (node->results.count)
        fbw_json_put(object, "results", fbw_results_to_json(&node->results));
    fbw_json_put(object, "gpus", gpus);
    fbw_json_put(object, "links", links);
    put_network(object, node);
    return object;
}

static json_t *build_node(const void *node)
{
    return fbw_node_to_json(node);
}

char *fbw_node_format(const struct fbw_node *node)
{
    return fbw_json_build_and_dump(build_node, node);
}

static int get_status(const json_t *object, enum fbw_status *status, char **reason,
                      struct fbw_error *err)
{
    int choice = (int)*status;
    if (fbw_json_get_choice(object, "status", fbw_status_names, FBW_STATUS_COUNT, &choice, err) < 0)
        return -1;
    *status = choice;
    return fbw_json_get_text(object, "reason", reason, err);
}

static int get_facts(const json_t *object, enum fbw_fact_owner owner, struct fbw_facts *facts,
                     struct fbw_error *err)
{
    json_t *member = NULL;
    int status = fbw_json_get(object, "facts", JSON_OBJECT, &member, err);
    return member ? fbw_facts_from_json(member, owner, facts, err) : status;
}

/* In a record, a fact of the wrong type is unknown, and the node's `ignored_facts` says why.
 * `subject` names the facts' owner for people. */
static void take_facts(struct fbw_node *node, const char *subject, const json_t *object,
                       enum fbw_fact_owner owner, struct fbw_facts *facts)
{
    struct fbw_error why;
    if (get_facts(object, owner, facts, &why) == 0)
        return;
    json_t *ignored = node->facts.known[FBW_FACT_IGNORED_FACTS]
                          ? fbw_fact_to_json(&node->facts, FBW_FACT_IGNORED_FACTS)
                          : json_array();
    fbw_error_prefix(&why, "%s", subject);
    json_array_append_new(ignored, fbw_json_text(why.text));
    fbw_set_fact_json(&node->facts, FBW_FACT_IGNORED_FACTS, ignored);
}

static int get_results(const json_t *object, struct fbw_results *results, struct fbw_error *err)
{
    json_t *member = NULL;
    int status = fbw_json_get(object, "results", JSON_OBJECT, &member, err);
    return member ? fbw_results_from_json(member, results, err) : status;
}

static int read_gpu(const json_t *object, struct fbw_gpu *gpu, struct fbw_error *err)
{
    if (!json_is_object(object))
        return fbw_fail(err, "it is not an object");
    if (fbw_json_get_int(object, "index", &gpu->index, err) < 0 ||
        fbw_json_get_text(object, "uuid", &gpu->uuid, err) < 0 ||
        fbw_json_get_text(object, "pci_bus_id", &gpu->pci_bus_id, err) < 0 ||
        fbw_json_get_text(object, "model", &gpu->model, err) < 0 ||
        get_status(object, &gpu->status, &gpu->reason, err) < 0)
        return -1;
    return get_results(object, &gpu->results, err);
}

int fbw_gpu_from_json(const json_t *object, struct fbw_gpu *gpu, struct fbw_error *err)
{
    return read_gpu(object, gpu, err) < 0 ? -1 : get_facts(object, FBW_OF_GPU, &gpu->facts, err);
}

int fbw_link_from_json(const json_t *object, struct fbw_link *link, struct fbw_error *err)
{
    int path = (int)link->path;
    json_t *direct = NULL;
    if (!json_is_object(object))
        return fbw_fail(err, "it is not an object");
    if (fbw_json_get_int(object, "from", &link->from, err) < 0 ||
        fbw_json_get_int(object, "to", &link->to, err) < 0 ||
        fbw_json_get_choice(object, "path", fbw_path_names, FBW_PATH_COUNT, &path, err) < 0 ||
        fbw_json_get_number(object, "nvlinks", &link->nvlinks, err) < 0 ||
        fbw_json_get(object, "direct", JSON_TRUE, &direct, err) < 0 ||
        get_status(object, &link->status, &link->reason, err) < 0)
        return -1;
    link->path = path;
    if (direct)
        link->direct = json_is_true(direct);
    return get_results(object, &link->results, err);
}

static int add_gpu(struct fbw_node *node, const json_t *object, struct fbw_error *err)
{
    struct fbw_gpu *gpu = fbw_node_add_gpu(node, (int)node->gpu_count);
    if (read_gpu(object, gpu, err) < 0)
        return -1;
    char subject[32];
    snprintf(subject, sizeof subject, "GPU %d", gpu->index);
    take_facts(node, subject, object, FBW_OF_GPU, &gpu->facts);
    if (fbw_node_gpu(node, gpu->index) != gpu)
        return fbw_fail(err, "index %d is listed twice", gpu->index);
    if (gpu->uuid && fbw_node_gpu_by_uuid(node, gpu->uuid) != gpu)
        return fbw_fail(err, "%.60s is listed twice", gpu->uuid);
    return 0;
}

static int add_link(struct fbw_node *node, const json_t *object, struct fbw_error *err)
{
    struct fbw_link *link = fbw_node_add_link(node, -1, -1);
    if (fbw_link_from_json(object, link, err) < 0)
        return -1;
    if (link->from < 0 || link->to < 0)
        return fbw_fail(err, "it needs \"from\" and \"to\"");
    if (fbw_node_link(node, link->from, link->to) != link)
        return fbw_fail(err, "the pair %d to %d is listed twice", link->from, link->to);
    return 0;
}

static int add_port(struct fbw_node *node, const json_t *object, struct fbw_error *err)
{
    struct fbw_port *port = fbw_node_add_port(node, NULL);
    if (fbw_port_from_json(object, port, err) < 0)
        return -1;
    char subject[80];
    snprintf(subject, sizeof subject, "port %.60s", port->name);
    take_facts(node, subject, object, FBW_OF_PORT, &port->facts);
    return fbw_node_port(node, port->name) == port ? 0
                                                   : fbw_fail(err, "%s is listed twice", subject);
}

static int add_collective(struct fbw_node *node, const json_t *object, struct fbw_error *err)
{
    return fbw_collective_from_json(object, fbw_node_add_collective(node), err);
}

static int add_each(const json_t *object, const char *key, size_t limit,
                    int (*add)(struct fbw_node *, const json_t *, struct fbw_error *),
                    struct fbw_node *node, struct fbw_error *err)
{
    json_t *array = NULL;
    if (fbw_json_get(object, key, JSON_ARRAY, &array, err) < 0)
        return -1;
    if (json_array_size(array) > limit)
        return fbw_fail(err, "\"%s\" has more than the limit of %zu entries", key, limit);
    for (size_t i = 0; i < json_array_size(array); i++)
        if (add(node, json_array_get(array, i), err) < 0)
            return fbw_fail_in(err, "%s[%zu]", key, i);
    return 0;
}

static int read_node(const json_t *object, struct fbw_node *node, struct fbw_error *err)
{
    int source = (int)node->source;
    int suite = (int)node->suite;
    int status = (int)node->status;
    if (fbw_json_check_schema(object, FBW_RECORD_SCHEMA, err) < 0 ||
        fbw_json_get_text(object, "host", &node->host, err) < 0)
        return -1;
    if (!node->host || !*node->host || strlen(node->host) > FBW_HOST_NAME_MAX)
        return fbw_fail(err, "it needs a \"host\" of 1 to %d bytes", FBW_HOST_NAME_MAX);
    take_facts(node, "the node", object, FBW_OF_NODE, &node->facts);
    if (fbw_json_get_choice(object, "source", fbw_source_names, FBW_SOURCE_COUNT, &source, err) <
            0 ||
        fbw_json_get_choice(object, "suite", fbw_suite_names, FBW_SUITE_COUNT, &suite, err) < 0 ||
        fbw_json_get_choice(object, "status", fbw_node_status_names, FBW_NODE_STATUS_COUNT, &status,
                            err) < 0 ||
        fbw_json_get_text(object, "reason", &node->reason, err) < 0 ||
        fbw_json_get_time(object, "measured_at", &node->measured_at, err) < 0 ||
        get_results(object, &node->results, err) < 0 ||
        add_each(object, "gpus", FBW_GPUS_MAX, add_gpu, node, err) < 0 ||
        add_each(object, "links", FBW_GPUS_MAX * FBW_GPUS_MAX, add_link, node, err) < 0 ||
        add_each(object, "ports", FBW_PORTS_MAX, add_port, node, err) < 0 ||
        add_each(object, "collectives", FBW_COLLECTIVES_MAX, add_collective, node, err) < 0)
        return -1;
    node->source = source;
    node->suite = suite;
    node->status = status;
    return 0;
}

int fbw_node_from_json(const json_t *object, struct fbw_node **node, struct fbw_error *err)
{
    *node = fbw_node_create(NULL);
    if (read_node(object, *node, err) == 0)
        return 0;
    fbw_node_destroy(*node);
    *node = NULL;
    return -1;
}

static int take_node(const json_t *object, void *node, struct fbw_error *err)
{
    return fbw_node_from_json(object, node, err);
}

int fbw_node_parse(const char *text, size_t size, struct fbw_node **node, struct fbw_error *err)
{
    *node = NULL;
    return fbw_json_lend(text, size, take_node, node, err);
}

int fbw_node_load(const char *path, struct fbw_node **node, struct fbw_error *err)
{
    char *text;
    size_t size;
    *node = NULL;
    if (fbw_read_file(path, FBW_RECORD_BYTES_MAX, &text, &size, err) < 0)
        return -1;
    int status = fbw_node_parse(text, size, node, err);
    free(text);
    return status < 0 ? fbw_fail_in(err, "%s", path) : 0;
}
