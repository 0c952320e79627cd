#include "web/routes.h"

#include <stdlib.h>
#include <string.h>

#include "coordinator/output/json.h"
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

static char *operand_of(const struct fbw_request *request)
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

static unsigned page(const struct fbw_request *request, struct fbw_body *body)
{
    fbw_write_served_page(body->out, &request->view->report);
    return MHD_HTTP_OK;
}

static unsigned report(const struct fbw_request *request, struct fbw_body *body)
{
    return write_json(body, fbw_report_to_json(&request->view->report));
}

static unsigned node(const struct fbw_request *request, struct fbw_body *body)
{
    const struct fbw_report *judged = &request->view->report;
    char *host = operand_of(request);
    const struct fbw_node_report *found = fbw_report_node(judged, host);
    return write_found(body, found ? fbw_node_detail_to_json(judged, found) : NULL, "host", host);
}

static unsigned history(const struct fbw_request *request, struct fbw_body *body)
{
    char *uuid = operand_of(request);
    return write_found(body, fbw_card_history(request->store, request->view, uuid), "GPU", uuid);
}

static unsigned tests(const struct fbw_request *request, struct fbw_body *body)
{
    (void)request;
    return write_json(body, fbw_tests_to_json());
}

static unsigned openapi(const struct fbw_request *request, struct fbw_body *body)
{
    (void)request;
    return write_json(body, fbw_openapi(fbw_routes));
}

static unsigned metrics(const struct fbw_request *request, struct fbw_body *body)
{
    fbw_write_metrics(body->out, &request->view->report);
    fbw_write_server_metrics(body->out, request->behind);
    return MHD_HTTP_OK;
}

static unsigned health(const struct fbw_request *request, struct fbw_body *body)
{
    (void)request;
    return write_json(body, json_pack("{ss}", "status", "ok"));
}

#define PAGES (FBW_TAKES(LIMIT) | FBW_TAKES(OFFSET))
#define FILTERS (FBW_TAKES(RUN) | FBW_TAKES(HOST) | FBW_TAKES(UUID) | FBW_TAKES(CODE))

const struct fbw_route fbw_routes[] = {
    {"/", "page", "The page.", FBW_OF_VIEW, FBW_TAKES(RUN), FBW_MEDIA_HTML, .write = page,
     .prebuilt = true},
    {"/api/v1/report", "report", "The verdict, the findings and each GPU's headline figures.",
     FBW_OF_VIEW, FBW_TAKES(RUN), FBW_MEDIA_JSON, .write = report, .prebuilt = true},
    {"/api/v1/gpus", "gpus", "A row for each GPU, in the order of hosts.", FBW_OF_VIEW,
     FILTERS | FBW_TAKES(MODEL) | FBW_TAKES(VERDICT) | PAGES, FBW_MEDIA_JSON,
     .write = fbw_list_gpus},
    {"/api/v1/findings", "findings", "The findings that stand, worst first.", FBW_OF_VIEW,
     FILTERS | FBW_TAKES(SEVERITY) | FBW_TAKES(KIND) | FBW_TAKES(WAIVED) | PAGES, FBW_MEDIA_JSON,
     .write = fbw_list_findings},
    {"/api/v1/nodes/{host}", "node_detail",
     "A node's whole record, with its verdicts, findings, ceilings and cohorts.", FBW_OF_VIEW,
     FBW_TAKES(RUN), FBW_MEDIA_JSON, .write = node},
    {"/api/v1/gpus/{uuid}/history", "history",
     "A card's headline figures and findings in each run, oldest first.", FBW_OF_VIEW, 0,
     FBW_MEDIA_JSON, .write = history},
    {"/api/v1/runs", "runs", "The runs with their progress, newest first; 100 without a limit.",
     FBW_OF_STORE, PAGES, FBW_MEDIA_JSON, .write = fbw_list_runs},
    {"/api/v1/tests", "tests", "What each test measures.", FBW_OF_STORE, 0, FBW_MEDIA_JSON,
     .write = tests},
    {"/api/v1/openapi.json", "openapi", "These routes and their schemas, as OpenAPI 3.1.",
     FBW_OF_STORE, 0, FBW_MEDIA_JSON, .write = openapi},
    {"/metrics", "metrics", "The fleet, for Prometheus.", FBW_OF_VIEW, 0,
     "text/plain; version=0.0.4; charset=utf-8", .write = metrics, .prebuilt = true},
    {"/healthz", "health", "Whether the server is alive. It needs no token.", FBW_OF_SERVER, 0,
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

struct fbw_reply *fbw_route_answer(const struct fbw_request *request)
{
    struct fbw_string_stream stream;
    struct fbw_body body = {.out = fbw_string_begin(&stream), .total = -1};
    unsigned status = request->route->write(request, &body);
    char *text = fbw_string_end(&stream);
    if (status == MHD_HTTP_OK)
        return fbw_reply_create(&(struct fbw_content){status, request->route->media_type, text,
                                                      stream.size, body.total});
    free(text);
    return fbw_reply_error(status, body.err.text);
}
