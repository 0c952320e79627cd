/* A request, here a path and then one decoded NAME=VALUE a line, is answered or refused. */
#include "tests/fuzz/fuzz.h"
#include "web/routes.h"

static void answer(struct fbw_http_request *request)
{
    struct fbw_view view = {0};
    struct fbw_node *node = fbw_node_create("n1");
    fbw_node_add_gpu(node, 0)->uuid = fbw_strdup("GPU-0");
    fbw_node_add_gpu(node, 1)->status = FBW_STATUS_FAILED;
    fbw_fleet_add(&view.fleet, node);
    fbw_judge(&view.fleet, NULL, &view.report);
    request->view = &view;
    request->run_verdicts = fbw_run_verdicts_create();
    fbw_http_reply_release(fbw_route_answer(request));
    fbw_run_verdicts_destroy(request->run_verdicts);
    request->view = NULL;
    fbw_report_clear(&view.report);
    fbw_fleet_clear(&view.fleet);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    char *rest = text;
    struct fbw_error err;
    struct fbw_http_request request = {.path = strsep(&rest, "\n"), .store = "/nonexistent"};
    request.route = fbw_route_find(request.path);
    int status = request.route ? 0 : -1;
    while (status == 0 && rest && *rest) {
        char *value = strsep(&rest, "\n");
        const char *name = strsep(&value, "=");
        status = fbw_query_add(&request.query, request.route->parameters, name, value, &err);
    }
    if (status == 0) {
        free(fbw_query_key(&request.query, request.path));
        answer(&request);
    }
    fbw_query_clear(&request.query);
    free(text);
    return 0;
}
