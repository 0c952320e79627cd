/* The read-only HTTP server. It notices new runs by itself, on threads of its own that take no
 * signal, and all its descriptors close on exec. */
#ifndef FBW_SERVER_H
#define FBW_SERVER_H

#include "web/address.h"
#include "web/watch.h"

struct fbw_server;

struct fbw_server_setup {
    struct fbw_watch_setup shown; /* What it points to must outlive the server. */
    bool lasts_for_a_run;
    struct fbw_address address;
    const char *token; /* NULL serves anyone who calls us by a name of ours, */
    bool any_name;     /* or by any name. See fbw_address_answers_to. */
};

/* Returns before the store has been read; early requests wait for that. */
int fbw_server_start(const struct fbw_server_setup *setup, struct fbw_server **server,
                     struct fbw_error *err);

/* http://HOST:PORT/, without the token. */
const char *fbw_server_url(const struct fbw_server *server);

/* Where it listens, with the port that it got. */
const struct fbw_address *fbw_server_address(const struct fbw_server *server);

/* For a server that lasts for a run. Ending takes the reference to the outcome, as /api/v1/status
 * gives it, and returns when the open pages, if there are any, have fetched their last report. */
void fbw_server_begin_run(struct fbw_server *server, const char *id);
void fbw_server_end_run(struct fbw_server *server, json_t *outcome);

/* Accepts NULL. */
void fbw_server_stop(struct fbw_server *server);

#endif
