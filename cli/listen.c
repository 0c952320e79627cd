#include "cli/listen.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/options.h"
#include "common/hostlist.h"
#include "web/token.h"

const struct fbw_option fbw_option_listen = {
    .name = "listen",
    .value = "ADDR:PORT",
    .help = "Serve the report here; port 0 takes a free one",
};

const struct fbw_option fbw_option_token_file = {
    .name = "token-file",
    .value = "FILE",
    .help = "Ask for the token in this file, created if absent; off loopback, STORE/token",
};

const struct fbw_option fbw_option_no_auth = {
    .name = "no-auth",
    .help = "Serve anyone who can reach the address, without a token",
};

/* For the caller; NULL if no token is wanted. */
static char *token_path(const struct fbw_args *args, const struct fbw_server_setup *setup)
{
    const char *named = fbw_arg(args, &fbw_option_token_file);
    if (named || setup->any_name || setup->address.loopback)
        return fbw_strdup(named);
    return fbw_format("%s/token", setup->shown.store);
}

/* A cluster's nodes are seldom reachable from a desk. */
static void explain_tunnel(const struct fbw_address *address)
{
    const char *submit_host = getenv("SLURM_SUBMIT_HOST");
    const char *login = submit_host && fbw_host_is_safe(submit_host) ? submit_host : "LOGIN-NODE";
    char node[NI_MAXHOST] = "";
    if (address->loopback || *address->host == '[')
        gethostname(node, sizeof node - 1);
    fprintf(stderr,
            "From outside the cluster: ssh -J %s -L %d:%s:%d %s\n"
            "and then open http://localhost:%d/\n",
            login, address->port, address->host, address->port, *node ? node : address->host,
            address->port);
}

static void announce(const struct fbw_server *server, const char *path)
{
    fprintf(stderr, "Serving at %s\n", fbw_server_url(server));
    struct stat status;
    if (path)
        fprintf(stderr,
                "The token is in %s; add ?token=... to the URL, or send it as a bearer header\n",
                path);
    if (path && stat(path, &status) == 0 && (status.st_mode & S_IROTH))
        fputs("Other users may be able to read that file; give it mode 0600\n", stderr);
    if (path || !fbw_server_address(server)->loopback)
        explain_tunnel(fbw_server_address(server));
}

static int start(struct fbw_server_setup setup, const char *path, struct fbw_server **server,
                 struct fbw_error *err)
{
    char *token = NULL;
    if (path && fbw_token_create(path, err) < 0)
        return FBW_EXIT_OUTPUT;
    if (path && fbw_token_read(path, &token, err) < 0)
        return FBW_EXIT_INPUT;
    setup.token = token;
    int status = fbw_server_start(&setup, server, err) < 0 ? FBW_EXIT_UNAVAILABLE : 0;
    free(token);
    return status;
}

static void announce_policy(const char *path, const char *refusal)
{
    if (refusal)
        fprintf(stderr, "Keeping the last good policy: %s\n", refusal);
    else
        fprintf(stderr, "Judging by the changed policy in %s\n", path);
}

int fbw_listen(const struct fbw_args *args, const struct fbw_policy *policy,
               enum fbw_listen_purpose purpose, struct fbw_server **server, struct fbw_error *err)
{
    bool for_run = purpose == FBW_LISTEN_FOR_RUN;
    struct fbw_server_setup setup = {
        .shown = {.store = fbw_arg(args, &fbw_option_store),
                  .policy = policy,
                  .policy_path = for_run ? NULL : fbw_arg(args, &fbw_option_policy),
                  .on_policy = announce_policy},
        .lasts_for_a_run = for_run,
        .any_name = fbw_arg_given(args, &fbw_option_no_auth)};
    const char *address = fbw_arg(args, &fbw_option_listen);
    *server = NULL;
    if (setup.any_name && fbw_arg_given(args, &fbw_option_token_file))
        return fbw_exit_with(FBW_EXIT_USAGE, err, "give --token-file or --no-auth, not both");
    if (fbw_address_resolve(address ? address : FBW_DEFAULT_ADDRESS, &setup.address, err) < 0) {
        fbw_error_prefix(err, "--listen");
        return FBW_EXIT_USAGE;
    }
    char *path = token_path(args, &setup);
    int status = start(setup, path, server, err);
    if (status == 0)
        announce(*server, path);
    free(path);
    return status;
}
