/* fleetbw diff */
#include "coordinator/query/diff.h"

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/print.h"
#include "coordinator/output/diff_text.h"
#include "coordinator/query/job.h"

static const struct fbw_option option_around = {
    .name = "around",
    .value = "DATE",
    .help = "Compare the fleet as it was then with each host's first measurement since",
};

static const struct fbw_option option_hosts = {
    .name = "hosts",
    .value = "LIST",
    .help = "Compare only these hosts",
};

static const struct fbw_option option_job = {
    .name = "job",
    .value = "ID",
    .help = "Compare only the nodes of this Slurm job",
};

static const struct fbw_option option_format = {
    .name = "format",
    .value = "text|json",
    .help = "The form of the comparison",
    .fallback = "text",
};

static int read_request(const struct fbw_args *args, struct fbw_diff_request *request,
                        struct fbw_printing *printing, struct fbw_error *err)
{
    const char *around = fbw_arg(args, &option_around), *job = fbw_arg(args, &option_job);
    const struct fbw_strings *sides = &args->operands;
    int format = FBW_FORMAT_TEXT;
    if (fbw_printing_from_args(args, printing, err) < 0 ||
        fbw_arg_choice(args, &option_format, &format, err) < 0 ||
        fbw_arg_hosts(args, &option_hosts, &request->hosts, err) < 0)
        return -1;
    printing->format = format;
    if (job && request->hosts.count > 0)
        return fbw_fail(err, "give only one of --hosts and --job");
    if (job && fbw_job_check_id(job, err) < 0)
        return fbw_fail_in(err, "--job");
    if (sides->count > (around ? 0 : 2))
        return fbw_fail(err, "give at most two runs or dates, or --around DATE alone");
    if (around && fbw_diff_parse_time(around, request->now, &request->around, err) < 0)
        return fbw_fail_in(err, "--around");
    request->before = sides->count > 0 ? sides->items[0] : NULL;
    request->after = sides->count > 1 ? sides->items[1] : NULL;
    return 0;
}

static int print_diff(const struct fbw_diff_request *request, const struct fbw_printing *printing,
                      struct fbw_error *err)
{
    json_t *diff;
    enum fbw_verdict verdict;
    if (fbw_diff(request, &diff, &verdict, err) < 0)
        return FBW_EXIT_INPUT;
    if (printing->format == FBW_FORMAT_JSON)
        fbw_print_json(stdout, json_incref(diff));
    else
        fbw_write_diff(stdout, diff, request->now);
    json_decref(diff);
    return fbw_exit_status(printing, verdict);
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    struct fbw_diff_request request = {
        .store = fbw_arg(args, &fbw_option_store), .now = time(NULL), .takes_paths = true};
    const char *job = fbw_arg(args, &option_job);
    struct fbw_printing printing;
    struct fbw_policy *policy = NULL;
    int status = FBW_EXIT_INPUT;
    if (read_request(args, &request, &printing, err) < 0) {
        status = FBW_EXIT_USAGE;
    } else if (fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) == 0 &&
               (args->operands.count > 0 || fbw_require_store(args, err) == 0) &&
               (!job || fbw_job_hosts(job, request.store, NULL, &request.hosts, err) == 0)) {
        request.policy = policy;
        status = print_diff(&request, &printing, err);
    }
    fbw_policy_destroy(policy);
    fbw_strings_clear(&request.hosts);
    return status;
}

const struct fbw_command fbw_command_diff = {
    .name = "diff",
    .operands = "[BEFORE [AFTER]]",
    .summary = "Compare two runs, or the fleet at two times",
    .description =
        "Compares each card and each pair of cards with itself and summarises by cohort, with the "
        "changes of driver and the findings that are new, still there or cleared. The exit status "
        "is that of the new findings.\n"
        "A side is a run's ID, `latest`, a path as for `report`, or a time, which stands for the "
        "fleet as it was then. A time is a date, an age such as 7d, or `now`. AFTER defaults to "
        "the newest run, or to `now` if BEFORE is an age. BEFORE defaults to the run before the "
        "newest.",
    .options = (const struct fbw_option *const[]){&option_around, &option_hosts, &option_job,
                                                  &option_format, &fbw_option_fail_on,
                                                  &fbw_option_store, &fbw_option_policy, NULL},
    .run = run,
};
