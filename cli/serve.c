/* fleetbw serve */
#include <math.h>
#include <signal.h>

#include "cli/commands.h"
#include "cli/listen.h"
#include "cli/options.h"
#include "common/clock.h"
#include "coordinator/store/store.h"

static const struct fbw_option option_for = {
    .name = "for",
    .value = "AGE",
    .help = "Stop after this long, such as 30m or 12h",
};

static void wait_for_signal(const sigset_t *signals, double deadline_s)
{
    for (int left_ms; (left_ms = fbw_ms_until(deadline_s)) > 0;) {
        struct timespec left = {left_ms / 1000, left_ms % 1000 * 1000000L};
        if (sigtimedwait(signals, NULL, &left) > 0)
            return;
    }
}

static int serve(const struct fbw_args *args, const struct fbw_policy *policy, double duration_s,
                 struct fbw_error *err)
{
    const char *store = fbw_arg(args, &fbw_option_store);
    struct fbw_strings runs = {0};
    int listed = fbw_store_list_runs(store, &runs, err);
    bool empty = runs.count == 0; /* No error: a service may start before the first run. */
    fbw_strings_clear(&runs);
    if (listed < 0)
        return FBW_EXIT_INPUT;

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGHUP, SIG_IGN); /* By custom it asks for a reload, which needs no asking. */

    struct fbw_server *server;
    int status = fbw_listen(args, policy, FBW_LISTEN_STANDING, &server, err);
    if (status != 0)
        return status;
    if (empty)
        fprintf(stderr, "There is no run in %s yet; the first will show when it starts\n", store);
    wait_for_signal(&signals, fbw_now_s() + duration_s);
    fbw_server_stop(server);
    return 0;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    double duration_s = INFINITY;
    if (fbw_arg_age(args, &option_for, &duration_s, err) < 0)
        return FBW_EXIT_USAGE;
    struct fbw_policy *policy;
    if (fbw_check_store_path(args, false, err) < 0 ||
        fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) < 0)
        return FBW_EXIT_INPUT;
    int status = serve(args, policy, duration_s, err);
    fbw_policy_destroy(policy);
    return status;
}

const struct fbw_command fbw_command_serve = {
    .name = "serve",
    .operands = "[STORE]",
    .operand_option = &fbw_option_store,
    .summary = "Serve a store as a page, an API and Prometheus metrics",
    .description =
        "Serves the store, read-only, and notices new runs and a changed policy. It ends on SIGINT "
        "or SIGTERM.\n"
        "It listens on " FBW_DEFAULT_ADDRESS " unless told otherwise. On any address but loopback, "
        "a request must carry a token, as ?token=TOKEN or as a bearer header.",
    .options = (const struct fbw_option *const[]){&fbw_option_store, &fbw_option_policy,
                                                  &fbw_option_listen, &fbw_option_token_file,
                                                  &fbw_option_no_auth, &option_for, NULL},
    .run = run,
};
