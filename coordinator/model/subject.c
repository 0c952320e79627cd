#include "coordinator/model/subject.h"

#include <stdlib.h>
#include <string.h>

const char *const fbw_subject_kind_names[FBW_SUBJECT_KIND_COUNT] = {"node", "gpu",    "pair",
                                                                    "port", "switch", "exchange"};

struct fbw_subject fbw_subject_of_node(const char *host)
{
    return (struct fbw_subject){FBW_SUBJECT_NODE, fbw_strdup(host), NULL};
}

static char *gpu_id(const char *host, const struct fbw_gpu *gpu, int index)
{
    if (gpu && gpu->uuid)
        return fbw_strdup(gpu->uuid);
    if (gpu && gpu->pci_bus_id)
        return fbw_format("%s/%s", host, gpu->pci_bus_id);
    return fbw_format("%s/%d", host, index);
}

struct fbw_subject fbw_subject_of_gpu(const char *host, const struct fbw_gpu *gpu)
{
    return (struct fbw_subject){FBW_SUBJECT_GPU, gpu_id(host, gpu, gpu->index), fbw_strdup(host)};
}

struct fbw_subject fbw_subject_of_pair(const struct fbw_node *node, int index, int other_index)
{
    char *ends[2] = {gpu_id(node->host, fbw_node_gpu(node, index), index),
                     gpu_id(node->host, fbw_node_gpu(node, other_index), other_index)};
    bool swap = strcmp(ends[0], ends[1]) > 0;
    char *id = fbw_format("%s+%s", ends[swap], ends[!swap]);
    free(ends[0]);
    free(ends[1]);
    return (struct fbw_subject){FBW_SUBJECT_PAIR, id, fbw_strdup(node->host)};
}

struct fbw_subject fbw_subject_of_port(const char *host, const char *name)
{
    return (struct fbw_subject){FBW_SUBJECT_PORT, fbw_format("%s/%s", host, name),
                                fbw_strdup(host)};
}

struct fbw_subject fbw_subject_of_switch(const char *leaf, const char *rail)
{
    return (struct fbw_subject){FBW_SUBJECT_SWITCH, fbw_format("%s/%s", leaf, rail), NULL};
}

struct fbw_subject fbw_subject_of_exchange(const char *host, const char *port, const char *partner)
{
    char *id =
        fbw_format("%s%s%s+%s", host, port ? "/" : "", port ? port : "", partner ? partner : "*");
    return (struct fbw_subject){FBW_SUBJECT_EXCHANGE, id, fbw_strdup(host)};
}

int fbw_subject_compare(const struct fbw_subject *a, const struct fbw_subject *b)
{
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : fbw_compare_text(a->id, b->id);
}

bool fbw_subject_is(const struct fbw_subject *subject, struct fbw_subject other)
{
    bool is_same = fbw_subject_compare(subject, &other) == 0;
    fbw_subject_clear(&other);
    return is_same;
}

struct fbw_subject fbw_subject_copy(const struct fbw_subject *subject)
{
    return (struct fbw_subject){subject->kind, fbw_strdup(subject->id),
                                fbw_strdup(subject->parent)};
}

json_t *fbw_subject_to_json(const struct fbw_subject *subject)
{
    json_t *object = json_pack("{ss}", "kind", fbw_subject_kind_names[subject->kind]);
    fbw_json_put(object, "id", fbw_json_text(subject->id));
    fbw_json_put(object, "parent", fbw_json_text(subject->parent));
    return object;
}

void fbw_subject_clear(struct fbw_subject *subject)
{
    free(subject->id);
    free(subject->parent);
    *subject = (struct fbw_subject){0};
}
