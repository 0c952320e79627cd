#include "web/lists.h"

#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/output/json.h"
#include "coordinator/output/network_json.h"
#include "coordinator/query/cards.h"
#include "coordinator/query/component.h"
#include "coordinator/query/finding_order.h"
#include "coordinator/store/store.h"

enum { RUNS_BY_DEFAULT = 100 };

struct list {
    struct fbw_body *body;
    const struct fbw_query *query;
    struct fbw_span span;
    json_t *hosts; /* A set; NULL for all. */
    struct fbw_strings uuids;
    size_t written;
};

static int expand_hosts(const char *text, json_t **set, struct fbw_error *err)
{
    struct fbw_strings hosts = {0};
    int status = fbw_hostlist_expand(text, &hosts, err);
    *set = status == 0 ? json_object() : NULL;
    for (size_t i = 0; *set && i < hosts.count; i++)
        json_object_set_new(*set, hosts.items[i], json_true());
    fbw_strings_clear(&hosts);
    return status < 0 ? fbw_fail_in(err, "host") : 0;
}

static int begin_list(struct list *list, const struct fbw_query *query, size_t default_limit,
                      struct fbw_body *body)
{
    *list = (struct list){
        .body = body, .query = query, .span = fbw_query_span(query, SIZE_MAX, default_limit)};
    const char *hosts = query->text[FBW_PARAMETER_HOST], *uuids = query->text[FBW_PARAMETER_UUID];
    if (hosts && expand_hosts(hosts, &list->hosts, &body->err) < 0)
        return -1;
    if (uuids)
        fbw_strings_split(&list->uuids, uuids, ", ");
    body->total = 0;
    fputc('[', body->out);
    return 0;
}

/* Counts a row that passed the filters, and tells whether to write it. */
static bool count_row(struct list *list)
{
    size_t place = (size_t)list->body->total++;
    return place >= list->span.first && place < list->span.end;
}

/* Takes the reference. */
static void write_row(struct list *list, json_t *row)
{
    char *text = fbw_json_dump(row);
    fprintf(list->body->out, "%s%s", list->written++ ? "," : "", text);
    free(text);
}

static unsigned end_list(struct list *list)
{
    fputs("]\n", list->body->out);
    json_decref(list->hosts);
    fbw_strings_clear(&list->uuids);
    return MHD_HTTP_OK;
}

static bool admits_host(const struct list *list, const struct fbw_node *node)
{
    return !list->hosts || json_object_get(list->hosts, node->host);
}

static bool names_uuid(const struct list *list, const char *uuid)
{
    for (size_t i = 0; uuid && i < list->uuids.count; i++)
        if (strcasecmp(list->uuids.items[i], uuid) == 0)
            return true;
    return false;
}

static bool admits_codes(const struct list *list, struct fbw_component of)
{
    for (size_t i = 0; i < of.node->finding_count; i++)
        if (fbw_finding_is_about(of.node->findings[i], &of) &&
            fbw_query_admits(list->query, FBW_PARAMETER_CODE, of.node->findings[i]->code))
            return true;
    return !list->query->text[FBW_PARAMETER_CODE];
}

static bool admits_text(const struct list *list, enum fbw_parameter parameter, const char *text)
{
    return !list->query->text[parameter] || fbw_same_text(list->query->text[parameter], text);
}

static bool admits_gpu(const struct list *list, const struct fbw_node_report *node,
                       const struct fbw_gpu_report *judged)
{
    const struct fbw_gpu *gpu = judged->gpu;
    const char *model = list->query->text[FBW_PARAMETER_MODEL];
    return admits_codes(list, fbw_component_of_gpu(node, judged)) &&
           admits_host(list, node->member->node) &&
           (!list->uuids.count || names_uuid(list, gpu->uuid)) &&
           (!model || (gpu->model && strcasestr(gpu->model, model))) &&
           fbw_query_admits(list->query, FBW_PARAMETER_VERDICT, judged->verdict);
}

unsigned fbw_http_list_gpus(const struct fbw_http_request *request, struct fbw_body *body)
{
    const struct fbw_report *report = &request->view->report;
    struct list list;
    if (begin_list(&list, &request->query, SIZE_MAX, body) < 0)
        return MHD_HTTP_BAD_REQUEST;
    for (size_t n = 0; n < report->node_count; n++) {
        const struct fbw_node_report *node = &report->nodes[n];
        for (size_t g = 0; g < node->member->node->gpu_count; g++)
            if (admits_gpu(&list, node, &node->gpus[g]) && count_row(&list))
                write_row(&list, fbw_gpu_row_to_json(report, node, &node->gpus[g]));
    }
    return end_list(&list);
}

static bool admits_port(const struct list *list, const struct fbw_node_report *node,
                        const struct fbw_port_report *judged)
{
    return admits_host(list, node->member->node) &&
           admits_codes(list, fbw_component_of_port(node, judged)) &&
           admits_text(list, FBW_PARAMETER_PORT, judged->port->name) &&
           admits_text(list, FBW_PARAMETER_SWITCH, judged->port->leaf) &&
           (judged->in_use || !list->query->text[FBW_PARAMETER_VERDICT]) &&
           fbw_query_admits(list->query, FBW_PARAMETER_VERDICT, judged->verdict);
}

unsigned fbw_http_list_ports(const struct fbw_http_request *request, struct fbw_body *body)
{
    const struct fbw_report *report = &request->view->report;
    struct list list;
    if (begin_list(&list, &request->query, SIZE_MAX, body) < 0)
        return MHD_HTTP_BAD_REQUEST;
    FBW_EACH (node, report->nodes, report->node_count)
        FBW_EACH (port, node->ports, node->member->node->port_count)
            if (admits_port(&list, node, port) && count_row(&list))
                write_row(&list, fbw_port_row_to_json(node, port));
    return end_list(&list);
}

static bool admits_card(const struct list *list, const struct fbw_card_entry *card)
{
    const char *serial = list->query->text[FBW_PARAMETER_SERIAL];
    return admits_host(list, card->node->member->node) &&
           (!list->uuids.count || names_uuid(list, card->uuid)) &&
           (!serial || (card->serial && strcasestr(card->serial, serial))) &&
           fbw_query_admits(list->query, FBW_PARAMETER_PRESENT, card->gpu != NULL);
}

unsigned fbw_http_list_cards(const struct fbw_http_request *request, struct fbw_body *body)
{
    struct list list;
    if (begin_list(&list, &request->query, SIZE_MAX, body) < 0)
        return MHD_HTTP_BAD_REQUEST;
    struct fbw_cards cards = fbw_cards_of(request->view);
    FBW_EACH (card, cards.items, cards.count)
        if (admits_card(&list, card) && count_row(&list))
            write_row(&list, fbw_card_to_json(card));
    fbw_cards_clear(&cards);
    return end_list(&list);
}

static bool admits_finding(const struct list *list, const struct fbw_finding *finding)
{
    bool has_uuid = !list->uuids.count;
    FBW_EACH (subject, finding->subjects, finding->subject_count)
        has_uuid |= subject->kind == FBW_SUBJECT_GPU && names_uuid(list, subject->id);
    const char *port = list->query->text[FBW_PARAMETER_PORT];
    return has_uuid && admits_host(list, finding->node) &&
           (!port || fbw_finding_names_port(finding, port)) &&
           fbw_query_admits(list->query, FBW_PARAMETER_CODE, finding->code) &&
           fbw_query_admits(list->query, FBW_PARAMETER_SEVERITY, finding->severity) &&
           fbw_query_admits(list->query, FBW_PARAMETER_KIND, finding->kind) &&
           fbw_query_admits(list->query, FBW_PARAMETER_WAIVED, finding->waiver != NULL);
}

unsigned fbw_http_list_findings(const struct fbw_http_request *request, struct fbw_body *body)
{
    const struct fbw_report *report = &request->view->report;
    struct list list;
    if (begin_list(&list, &request->query, SIZE_MAX, body) < 0)
        return MHD_HTTP_BAD_REQUEST;
    const struct fbw_finding **ordered =
        fbw_findings_by_loss(report->findings, report->finding_count);
    for (size_t i = 0; i < report->finding_count; i++)
        if (admits_finding(&list, ordered[i]) && count_row(&list))
            write_row(&list, fbw_finding_to_json(ordered[i]));
    free(ordered);
    return end_list(&list);
}

static json_t *run_row(const char *store, const char *id)
{
    struct fbw_run run;
    struct fbw_error err;
    if (fbw_store_read_run(store, id, time(NULL), &run, &err) < 0)
        return json_pack("{so ss so}", "id", fbw_json_text(id), "state", "damaged", "reason",
                         fbw_json_text(err.text));
    json_t *row = fbw_run_summary_to_json(&run);
    fbw_run_clear(&run);
    return row;
}

unsigned fbw_http_list_runs(const struct fbw_http_request *request, struct fbw_body *body)
{
    struct fbw_strings ids = {0};
    struct list list;
    unsigned status = MHD_HTTP_INTERNAL_SERVER_ERROR;
    if (fbw_store_list_runs(request->store, &ids, &body->err) == 0 &&
        begin_list(&list, &request->query, RUNS_BY_DEFAULT, body) == 0) {
        json_t *rows = json_array();
        for (size_t i = ids.count; i-- > 0;)
            if (count_row(&list))
                json_array_append_new(rows, run_row(request->store, ids.items[i]));
        if (fbw_query_admits(&request->query, FBW_PARAMETER_VERDICTS, true))
            fbw_run_verdicts_put(request->run_verdicts, request->store, request->policy, rows);
        for (size_t i = 0; i < json_array_size(rows); i++)
            write_row(&list, json_incref(json_array_get(rows, i)));
        json_decref(rows);
        status = end_list(&list);
    }
    fbw_strings_clear(&ids);
    return status;
}
