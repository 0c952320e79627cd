/* fleetbw check */
#include "cli/burn_in.h"
#include "cli/commands.h"
#include "cli/fail_safe.h"
#include "cli/measure.h"
#include "cli/options.h"
#include "common/record.h"
#include "coordinator/launch/launcher.h"

static const struct fbw_option option_passive = {
    .name = "passive",
    .help = "Read facts alone, and load no GPU",
};

static const struct fbw_option option_suite = {
    .name = "suite",
    .value = "quick|standard|deep",
    .help = "How much to measure",
    .fallback = "quick",
};

static const struct fbw_option option_gpus_expected = {
    .name = "gpus-expected",
    .value = "N",
    .help = "How many GPUs this node should have",
};

/* Nothing stands in for it: a script that checks often must not fill a store by accident. */
static const struct fbw_option option_store = {
    .name = "store",
    .value = "DIR",
    .help = "Keep the result in this store, and answer for what it holds of this host too",
};

static int read_passive(const struct fbw_args *args, struct fbw_plan *plan, struct fbw_error *err)
{
    if (!fbw_arg_given(args, &option_passive))
        return 0;
    if (fbw_arg_given(args, &option_suite) || plan->tests.count > 0 || plan->load_busy)
        return fbw_fail(err,
                        "--passive loads no GPU, so it excludes --suite, --tests and --load-busy");
    if (plan->power_steps)
        return fbw_fail(err, "--passive loads no GPU, so it excludes --power-steps");
    plan->suite = FBW_PASSIVE;
    return 0;
}

static int prepare(const struct fbw_args *args, struct fbw_run_request *request,
                   struct fbw_error *err)
{
    int status = fbw_run_request_from_args(args, &option_suite, request, err);
    if (status != 0)
        return status;
    if (request->site.host_count > 1)
        return fbw_exit_with(FBW_EXIT_USAGE, err,
                             "check measures one node; give --simulate only the number of GPUs");
    if (request->fail_safe && request->printing.format != FBW_FORMAT_TEXT)
        return fbw_exit_with(FBW_EXIT_USAGE, err,
                             "--fail-safe answers with one line, so it excludes --format");
    long gpus = -1;
    if (fbw_arg_integer(args, &option_gpus_expected, 0, FBW_GPUS_MAX, &gpus, err) < 0 ||
        read_passive(args, &request->plan, err) < 0 ||
        fbw_run_request_check_faults(request, err) < 0)
        return FBW_EXIT_USAGE;
    request->site.hosts[0].gpus = (int)gpus;
    if (fbw_burn_in_from_args(args, request, err) < 0)
        return FBW_EXIT_USAGE;
    if (fbw_launcher_choose(&request->site, FBW_LAUNCHER_NONE, NULL, err) < 0)
        return FBW_EXIT_UNAVAILABLE;
    return 0;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    struct fbw_run_request request;
    struct fbw_delivery delivery = {
        .store = fbw_arg(args, &option_store), .answers_for_store = true, .on_one_line = true};
    int status = prepare(args, &request, err);
    if (status == 0 && request.fail_safe)
        delivery.store = fbw_fail_safe_store(args, delivery.store);
    if (status == 0)
        status = fbw_measure(&request, &delivery, err);
    fbw_run_request_clear(&request);
    return status;
}

const struct fbw_command fbw_command_check = {
    .name = "check",
    .summary = "Check this node, and answer with one line and an exit status",
    .description = "Measures this node's GPUs without MPI, for prologs, epilogs and node health "
                   "checks. The line names the worst finding and is fit to be a drain reason. "
                   "Nothing is stored unless --store or --fail-safe is given.\n"
                   "With --store, the check also fails while a warning or a critical finding of "
                   "this host stands in that store. With --fail-safe it does not.",
    .options = (const struct fbw_option *const[]){&option_passive,
                                                  &option_suite,
                                                  &fbw_option_tests,
                                                  &fbw_option_gpus,
                                                  &fbw_option_ports,
                                                  &option_gpus_expected,
                                                  &fbw_option_load_busy,
                                                  &fbw_option_load_time,
                                                  &fbw_option_power_steps,
                                                  &fbw_option_passes,
                                                  &fbw_option_duration,
                                                  &fbw_option_no_retest,
                                                  &option_store,
                                                  &fbw_option_node_name,
                                                  &fbw_option_policy,
                                                  &fbw_option_format,
                                                  &fbw_option_fail_on,
                                                  &fbw_option_fail_safe,
                                                  &fbw_option_timeout,
                                                  &fbw_option_patience,
                                                  &fbw_option_simulate,
                                                  &fbw_option_fault,
                                                  NULL},
    .run = run,
};
