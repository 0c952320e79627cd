/* The table of routes. Dispatch and the OpenAPI description read the same rows. */
#ifndef FBW_ROUTES_H
#define FBW_ROUTES_H

#include "coordinator/view/view.h"
#include "web/live_run.h"
#include "web/query.h"
#include "web/reply.h"
#include "web/run_verdicts.h"
#include "web/status.h"

/* What a route's body follows from, and so when it is built again. */
enum fbw_route_source {
    FBW_FROM_SERVER, /* Nothing: it is open to all and never waits. */
    FBW_FROM_STATUS, /* The server's state at this moment: it is never kept. */
    FBW_FROM_STORE,  /* The store's files. */
    FBW_FROM_VIEW,   /* The judged fleet, or the run that the query names. */
};

struct fbw_http_request {
    const struct fbw_route *route;
    const char *path;
    struct fbw_query query;
    const char *store;
    const struct fbw_policy *policy;
    struct fbw_run_verdicts *run_verdicts;
    const struct fbw_view *view; /* For a route of a view. */
    struct fbw_server_status status;
    struct fbw_live_run *live_run; /* NULL unless the server lasts for one. */
};

/* What a route leaves. */
struct fbw_body {
    FILE *out;
    long total;           /* Of a list: its length before `limit` and `offset`. */
    struct fbw_error err; /* With any status but 200, in place of what was written. */
};

struct fbw_route {
    const char *path; /* It may hold one {operand}. */
    const char *name; /* For JSON, also that of its schema in web/schemas. */
    const char *summary;
    enum fbw_route_source source;
    unsigned parameters; /* A set of FBW_TAKES. */
    const char *media_type;
    unsigned (*write)(const struct fbw_http_request *request,
                      struct fbw_body *body); /* The status. */
    bool prebuilt;                            /* For the fleet, before anyone asks. */
};

/* Ended by a row without a path. */
extern const struct fbw_route fbw_routes[];

/* The route of a decoded path, or NULL. */
const struct fbw_route *fbw_route_find(const char *path);

/* A reference to the route's reply, or to the error that it met. */
struct fbw_http_reply *fbw_route_answer(const struct fbw_http_request *request);

#endif
