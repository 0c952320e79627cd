#include "web/routes.h"

#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "coordinator/output/json.h"
#include "coordinator/output/network_json.h"
#include "coordinator/output/ticket_text.h"
#include "coordinator/query/diff.h"
#include "coordinator/query/history.h"
#include "coordinator/query/ticket.h"
#include "web/lists.h"
#include "web/metrics.h"
#include "web/openapi.h"
#include "web/page.h"

/* What follows the {operand} of a route's path, or NULL if it has none. */
static const char *after_operand(const struct fbw_route *route)
{
    const char *brace = strchr(route->path, '}');
    return brace ? brace + 1 : NULL;
}

static char *operand_of(const struct fbw_http_request *request)
{
    const char *start = request->path + strcspn(request->route->path, "{");
    return fbw_format("%.*s", (int)(strlen(start) - strlen(after_operand(request->route))), start);
}

/* Takes the reference. */
static unsigned write_json(struct fbw_body *body, json_t *value)
{
    char *text = fbw_json_dump(value);
    fprintf(body->out, "%s\n", text);
    free(text);
    return MHD_HTTP_OK;
}

/* Takes the reference, which is NULL if there is no such thing, and the name. */
static unsigned write_found(struct fbw_body *body, json_t *value, const char *what, char *name)
{
    if (!value)
        fbw_error_set(&body->err, "there is no record of the %s '%.200s'", what, name);
    free(name);
    return value ? write_json(body, value) : MHD_HTTP_NOT_FOUND;
}

static unsigned page(const struct fbw_http_request *request, struct fbw_body *body)
{
    fbw_write_served_page(body->out, &request->view->report);
    return MHD_HTTP_OK;
}

static unsigned report(const struct fbw_http_request *request, struct fbw_body *body)
{
    fbw_write_report_json(body->out, &request->view->report, json_object());
    return MHD_HTTP_OK;
}

static unsigned network(const struct fbw_http_request *request, struct fbw_body *body)
{
    return write_json(body, fbw_network_to_json(&request->view->report));
}

static unsigned node(const struct fbw_http_request *request, struct fbw_body *body)
{
    const struct fbw_report *judged = &request->view->report;
    char *host = operand_of(request);
    const struct fbw_node_report *found = fbw_report_node(judged, host);
    return write_found(body, found ? fbw_node_detail_to_json(judged, found) : NULL, "host", host);
}

static unsigned history(const struct fbw_http_request *request, struct fbw_body *body)
{
    char *uuid = operand_of(request);
    return write_found(body, fbw_card_history(request->view, uuid), "GPU", uuid);
}

static unsigned node_history(const struct fbw_http_request *request, struct fbw_body *body)
{
    const char *port = request->query.text[FBW_PARAMETER_PORT];
    char *host = operand_of(request);
    json_t *found = fbw_node_history(request->view, host, port);
    char *name = port ? fbw_format("%s/%s", host, port) : fbw_strdup(host);
    free(host);
    return write_found(body, found, port ? "port" : "host", name);
}

static unsigned ticket(const struct fbw_http_request *request, struct fbw_body *body)
{
    struct fbw_cards all = fbw_cards_of(request->view), chosen = {0};
    char *name = operand_of(request);
    json_t *made = fbw_cards_choose(&all, name, &chosen, &body->err) == 0
                       ? fbw_ticket(request->view, request->policy, chosen.items)
                       : NULL;
    unsigned status = made ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND;
    if (made)
        fbw_write_ticket(body->out, made);
    json_decref(made);
    free(name);
    fbw_cards_clear(&chosen);
    fbw_cards_clear(&all);
    return status;
}

static int read_diff_request(const struct fbw_query *query, struct fbw_diff_request *asked,
                             struct fbw_error *err)
{
    const char *around = query->text[FBW_PARAMETER_AROUND],
               *hosts = query->text[FBW_PARAMETER_HOST];
    asked->before = query->text[FBW_PARAMETER_BEFORE];
    asked->after = query->text[FBW_PARAMETER_AFTER];
    if (around && (asked->before || asked->after))
        return fbw_fail(err, "give around alone, without before and after");
    if (asked->after && !asked->before)
        return fbw_fail(err, "after needs before");
    if (around && fbw_diff_parse_time(around, asked->now, &asked->around, err) < 0)
        return fbw_fail_in(err, "around");
    if (hosts && fbw_hostlist_expand(hosts, &asked->hosts, err) < 0)
        return fbw_fail_in(err, "host");
    return 0;
}

static unsigned diff(const struct fbw_http_request *request, struct fbw_body *body)
{
    struct fbw_diff_request asked = {
        .store = request->store, .policy = request->policy, .now = time(NULL)};
    json_t *value;
    enum fbw_verdict verdict;
    unsigned status = MHD_HTTP_BAD_REQUEST;
    if (read_diff_request(&request->query, &asked, &body->err) == 0)
        status = fbw_diff(&asked, &value, &verdict, &body->err) == 0 ? write_json(body, value)
                                                                     : MHD_HTTP_NOT_FOUND;
    fbw_strings_clear(&asked.hosts);
    return status;
}

static unsigned tests(const struct fbw_http_request *request, struct fbw_body *body)
{
    (void)request;
    return write_json(body, fbw_tests_to_json());
}

static unsigned openapi(const struct fbw_http_request *request, struct fbw_body *body)
{
    (void)request;
    return write_json(body, fbw_openapi(fbw_routes));
}

static unsigned metrics(const struct fbw_http_request *request, struct fbw_body *body)
{
    fbw_write_metrics(body->out, &request->view->report);
    fbw_write_server_metrics(body->out, &request->status);
    return MHD_HTTP_OK;
}

static unsigned server_status(const struct fbw_http_request *request, struct fbw_body *body)
{
    const struct fbw_server_status *now = &request->status;
    bool wait = request->query.chosen[FBW_PARAMETER_WAIT][true];
    json_t *policy_error = now->policy_refused ? fbw_json_text(now->policy_error.text) : NULL;
    json_t *live_run = request->live_run ? fbw_live_run_state(request->live_run, wait) : NULL;
    return write_json(body, json_pack("{sb so? so?}", "store_readable", !now->store_unreadable,
                                      "policy_error", policy_error, "live_run", live_run));
}

static unsigned health(const struct fbw_http_request *request, struct fbw_body *body)
{
    (void)request;
    return write_json(body, json_pack("{ss}", "status", "ok"));
}

#define PAGES (FBW_TAKES(LIMIT) | FBW_TAKES(OFFSET))
#define FILTERS (FBW_TAKES(RUN) | FBW_TAKES(HOST) | FBW_TAKES(CODE))

const struct fbw_route fbw_routes[] = {
    {"/", "page", "The page.", FBW_FROM_VIEW, FBW_TAKES(RUN), FBW_MEDIA_HTML, .write = page,
     .prebuilt = true},
    {"/api/v1/report", "report", "The verdict, the findings and each GPU's headline figures.",
     FBW_FROM_VIEW, FBW_TAKES(RUN), FBW_MEDIA_JSON, .write = report, .prebuilt = true},
    {"/api/v1/gpus", "gpus", "A row for each GPU, in the order of hosts.", FBW_FROM_VIEW,
     FILTERS | FBW_TAKES(UUID) | FBW_TAKES(MODEL) | FBW_TAKES(VERDICT) | PAGES, FBW_MEDIA_JSON,
     .write = fbw_http_list_gpus},
    {"/api/v1/ports", "ports", "A row for each network port, in the order of hosts.", FBW_FROM_VIEW,
     FILTERS | FBW_TAKES(PORT) | FBW_TAKES(SWITCH) | FBW_TAKES(VERDICT) | PAGES, FBW_MEDIA_JSON,
     .write = fbw_http_list_ports},
    {"/api/v1/network", "network", "The findings that blame no node, the rails and the switches.",
     FBW_FROM_VIEW, FBW_TAKES(RUN), FBW_MEDIA_JSON, .write = network},
    {"/api/v1/findings", "findings", "The findings about nodes that stand, worst first.",
     FBW_FROM_VIEW,
     FILTERS | FBW_TAKES(UUID) | FBW_TAKES(PORT) | FBW_TAKES(SEVERITY) | FBW_TAKES(KIND) |
         FBW_TAKES(WAIVED) | PAGES,
     FBW_MEDIA_JSON, .write = fbw_http_list_findings},
    {"/api/v1/nodes/{host}/history", "node_history",
     "A node's own figures and findings in each run, or those of one port, oldest first.",
     FBW_FROM_VIEW, FBW_TAKES(PORT), FBW_MEDIA_JSON, .write = node_history},
    {"/api/v1/nodes/{host}", "node_detail",
     "A node's whole record, with its verdicts, findings, ceilings and cohorts.", FBW_FROM_VIEW,
     FBW_TAKES(RUN), FBW_MEDIA_JSON, .write = node},
    {"/api/v1/gpus/{uuid}/history", "history",
     "A card's headline figures and findings in each run, oldest first.", FBW_FROM_VIEW, 0,
     FBW_MEDIA_JSON, .write = history},
    {"/api/v1/gpus/{uuid}/ticket", "ticket",
     "The text of `fleetbw report --gpu`, which takes a serial or HOST:INDEX as well.",
     FBW_FROM_VIEW, FBW_TAKES(RUN), "text/plain; charset=utf-8", .write = ticket},
    {"/api/v1/cards", "cards", "Every card with its serial number, also those that have left.",
     FBW_FROM_VIEW,
     FBW_TAKES(HOST) | FBW_TAKES(UUID) | FBW_TAKES(SERIAL) | FBW_TAKES(PRESENT) | PAGES,
     FBW_MEDIA_JSON, .write = fbw_http_list_cards},
    {"/api/v1/diff", "diff", "What changed between two runs or times, as `fleetbw diff` gives it.",
     FBW_FROM_VIEW, FBW_TAKES(BEFORE) | FBW_TAKES(AFTER) | FBW_TAKES(AROUND) | FBW_TAKES(HOST),
     FBW_MEDIA_JSON, .write = diff},
    {"/api/v1/runs", "runs",
     "The runs with their progress and verdicts, newest first; 100 without a limit.",
     FBW_FROM_STORE, FBW_TAKES(VERDICTS) | PAGES, FBW_MEDIA_JSON, .write = fbw_http_list_runs},
    {"/api/v1/tests", "tests", "What each test measures.", FBW_FROM_STORE, 0, FBW_MEDIA_JSON,
     .write = tests},
    {"/api/v1/status", "status",
     "Whether the store and the policy can be read, and how a live run has ended.", FBW_FROM_STATUS,
     FBW_TAKES(WAIT), FBW_MEDIA_JSON, .write = server_status},
    {"/api/v1/openapi.json", "openapi", "These routes and their schemas, as OpenAPI 3.1.",
     FBW_FROM_STORE, 0, FBW_MEDIA_JSON, .write = openapi},
    {"/metrics", "metrics", "The fleet, for Prometheus.", FBW_FROM_VIEW, 0,
     "text/plain; version=0.0.4; charset=utf-8", .write = metrics, .prebuilt = true},
    {"/healthz", "health", "Whether the server is alive. It needs no token.", FBW_FROM_SERVER, 0,
     FBW_MEDIA_JSON, .write = health},
    {0},
};

static bool matches(const struct fbw_route *route, const char *path)
{
    const char *ending = after_operand(route);
    if (!ending)
        return strcmp(path, route->path) == 0;
    size_t start = strcspn(route->path, "{"), length = strlen(path);
    return length > start + strlen(ending) && strncmp(path, route->path, start) == 0 &&
           strcmp(path + length - strlen(ending), ending) == 0;
}

const struct fbw_route *fbw_route_find(const char *path)
{
    for (const struct fbw_route *route = fbw_routes; route->path; route++)
        if (matches(route, path))
            return route;
    return NULL;
}

struct fbw_http_reply *fbw_route_answer(const struct fbw_http_request *request)
{
    struct fbw_gzip text;
    struct fbw_body body = {.out = fbw_gzip_begin(&text), .total = -1};
    unsigned status = request->route->write(request, &body);
    fclose(body.out);
    if (status == MHD_HTTP_OK)
        return fbw_http_reply_create(
            &(struct fbw_content){status, request->route->media_type, text, body.total});
    free(text.bytes);
    return fbw_http_reply_error(status, body.err.text);
}
