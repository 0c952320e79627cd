/* fleetbw resolve */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "coordinator/query/cards.h"
#include "coordinator/query/resolve.h"

static const struct fbw_option option_hosts = {
    .name = "hosts",
    .value = "LIST",
    .help = "End the finding on these hosts, and on their GPUs and ports",
};

static const struct fbw_option option_gpu = {
    .name = "gpu",
    .value = "LIST",
    .help = "End it on these cards: each a UUID, a serial or HOST:INDEX",
};

static const struct fbw_option option_code = {
    .name = "code",
    .value = "CODE",
    .help = "The finding's code, such as data_corruption",
};

static const struct fbw_option option_reason = {
    .name = "reason",
    .value = "TEXT",
    .help = "What was found and mended; the store keeps it",
};

/* Under sudo, the person and not root. */
static char *own_name(void)
{
    const char *sudo = geteuid() == 0 ? getenv("SUDO_USER") : NULL;
    const struct passwd *user = getpwuid(geteuid());
    if (sudo && *sudo)
        return fbw_strdup(sudo);
    return user ? fbw_strdup(user->pw_name) : fbw_format("user %u", (unsigned)geteuid());
}

static int read_request(const struct fbw_args *args, struct fbw_resolve_request *request,
                        struct fbw_error *err)
{
    const char *code = fbw_arg(args, &option_code), *reason = fbw_arg(args, &option_reason);
    size_t code_count = 0;
    for (size_t i = 0; i < args->given_count; i++) {
        code_count += args->given[i].option == &option_code;
        if (args->given[i].option == &option_gpu)
            fbw_cards_split_names(args->given[i].value, &request->gpus);
    }
    if (fbw_arg_hosts(args, &option_hosts, &request->hosts, err) < 0)
        return -1;
    if ((request->hosts.count > 0) == (request->gpus.count > 0))
        return fbw_fail(err, "say where the finding is, with either --hosts or --gpu");
    char *typed = fbw_strdup(reason ? reason : "");
    request->reason = fbw_strdup(fbw_trim(typed));
    free(typed);
    if (code_count != 1 || !*request->reason)
        return fbw_fail(err, "give one --code, and a --reason");
    int choice = 0;
    if (fbw_choose("--code", code, fbw_code_names, FBW_CODE_COUNT, &choice, err) < 0)
        return -1;
    request->code = choice;
    request->by = own_name();
    return 0;
}

static int resolve(const char *store, const struct fbw_view *view,
                   const struct fbw_resolve_request *request, struct fbw_error *err)
{
    struct fbw_stored_resolutions resolutions = {0};
    struct fbw_strings lines = {0};
    int status = 0;
    if (fbw_plan_resolutions(view, request, &resolutions, &lines, err) < 0)
        status = FBW_EXIT_INPUT;
    else if (fbw_store_write_resolutions(store, &resolutions, err) < 0)
        status = FBW_EXIT_OUTPUT;
    for (size_t i = 0; status == 0 && i < lines.count; i++) {
        fbw_blank_controls(lines.items[i]);
        puts(lines.items[i]);
    }
    fbw_strings_clear(&lines);
    fbw_stored_resolutions_clear(&resolutions);
    return status;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    const char *store = fbw_arg(args, &fbw_option_store);
    struct fbw_resolve_request request = {0};
    struct fbw_policy *policy = NULL;
    struct fbw_view *view = NULL;
    int status = FBW_EXIT_INPUT;
    if (read_request(args, &request, err) < 0)
        status = FBW_EXIT_USAGE;
    else if (fbw_check_store_path(args, true, err) == 0 &&
             fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) == 0 &&
             fbw_view_fleet(store, policy, time(NULL), &view, err) == 0)
        status = resolve(store, view, &request, err);
    fbw_view_destroy(view);
    fbw_policy_destroy(policy);
    fbw_strings_clear(&request.hosts);
    fbw_strings_clear(&request.gpus);
    free(request.by);
    free(request.reason);
    return status;
}

const struct fbw_command fbw_command_resolve = {
    .name = "resolve",
    .operands = "[STORE]",
    .operand_option = &fbw_option_store,
    .summary = "End a stored finding by hand",
    .description =
        "Ends a finding that stands in the fleet view. Wrong data outlives clean runs, so it ends "
        "only this way or with a new card.\n"
        "The store keeps the reason, with who gave it and when. Evidence that comes later raises "
        "the finding again. To live with a finding for a while, waive it instead.",
    .options =
        (const struct fbw_option *const[]){&option_hosts, &option_gpu, &option_code, &option_reason,
                                           &fbw_option_store, &fbw_option_policy, NULL},
    .run = run,
};
