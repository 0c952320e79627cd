#include "coordinator/query/resolve.h"

#include <stdlib.h>

#include "common/host_map.h"
#include "common/memory.h"
#include "coordinator/query/cards.h"

struct plan {
    const struct fbw_resolve_request *request;
    struct fbw_stored_resolutions *resolutions;
    struct fbw_strings *lines;
    struct fbw_strings other_codes; /* Of the findings that the named subjects do have. */
    json_t *subjects, *hosts;       /* The IDs that it resolves, and the hosts that have them. */
};

static char *line_of(enum fbw_code code, const struct fbw_node *node, const char *id)
{
    const struct fbw_gpu *gpu = fbw_node_gpu_by_uuid(node, id);
    char *name = gpu ? fbw_format("%s:%d (%s)", node->host, gpu->index, id) : fbw_strdup(id);
    char *line = fbw_format("resolved %s on %s%s", fbw_code_names[code], name,
                            node->source == FBW_SIMULATED ? " (simulated)" : "");
    free(name);
    return line;
}

/* Takes the subject. */
static void add(struct plan *plan, const struct fbw_node *node, struct fbw_subject subject)
{
    const struct fbw_resolve_request *request = plan->request;
    if (json_object_get(plan->subjects, subject.id)) {
        fbw_subject_clear(&subject);
        return;
    }
    json_object_set_new_nocheck(plan->subjects, subject.id, json_true());
    if (subject.kind != FBW_SUBJECT_EXCHANGE) {
        json_object_set_new_nocheck(plan->hosts, node->host, json_true());
        fbw_strings_take(plan->lines, line_of(request->code, node, subject.id));
    }
    *FBW_APPEND(plan->resolutions->items, plan->resolutions->count) =
        (struct fbw_stored_resolution){.simulated = node->source == FBW_SIMULATED,
                                       .resolution = {.subject = subject,
                                                      .code = request->code,
                                                      .by = fbw_strdup(request->by),
                                                      .reason = fbw_strdup(request->reason)}};
}

/* Only that GPU's part of the findings, if one is given. */
static void add_of_node(struct plan *plan, const struct fbw_node_report *judged,
                        const struct fbw_gpu *gpu)
{
    const struct fbw_node *node = judged->member->node;
    for (size_t i = 0; i < judged->finding_count; i++) {
        const struct fbw_finding *finding = judged->findings[i];
        const char *code = fbw_code_names[finding->code];
        if (gpu && !fbw_finding_names_gpu(finding, gpu->index))
            continue;
        if (finding->code != plan->request->code) {
            if (!fbw_strings_contain(&plan->other_codes, code))
                fbw_strings_add(&plan->other_codes, code);
        } else if (gpu) {
            add(plan, node, fbw_subject_of_gpu(node->host, gpu));
        } else {
            FBW_EACH (subject, finding->subjects, finding->subject_count)
                add(plan, node, fbw_subject_copy(subject));
        }
    }
}

/* A finding that blames no node rests on its hosts' transfers, so it is resolved on each of them.
 */
static void add_of_network(struct plan *plan, const struct fbw_report *report,
                           const struct fbw_node *node)
{
    FBW_EACH (finding, report->network.findings, report->network.finding_count)
        if (finding->code == plan->request->code &&
            fbw_strings_contain(&finding->hosts, node->host))
            add(plan, node, fbw_subject_of_node(node->host));
}

static int add_hosts(struct plan *plan, const struct fbw_report *report, struct fbw_error *err)
{
    const struct fbw_strings *hosts = &plan->request->hosts;
    struct fbw_host_map *map = fbw_host_map_create();
    for (size_t i = 0; i < report->node_count; i++)
        fbw_host_map_put(map, report->nodes[i].member->node->host, i);
    int status = 0;
    for (size_t i = 0; status == 0 && i < hosts->count; i++) {
        long place = fbw_host_map_find(map, hosts->items[i]);
        if (place < 0) {
            status =
                fbw_fail(err, "the store has %s '%.60s'",
                         place == FBW_NO_HOST ? "no host" : "several hosts like", hosts->items[i]);
        } else {
            add_of_node(plan, &report->nodes[place], NULL);
            add_of_network(plan, report, report->nodes[place].member->node);
        }
    }
    fbw_host_map_destroy(map);
    return status;
}

/* A card that is out of its host shows no finding, but would bring its wrong data back with it. */
static int add_cards(struct plan *plan, const struct fbw_view *view, struct fbw_error *err)
{
    struct fbw_cards all = fbw_cards_of(view), chosen = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < plan->request->gpus.count; i++)
        status = fbw_cards_choose(&all, plan->request->gpus.items[i], &chosen, err);
    FBW_EACH (card, chosen.items, chosen.count) {
        const struct fbw_node *node = card->node->member->node;
        if (card->gpu)
            add_of_node(plan, card->node, card->gpu->gpu);
        else if (plan->request->code == FBW_CODE_DATA_CORRUPTION)
            add(plan, node,
                fbw_subject_of_gpu(node->host, &(struct fbw_gpu){.uuid = (char *)card->uuid}));
    }
    fbw_cards_clear(&chosen);
    fbw_cards_clear(&all);
    return status;
}

/* Whether the wrong data of the port, or else of the node's all-reduces, is its own and stays. */
static bool has_own_wrong_data(const struct fbw_node_report *judged, const char *port)
{
    for (size_t i = 0; i < judged->finding_count; i++)
        if (judged->findings[i]->code == FBW_CODE_DATA_CORRUPTION &&
            (!port || fbw_finding_names_port(judged->findings[i], port)))
            return true;
    return false;
}

static bool resolves_end(const struct plan *plan, const struct fbw_report *report, const char *host,
                         size_t rail)
{
    const struct fbw_node_report *judged = fbw_report_node(report, host);
    bool resolves = json_object_get(plan->subjects, host);
    FBW_EACH (port, judged ? judged->ports : NULL, judged->member->node->port_count) {
        struct fbw_subject subject = fbw_subject_of_port(host, port->port->name);
        resolves |= port->rail == rail && json_object_get(plan->subjects, subject.id);
        fbw_subject_clear(&subject);
    }
    return resolves;
}

static bool resolves_sum_of_all(const struct plan *plan, const struct fbw_report *report)
{
    FBW_EACH (judged, report->nodes, report->node_count) {
        const struct fbw_node *node = judged->member->node;
        FBW_EACH (sum, node->collectives, node->collective_count)
            if (sum->scope == FBW_SCOPE_FLEET && sum->mismatches > 0 &&
                json_object_get(plan->hosts, node->host))
                return true;
    }
    return false;
}

/* Both ends record an exchange. What the partners saw would otherwise outlive its cause, and put
 * them in doubt. */
static void add_partners(struct plan *plan, const struct fbw_report *report)
{
    bool with_sum_of_all = resolves_sum_of_all(plan, report);
    FBW_EACH (judged, report->nodes, report->node_count) {
        const struct fbw_node *node = judged->member->node;
        FBW_EACH (own, judged->ports, node->port_count) {
            const struct fbw_port *port = own->port;
            FBW_EACH (transfer, port->transfers, port->transfer_count)
                if (transfer->mismatches > 0 && !has_own_wrong_data(judged, port->name) &&
                    resolves_end(plan, report, transfer->partner, own->rail))
                    add(plan, node,
                        fbw_subject_of_exchange(node->host, port->name, transfer->partner));
        }
        FBW_EACH (sum, node->collectives, node->collective_count)
            if (sum->mismatches > 0 && !has_own_wrong_data(judged, NULL) &&
                (sum->scope == FBW_SCOPE_FLEET
                     ? with_sum_of_all
                     : sum->partner && json_object_get(plan->hosts, sum->partner)))
                add(plan, node, fbw_subject_of_exchange(node->host, NULL, sum->partner));
    }
}

int fbw_plan_resolutions(const struct fbw_view *view, const struct fbw_resolve_request *request,
                         struct fbw_stored_resolutions *resolutions, struct fbw_strings *lines,
                         struct fbw_error *err)
{
    struct plan plan = {request, resolutions, .lines = lines, .subjects = json_object(),
                        .hosts = json_object()};
    int status = request->hosts.count > 0 ? add_hosts(&plan, &view->report, err)
                                          : add_cards(&plan, view, err);
    char *others = fbw_strings_join(&plan.other_codes, ", ");
    if (status == 0 && resolutions->count == 0)
        status = fbw_fail(err, "no %s finding stands there%s%s", fbw_code_names[request->code],
                          plan.other_codes.count ? "; there is " : "",
                          plan.other_codes.count ? others : "");
    if (status == 0 && request->code == FBW_CODE_DATA_CORRUPTION)
        add_partners(&plan, &view->report);
    free(others);
    json_decref(plan.subjects);
    json_decref(plan.hosts);
    fbw_strings_clear(&plan.other_codes);
    return status;
}
