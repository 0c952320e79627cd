#include "coordinator/query/component.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"

static const struct fbw_gpu_report *gpu_with_index(const struct fbw_node_report *node, int index)
{
    const struct fbw_gpu *gpu = fbw_node_gpu(node->member->node, index);
    return gpu ? &node->gpus[gpu - node->member->node->gpus] : NULL;
}

struct fbw_component fbw_component_of_gpu(const struct fbw_node_report *node,
                                          const struct fbw_gpu_report *gpu)
{
    return (struct fbw_component){.kind = FBW_SUBJECT_GPU,
                                  .node = node,
                                  .gpu = gpu,
                                  .results = &gpu->gpu->results,
                                  .expected = &gpu->expected,
                                  .usable = gpu->usable};
}

struct fbw_component fbw_component_of_link(const struct fbw_node_report *node, size_t at)
{
    const struct fbw_link *link = &node->member->node->links[at];
    return (struct fbw_component){.kind = FBW_SUBJECT_PAIR,
                                  .node = node,
                                  .gpu = gpu_with_index(node, link->from),
                                  .link = link,
                                  .results = &link->results,
                                  .usable = node->links[at].usable};
}

bool fbw_port_has_own_figures(const struct fbw_port *port)
{
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        if (fbw_transfer_has_figures(transfer) && !transfer->disturbed)
            return true;
    return port->transfer_count == 0;
}

struct fbw_component fbw_component_of_port(const struct fbw_node_report *node,
                                           const struct fbw_port_report *port)
{
    return (struct fbw_component){.kind = FBW_SUBJECT_PORT,
                                  .node = node,
                                  .port = port,
                                  .results = &port->port->results,
                                  .expected = &port->expected,
                                  .usable = fbw_port_has_own_figures(port->port)};
}

struct fbw_component fbw_component_of_node(const struct fbw_node_report *node)
{
    return (struct fbw_component){.kind = FBW_SUBJECT_NODE,
                                  .node = node,
                                  .results = &node->member->node->results,
                                  .expected = &node->expected,
                                  .usable = true};
}

size_t fbw_component_count(const struct fbw_node_report *node)
{
    const struct fbw_node *record = node->member->node;
    return record->gpu_count + record->link_count + record->port_count + 1;
}

struct fbw_component fbw_component_at(const struct fbw_node_report *node, size_t at)
{
    const struct fbw_node *record = node->member->node;
    if (at < record->gpu_count)
        return fbw_component_of_gpu(node, &node->gpus[at]);
    at -= record->gpu_count;
    if (at < record->link_count)
        return fbw_component_of_link(node, at);
    at -= record->link_count;
    if (at < record->port_count)
        return fbw_component_of_port(node, &node->ports[at]);
    return fbw_component_of_node(node);
}

bool fbw_finding_is_about(const struct fbw_finding *finding, const struct fbw_component *component)
{
    if (component->gpu)
        return fbw_finding_names_gpu(finding, component->gpu->gpu->index);
    if (component->port)
        return fbw_finding_names_port(finding, component->port->port->name);
    return finding->gpu_count == 0 && finding->ports.count == 0;
}

enum fbw_subject_kind fbw_test_subject(enum fbw_test test)
{
    switch (fbw_tests[test].phase) {
    case FBW_PHASE_NETWORK:
        return fbw_tests[test].family == FBW_FAMILY_PORT ? FBW_SUBJECT_PORT : FBW_SUBJECT_NODE;
    case FBW_PHASE_NODE:
    case FBW_PHASE_COLLECTIVE:
        return FBW_SUBJECT_NODE;
    case FBW_PHASE_PEER:
        return FBW_SUBJECT_PAIR;
    default:
        return FBW_SUBJECT_GPU;
    }
}

static char *gpu_key(const struct fbw_node *node, int index)
{
    const struct fbw_gpu unlisted = {.index = index}, *gpu = fbw_node_gpu(node, index);
    struct fbw_subject subject = fbw_subject_of_gpu(node->host, gpu ? gpu : &unlisted);
    char *key = fbw_strdup(subject.id);
    fbw_subject_clear(&subject);
    return key;
}

char *fbw_component_key(const struct fbw_component *component)
{
    const struct fbw_node *node = component->node->member->node;
    if (component->kind == FBW_SUBJECT_NODE)
        return fbw_strdup(node->host);
    if (component->kind == FBW_SUBJECT_PORT)
        return fbw_format("%s/%s", node->host, component->port->port->name);
    if (component->kind == FBW_SUBJECT_GPU)
        return gpu_key(node, component->gpu->gpu->index);
    char *from = gpu_key(node, component->link->from), *to = gpu_key(node, component->link->to);
    char *key = fbw_format("%s>%s", from, to);
    free(from);
    free(to);
    return key;
}

void fbw_component_put_name(json_t *row, const struct fbw_component *component)
{
    fbw_json_put(row, "host", fbw_json_text(component->node->member->node->host));
    if (component->gpu) {
        fbw_json_put(row, "index", json_integer(component->gpu->gpu->index));
        fbw_json_put(row, "uuid", fbw_json_text(component->gpu->gpu->uuid));
    }
    if (component->link)
        fbw_json_put(row, "pair", json_pack("[ii]", component->link->from, component->link->to));
    if (component->port)
        fbw_json_put(row, "port", fbw_json_text(component->port->port->name));
}

time_t fbw_component_date(const struct fbw_component *component, const struct fbw_result *result)
{
    return result->measured_at ? result->measured_at : component->node->member->node->measured_at;
}

static void set_expected(struct fbw_judged_figure *figure)
{
    const struct fbw_component *of = &figure->of;
    if (!of->link) {
        figure->expected = fbw_figure(of->expected, figure->test);
        figure->is_assumed = of->gpu && of->gpu->is_assumed[figure->test];
        return;
    }
    const struct fbw_link_report *judged =
        &of->node->links[of->link - of->node->member->node->links];
    if (figure->test == FBW_PEER_WRITE) {
        figure->expected = judged->expected_write;
        figure->is_assumed = judged->write_is_assumed;
    } else if (figure->test == FBW_PEER_READ) {
        figure->expected = judged->expected_read;
        figure->is_assumed = judged->read_is_assumed;
    }
}

static struct fbw_judged_figure own_figure(const struct fbw_component *of, enum fbw_test test)
{
    struct fbw_judged_figure figure = {
        *of, test, fbw_results_find(of->results, test), NAN, NAN, NAN, 0, false};
    if (!figure.result)
        return figure;
    figure.median = figure.result->median;
    set_expected(&figure);
    if (of->kind == FBW_SUBJECT_GPU && of->gpu->cohort)
        figure.deviation = of->gpu->cohort->figures[test].deviation;
    figure.measured_at = fbw_component_date(of, figure.result);
    return figure;
}

struct rated_link {
    size_t at;
    int distance;
    double rate;
};

static int compare_links(const void *left, const void *right)
{
    const struct rated_link *a = left, *b = right;
    if (a->distance != b->distance)
        return a->distance - b->distance;
    return a->rate != b->rate ? (a->rate > b->rate ? 1 : -1) : (a->at > b->at ? 1 : -1);
}

const struct fbw_link *fbw_median_pair(const struct fbw_node *node, int index, enum fbw_test test)
{
    struct rated_link links[FBW_GPUS_MAX];
    size_t count = 0, nearest = 0;
    if (fbw_test_subject(test) != FBW_SUBJECT_PAIR)
        return NULL;
    for (size_t at = 0; at < node->link_count && count < FBW_COUNT(links); at++) {
        const struct fbw_link *link = &node->links[at];
        double rate = link->from == index ? fbw_figure(&link->results, test) : NAN;
        int distance = link->path == FBW_PATH_UNKNOWN ? FBW_PATH_COUNT : (int)link->path;
        if (!isnan(rate))
            links[count++] = (struct rated_link){at, distance, rate};
    }
    fbw_sort(links, count, sizeof *links, compare_links);
    while (nearest < count && links[nearest].distance == links[0].distance)
        nearest++;
    return count ? &node->links[links[nearest / 2].at] : NULL;
}

struct fbw_judged_figure fbw_component_figure(const struct fbw_component *component,
                                              enum fbw_test test)
{
    const struct fbw_node *node = component->node->member->node;
    const struct fbw_link *link = component->kind == FBW_SUBJECT_GPU
                                      ? fbw_median_pair(node, component->gpu->gpu->index, test)
                                      : NULL;
    if (!link)
        return own_figure(component, test);
    struct fbw_component pair =
        fbw_component_of_link(component->node, (size_t)(link - node->links));
    return own_figure(&pair, test);
}

json_t *fbw_hosts_to_json(const struct fbw_strings *hosts)
{
    char *folded = fbw_hostlist_fold(hosts);
    json_t *text = fbw_json_text(folded);
    free(folded);
    return text;
}
