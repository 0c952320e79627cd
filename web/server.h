/* The read-only HTTP server. It runs on threads of its own and notices new runs by itself. */
#ifndef FBW_SERVER_H
#define FBW_SERVER_H

#include "coordinator/judge/policy.h"

struct fbw_server;

struct fbw_server_setup {
    const char *store;
    const struct fbw_policy *policy; /* Must outlive the server. */
    const char *listen;              /* ADDR:PORT; port 0 takes a free one. */
    const char *token;               /* NULL serves anyone. */
};

int fbw_server_start(const struct fbw_server_setup *setup, struct fbw_server **server,
                     struct fbw_error *err);

/* http://HOST:PORT/, without the token. */
const char *fbw_server_url(const struct fbw_server *server);
void fbw_server_stop(struct fbw_server *server);

#endif
