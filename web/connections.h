/* The server's open connections. Those that keep it waiting for a request are closed when their
 * time is up or their place is needed, so they cannot lock anyone out. Safe among threads. */
#ifndef FBW_CONNECTIONS_H
#define FBW_CONNECTIONS_H

#include <stdbool.h>
#include <sys/socket.h>

#include "common/error.h"

enum {
    FBW_CONNECTIONS_MAX = 512,         /* Half of the usual limit on open files. */
    FBW_CONNECTIONS_PER_ADDRESS = 320, /* All of a proxy's users share one. */
    FBW_REQUEST_S = 10,                /* For a whole request, however steadily it arrives. */
};

struct fbw_connections;
struct fbw_connection;

/* Destroying accepts NULL. Every connection must have been removed by then. */
int fbw_connections_create(struct fbw_connections **table, struct fbw_error *err);
void fbw_connections_destroy(struct fbw_connections *table);

/* The new connection waits for its first request. Past a limit, the one that has waited longest is
 * shut down, which is the new one if all the others are being answered. The socket must stay open
 * until its connection is removed. */
struct fbw_connection *fbw_connections_add(struct fbw_connections *table, int fd,
                                           const struct sockaddr *client);
void fbw_connections_remove(struct fbw_connections *table, struct fbw_connection *connection);

/* False once a request is complete, and true again once it is answered. */
void fbw_connections_set_waiting(struct fbw_connections *table, struct fbw_connection *connection,
                                 bool waiting);

/* Returns once no request has been answered for `quiet_s`, or else at the deadline. */
void fbw_connections_await_quiet(struct fbw_connections *table, double quiet_s, double deadline_s);

#endif
