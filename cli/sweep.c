/* fleetbw sweep */
#include "coordinator/upkeep/sweep.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/request.h"
#include "common/file.h"
#include "common/hostlist.h"
#include "common/record.h"
#include "coordinator/launch/pass.h"
#include "coordinator/view/view.h"

static const double time_to_report_s = 60;

static const struct fbw_option option_partition = {
    .name = "partition",
    .value = "NAME",
    .help = "The Slurm partition to cover",
};

static const struct fbw_option option_older_than = {
    .name = "older-than",
    .value = "AGE",
    .help = "A node is due when its last measurement is this old",
    .fallback = "7d",
};

static const struct fbw_option option_max_pending = {
    .name = "max-pending",
    .value = "N",
    .help = "The most sweep jobs to have in the queue, earlier ones included",
    .fallback = "16",
};

static const struct fbw_option option_deadline = {
    .name = "deadline",
    .value = "AGE",
    .help = "Slurm drops a job that has not started after this long",
    .fallback = "12h",
};

static const struct fbw_option option_simulate = {
    .name = "simulate",
    .value = "GPUS",
    .help = "Measure this many simulated GPUs on each node",
};

static const struct fbw_option option_sbatch = {
    .name = "sbatch-option",
    .value = "OPTION",
    .help = "A further option for each job, as in --sbatch-option=--qos=low; may repeat",
};

static const struct fbw_option option_dry_run = {
    .name = "dry-run",
    .help = "Say which nodes would get a job, and change nothing",
};

static int read_args(const struct fbw_args *args, struct fbw_sweep *sweep, struct fbw_error *err)
{
    long max_pending = 0;
    long simulated_gpus = 0;
    int suite = 0;
    sweep->partition = fbw_arg(args, &option_partition);
    if (!sweep->partition)
        return fbw_fail(err, "name the partition to cover with --partition");
    if (fbw_arg_age(args, &option_older_than, &sweep->older_than_s, err) < 0 ||
        fbw_arg_age(args, &option_deadline, &sweep->deadline_s, err) < 0 ||
        fbw_arg_integer(args, &option_max_pending, 1, FBW_HOSTS_MAX, &max_pending, err) < 0 ||
        fbw_arg_integer(args, &option_simulate, 1, FBW_GPUS_MAX, &simulated_gpus, err) < 0 ||
        fbw_arg_choice(args, &fbw_option_suite, &suite, err) < 0)
        return -1;
    sweep->max_pending = (size_t)max_pending;
    sweep->simulated = simulated_gpus > 0;
    sweep->suite = FBW_QUICK + suite;
    /* A job that Slurm cuts short blames nobody, so a node that hangs must meet our limit first. */
    struct fbw_plan plan = {.suite = sweep->suite};
    sweep->job_s = fbw_pass_limit_s(&plan, FBW_USUAL_PATIENCE_S) + time_to_report_s;
    for (size_t i = 0; i < args->given_count; i++)
        if (args->given[i].option == &option_sbatch)
            fbw_strings_add(&sweep->sbatch_options, args->given[i].value);
    return 0;
}

/* A job starts in another folder, so its paths are absolute. */
static int add_path(struct fbw_strings *command, const char *flag, const char *path,
                    struct fbw_error *err)
{
    char *absolute = realpath(path, NULL);
    if (!absolute)
        return fbw_fail(err, "cannot resolve %s: %s", path, strerror(errno));
    if (flag)
        fbw_strings_add(command, flag);
    fbw_strings_take(command, absolute);
    return 0;
}

static int compose_job(const struct fbw_args *args, struct fbw_sweep *sweep, struct fbw_error *err)
{
    struct fbw_strings *command = &sweep->command;
    const char *policy = fbw_arg(args, &fbw_option_policy);
    if (add_path(command, NULL, "/proc/self/exe", err) < 0)
        return -1;
    fbw_strings_split(command, "run --fail-on never --suite", " ");
    fbw_strings_add(command, fbw_suite_names[sweep->suite]);
    if (sweep->simulated)
        fbw_strings_take(command, fbw_format("--simulate=%s", fbw_arg(args, &option_simulate)));
    if ((policy && add_path(command, "--policy", policy, err) < 0) ||
        fbw_make_folders(sweep->store, err) < 0 ||
        add_path(command, "--store", sweep->store, err) < 0)
        return -1;
    sweep->store = command->items[command->count - 1];
    return 0;
}

static void print_hosts(const char *label, const struct fbw_strings *hosts)
{
    char *folded = fbw_hostlist_fold(hosts);
    if (hosts->count)
        printf("%s: %s\n", label, folded);
    free(folded);
}

static int submit(const struct fbw_args *args, struct fbw_sweep *sweep,
                  const struct fbw_sweep_choice *choice, struct fbw_error *err)
{
    struct fbw_run run = {0};
    int status = FBW_EXIT_OUTPUT;
    if (compose_job(args, sweep, err) == 0 && fbw_sweep_begin(sweep, choice, &run, err) == 0) {
        status = fbw_sweep_submit(sweep, &run, err) < 0 ? FBW_EXIT_UNAVAILABLE : 0;
        if (run.hosts.count)
            printf("Run %s\n", run.id);
        print_hosts("Submitted", &run.hosts);
    }
    fbw_run_clear(&run);
    return status;
}

static int sweep_fleet(const struct fbw_args *args, struct fbw_sweep *sweep,
                       const struct fbw_report *fleet, struct fbw_error *err)
{
    struct fbw_sweep_choice choice = {0};
    int status = 0;
    if (fbw_sweep_choose(sweep, fleet, &choice, err) < 0)
        status = FBW_EXIT_UNAVAILABLE;
    else if (choice.partition.count == 0)
        status = fbw_exit_with(FBW_EXIT_INPUT, err,
                               "Slurm has no partition '%.60s' with GPUs; see `sinfo -o '%%R %%G'`",
                               sweep->partition);
    else if (fbw_arg_given(args, &option_dry_run))
        print_hosts("Would submit", &choice.chosen);
    else if (choice.chosen.count || choice.adds_hosts)
        status = submit(args, sweep, &choice, err);

    if (status == 0) {
        if (choice.chosen.count == 0)
            puts("Nothing to submit.");
        print_hosts("Already in the queue", &choice.queued);
        print_hosts("Due, but over --max-pending", &choice.deferred);
        print_hosts("Due, but down, drained or reserved", &choice.unavailable);
    }
    fbw_sweep_choice_clear(&choice);
    return status;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    static const struct fbw_report no_fleet;
    struct fbw_sweep sweep = {.store = fbw_arg(args, &fbw_option_store), .now = time(NULL)};
    struct fbw_policy *policy = NULL;
    struct fbw_view *view = NULL;
    int status;
    if (read_args(args, &sweep, err) < 0)
        status = FBW_EXIT_USAGE;
    else if (fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) < 0 ||
             (fbw_is_folder(sweep.store) &&
              fbw_view_fleet(sweep.store, policy, sweep.now, &view, err) < 0))
        status = FBW_EXIT_INPUT;
    else
        status = sweep_fleet(args, &sweep, view ? &view->report : &no_fleet, err);
    fbw_view_destroy(view);
    fbw_policy_destroy(policy);
    fbw_strings_clear(&sweep.sbatch_options);
    fbw_strings_clear(&sweep.command);
    return status;
}

const struct fbw_command fbw_command_sweep = {
    .name = "sweep",
    .summary = "Submit a short job for each node that is due",
    .description =
        "Covers a busy partition as its nodes come free. Each node that was never measured, or not "
        "lately, gets one exclusive job, the longest unmeasured first; all share one run ID.\n"
        "A node whose job is still in the queue gets no second one, so it is safe to call from "
        "scrontab.",
    .options =
        (const struct fbw_option *const[]){&option_partition, &option_older_than,
                                           &option_max_pending, &option_deadline, &fbw_option_suite,
                                           &option_sbatch, &option_simulate, &option_dry_run,
                                           &fbw_option_store, &fbw_option_policy, NULL},
    .run = run,
};
