/* fleetbw diff */
#include "coordinator/query/diff.h"

#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/report_text.h"
#include "common/clock.h"
#include "coordinator/store/store.h"

static const struct fbw_option option_around = {
    .name = "around",
    .value = "DATE",
    .help = "Compare each host's last measurement before this with its first after",
};

static const struct fbw_option option_format = {
    .name = "format",
    .value = "text|json",
    .help = "The form of the comparison",
    .fallback = "text",
};

struct request {
    struct fbw_printing printing;
    const char *store;
    time_t around;
    struct fbw_strings sides;
};

static int read_request(const struct fbw_args *args, struct request *request, struct fbw_error *err)
{
    const char *around = fbw_arg(args, &option_around);
    int format = FBW_FORMAT_TEXT;
    if (fbw_printing_from_args(args, &request->printing, err) < 0 ||
        fbw_arg_choice(args, &option_format, &format, err) < 0)
        return -1;
    request->printing.format = format;
    request->store = fbw_arg(args, &fbw_option_store);
    fbw_strings_extend(&request->sides, &args->operands);
    if (request->sides.count > (around ? 0 : 2))
        return fbw_fail(err, "give at most two runs or dates, or --around DATE alone");
    if (around && fbw_parse_time(around, &request->around, err) < 0)
        return fbw_fail_in(err, "--around");
    return 0;
}

static int name_newest_runs(struct request *request, struct fbw_error *err)
{
    struct fbw_strings ids = {0};
    size_t missing = request->around ? 0 : 2 - request->sides.count;
    int status = missing ? fbw_store_list_runs(request->store, &ids, err) : 0;
    if (status == 0 && ids.count < missing)
        status = fbw_fail(err, "%s has too few runs to compare: %zu", request->store, ids.count);
    for (; status == 0 && missing > 0; missing--)
        fbw_strings_add(&request->sides, ids.items[ids.count - missing]);
    fbw_strings_clear(&ids);
    return status;
}

static int open_side(const struct request *request, enum fbw_side side,
                     const struct fbw_policy *policy, struct fbw_view **view, struct fbw_error *err)
{
    time_t now = time(NULL), when;
    if (request->around)
        return fbw_view_date(request->store, request->around, side, policy, now, view, err);
    const struct fbw_strings name = {.items = &request->sides.items[side], .count = 1};
    if (access(*name.items, F_OK) < 0 && fbw_parse_time(*name.items, &when, err) == 0)
        return fbw_view_date(request->store, when, FBW_BEFORE, policy, now, view, err);
    return fbw_view_named(request->store, &name, policy, now, view, err);
}

static int compare(const struct request *request, const struct fbw_policy *policy,
                   struct fbw_error *err)
{
    struct fbw_view *before = NULL, *after = NULL;
    json_t *diff = NULL;
    enum fbw_verdict verdict;
    int status = FBW_EXIT_INPUT;
    if (open_side(request, FBW_BEFORE, policy, &before, err) == 0 &&
        open_side(request, FBW_AFTER, policy, &after, err) == 0 &&
        fbw_diff(&before->report, &after->report, policy, &diff, &verdict, err) == 0) {
        if (request->printing.format == FBW_FORMAT_JSON)
            fbw_print_json(stdout, json_incref(diff));
        else
            fbw_write_diff(stdout, diff);
        status = fbw_exit_status(&request->printing, verdict);
    }
    json_decref(diff);
    fbw_view_destroy(after);
    fbw_view_destroy(before);
    return status;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    struct request request = {0};
    struct fbw_policy *policy = NULL;
    int status = FBW_EXIT_INPUT;
    if (read_request(args, &request, err) < 0)
        status = FBW_EXIT_USAGE;
    else if (fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) == 0 &&
             name_newest_runs(&request, err) == 0)
        status = compare(&request, policy, err);
    fbw_policy_destroy(policy);
    fbw_strings_clear(&request.sides);
    return status;
}

const struct fbw_command fbw_command_diff = {
    .name = "diff",
    .operands = "[BEFORE [AFTER]]",
    .summary = "Compare two runs, or the fleet around a date",
    .description =
        "Compares each card with itself and summarises by cohort, with the changes of driver and "
        "the findings that are new, still there or cleared. The exit status is that of the new "
        "findings.\n"
        "A side is a run's ID, `latest`, a path as for `report`, or a date, which stands for each "
        "host's last measurement before it. AFTER defaults to the newest run, and BEFORE to the "
        "one before that.",
    .options =
        (const struct fbw_option *const[]){&option_around, &option_format, &fbw_option_fail_on,
                                           &fbw_option_store, &fbw_option_policy, NULL},
    .run = run,
};
