/* How a command starts the server: where it listens, and who may read it. */
#ifndef FBW_LISTEN_H
#define FBW_LISTEN_H

#include "cli/command.h"
#include "web/server.h"

#define FBW_DEFAULT_ADDRESS "127.0.0.1:8080"

extern const struct fbw_option fbw_option_listen, fbw_option_token_file, fbw_option_no_auth;

enum fbw_listen_purpose {
    FBW_LISTEN_STANDING, /* It follows changes to the policy's file. */
    FBW_LISTEN_FOR_RUN,  /* It keeps the policy by which the run is judged. */
};

/* Serves --store as these options ask, and says on standard error where, and where the token is.
 * Returns 0, or the exit status of a failure. The policy must outlive the server, which the caller
 * ends with fbw_server_stop. */
int fbw_listen(const struct fbw_args *args, const struct fbw_policy *policy,
               enum fbw_listen_purpose purpose, struct fbw_server **server, struct fbw_error *err);

#endif
