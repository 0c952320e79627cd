/* Takes a request through its checks to a snapshot. Each connection has a thread, so that one that
 * stalls, or waits for a run to be read, holds up no other. */
#include "web/server.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/store/store.h"
#include "web/connections.h"
#include "web/page.h"
#include "web/token.h"

enum {
    CONNECTIONS_CLOSING = 256, /* Shut down, but their threads have not yet ended. */
    REQUEST_BYTES_MAX = 32 << 10,
    IDLE_S = 10,
    FIRST_READ_S = 60,
    LINGER_QUIET_S = 2,
    LINGER_MAX_S = 10,
    STACK_BYTES = 1 << 20,
    MAPPED_FROM_BYTES = 256 << 10,
};

struct fbw_server {
    const char *store;
    char *token, *url;
    struct fbw_live_run *live_run;
    struct fbw_connections *connections;
    struct fbw_run_verdicts *run_verdicts;
    struct fbw_address address;
    bool any_name;
    struct fbw_http_reply *token_prompt;
    struct fbw_watch *watch;
    struct MHD_Daemon *daemon;
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool is_page(const struct fbw_route *route)
{
    return route && fbw_same_text(route->media_type, FBW_MEDIA_HTML);
}

static bool has_token(const struct fbw_server *server, struct MHD_Connection *connection)
{
    static const char scheme[] = "Bearer ";
    const char *credentials = header(connection, "Authorization");
    const char *bearer = credentials && strncasecmp(credentials, scheme, strlen(scheme)) == 0
                             ? credentials + strlen(scheme)
                             : NULL;
    return fbw_token_matches(server->token, bearer) ||
           fbw_token_matches(server->token, MHD_lookup_connection_value(
                                                connection, MHD_GET_ARGUMENT_KIND, "token"));
}

/* The reply that turns a stranger away, or NULL. */
static struct fbw_http_reply *turn_away(const struct fbw_server *server,
                                        const struct fbw_route *route,
                                        struct MHD_Connection *connection)
{
    if (route && route->source == FBW_FROM_SERVER)
        return NULL;
    if (server->token && !has_token(server, connection))
        return is_page(route)
                   ? fbw_http_reply_hold(server->token_prompt)
                   : fbw_http_reply_error(MHD_HTTP_UNAUTHORIZED,
                                          "give the token as ?token= or as a bearer header");
    const char *host = header(connection, "Host");
    if (!server->token && !server->any_name && host &&
        !fbw_address_answers_to(&server->address, host))
        return fbw_http_reply_error(
            MHD_HTTP_FORBIDDEN, "without a token, call this server by its address or as localhost; "
                                "behind a proxy, start it with --token-file or --no-auth");
    return NULL;
}

struct parsing {
    struct fbw_http_request *request;
    int status;
    struct fbw_error err;
};

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value)
{
    (void)kind;
    struct parsing *parsing = context;
    const struct fbw_route *route = parsing->request->route;
    /* Mail and chat programs add parameters of their own to a link. */
    bool ignored = is_page(route) && strcmp(name, fbw_parameters[FBW_PARAMETER_RUN].name) != 0;
    if (!ignored && strcmp(name, "token") != 0)
        parsing->status =
            fbw_query_add(&parsing->request->query, route->parameters, name, value, &parsing->err);
    return parsing->status == 0 ? MHD_YES : MHD_NO;
}

/* A run's ID is the only text of a request that becomes part of a path. */
static bool run_exists(const char *store, const char *id)
{
    char *folder = fbw_host_is_safe(id) ? fbw_store_run_path(store, id, "") : NULL;
    bool exists = folder && fbw_is_folder(folder);
    free(folder);
    return exists;
}

static struct fbw_http_reply *consult_store(struct fbw_server *server,
                                            const struct fbw_http_request *request)
{
    const char *run = request->query.text[FBW_PARAMETER_RUN];
    if (run && !run_exists(server->store, run))
        return fbw_http_reply_error(MHD_HTTP_NOT_FOUND, "there is no such run; see /api/v1/runs");
    struct fbw_snapshot *snapshot =
        request->route->source == FBW_FROM_VIEW
            ? fbw_watch_view(server->watch, run, fbw_now_s() + FIRST_READ_S)
            : fbw_watch_files(server->watch);
    if (!snapshot)
        return fbw_http_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE,
                                    "the store is still being read; try again");
    struct fbw_http_reply *reply = fbw_snapshot_answer(snapshot, *request);
    fbw_snapshot_release(snapshot);
    return reply;
}

static struct fbw_http_reply *answer(struct fbw_server *server, struct MHD_Connection *connection,
                                     const char *path)
{
    const struct fbw_route *route = fbw_route_find(path);
    struct fbw_http_reply *reply = turn_away(server, route, connection);
    if (reply)
        return reply;
    if (!route)
        return fbw_http_reply_error(MHD_HTTP_NOT_FOUND,
                                    "there is no such route; see /api/v1/openapi.json");

    struct fbw_http_request request = {.route = route,
                                       .path = path,
                                       .store = server->store,
                                       .live_run = server->live_run,
                                       .run_verdicts = server->run_verdicts};
    if (route->source == FBW_FROM_SERVER)
        return fbw_route_answer(&request);
    struct parsing parsing = {.request = &request};
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter, &parsing);
    request.status = fbw_watch_status(server->watch);
    if (parsing.status < 0)
        reply = fbw_http_reply_error(MHD_HTTP_BAD_REQUEST, parsing.err.text);
    else if (route->source == FBW_FROM_STATUS)
        reply = fbw_route_answer(&request);
    else
        reply = consult_store(server, &request);
    fbw_query_clear(&request.query);
    return reply;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **entry,
                          enum MHD_ConnectionNotificationCode event)
{
    struct fbw_server *server = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        fbw_connections_remove(server->connections, *entry);
        return;
    }
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *entry = fbw_connections_add(
        server->connections, fd,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
}

static void set_waiting(struct fbw_server *server, struct MHD_Connection *connection, bool waiting)
{
    fbw_connections_set_waiting(
        server->connections,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        waiting);
}

static void on_answered(void *server, struct MHD_Connection *connection, void **seen,
                        enum MHD_RequestTerminationCode cause)
{
    (void)seen, (void)cause;
    set_waiting(server, connection, true);
}

/* Called when the headers are in, for each piece of a body, and when the request is complete. To
 * reply at the first call closes the connection, so only a refusal does. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **seen)
{
    (void)version, (void)upload;
    bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    if (*upload_size > 0)
        return MHD_NO;
    if (reads && !*seen) {
        *seen = server;
        return MHD_YES;
    }
    set_waiting(server, connection, false);
    struct fbw_http_reply *reply = reads
                                       ? answer(server, connection, path)
                                       : fbw_http_reply_error(MHD_HTTP_METHOD_NOT_ALLOWED,
                                                              "this server is read-only; use GET");
    enum MHD_Result result = fbw_http_reply_send(reply, connection);
    fbw_http_reply_release(reply);
    return result;
}

static struct fbw_http_reply *make_token_prompt(void)
{
    struct fbw_content page = {MHD_HTTP_UNAUTHORIZED, FBW_MEDIA_HTML, .total = -1};
    FILE *out = fbw_gzip_begin(&page.body);
    fbw_write_served_page(out, NULL);
    fclose(out);
    return fbw_http_reply_create(&page);
}

/* Without MHD_USE_ERROR_LOG the library logs nothing, so no URL with a token can reach a log. */
static int start_threads(struct fbw_server *server, const struct fbw_watch_setup *shown,
                         struct fbw_error *err)
{
    int fd;
    if (fbw_address_listen(&server->address, &fd, err) < 0)
        return -1;
    if (fbw_connections_create(&server->connections, err) < 0 ||
        fbw_watch_start(shown, &server->watch, err) < 0) {
        close(fd);
        return -1;
    }
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd, NULL}, /* The daemon's from here on. */
        {MHD_OPTION_CONNECTION_LIMIT, FBW_CONNECTIONS_MAX + CONNECTIONS_CLOSING, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, REQUEST_BYTES_MAX, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S, NULL},
        {MHD_OPTION_THREAD_STACK_SIZE, STACK_BYTES, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC,
                         0, NULL, NULL, on_request, server, MHD_OPTION_NOTIFY_CONNECTION,
                         on_connection, server, MHD_OPTION_NOTIFY_COMPLETED, on_answered, server,
                         MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return server->daemon ? 0 : fbw_fail(err, "cannot start the server's threads; see `ulimit -a`");
}

int fbw_server_start(const struct fbw_server_setup *setup, struct fbw_server **server,
                     struct fbw_error *err)
{
    struct fbw_server *made = fbw_alloc(1, sizeof *made);
    *made = (struct fbw_server){.store = setup->shown.store,
                                .token = fbw_strdup(setup->token),
                                .live_run = setup->lasts_for_a_run ? fbw_live_run_create() : NULL,
                                .run_verdicts = fbw_run_verdicts_create(),
                                .address = setup->address,
                                .any_name = setup->any_name,
                                .token_prompt = make_token_prompt()};
    /* Left to adapt, glibc would keep the largest body ever built in every thread's arena. */
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM_BYTES);

    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int status = start_threads(made, &setup->shown, err);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);

    made->url = fbw_format("http://%s:%d/", made->address.host, made->address.port);
    if (status < 0)
        fbw_server_stop(made);
    *server = status < 0 ? NULL : made;
    return status;
}

const char *fbw_server_url(const struct fbw_server *server)
{
    return server->url;
}

const struct fbw_address *fbw_server_address(const struct fbw_server *server)
{
    return &server->address;
}

void fbw_server_begin_run(struct fbw_server *server, const char *id)
{
    fbw_live_run_begin(server->live_run, id);
}

void fbw_server_end_run(struct fbw_server *server, json_t *outcome)
{
    bool is_watched = fbw_live_run_is_watched(server->live_run);
    if (is_watched)
        fbw_watch_refresh(server->watch, fbw_now_s() + LINGER_MAX_S);
    fbw_live_run_end(server->live_run, outcome);
    if (is_watched)
        fbw_connections_await_quiet(server->connections, LINGER_QUIET_S,
                                    fbw_now_s() + LINGER_MAX_S);
}

void fbw_server_stop(struct fbw_server *server)
{
    if (!server)
        return;
    if (server->watch)
        fbw_watch_halt(server->watch);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    if (server->watch)
        fbw_watch_destroy(server->watch);
    fbw_http_reply_release(server->token_prompt);
    free(server->url);
    free(server->token);
    fbw_run_verdicts_destroy(server->run_verdicts);
    fbw_connections_destroy(server->connections);
    fbw_live_run_destroy(server->live_run);
    free(server);
}
