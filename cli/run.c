/* fleetbw run */
#include "cli/burn_in.h"
#include "cli/commands.h"
#include "cli/listen.h"
#include "cli/measure.h"
#include "cli/options.h"
#include "coordinator/launch/hostfile.h"
#include "coordinator/launch/launcher.h"
#include "coordinator/launch/real_hosts.h"

static const struct fbw_option option_hosts = {
    .name = "hosts",
    .value = "LIST",
    .help = "The hosts to measure, such as n[01-16]",
};

static const struct fbw_option option_hostfile = {
    .name = "hostfile",
    .value = "FILE",
    .help = "A file of the hosts to measure, as mpirun or pdsh would take it",
};

static const struct fbw_option option_launcher = {
    .name = "launcher",
    .value = "auto|srun|mpirun",
    .help = "What starts the agents; auto prefers srun in a Slurm job",
    .fallback = "auto",
};

static const struct fbw_option option_mpirun = {
    .name = "mpirun",
    .value = "FILE",
    .help = "The mpirun to use, if not the one that fleetbw was built with",
    .variable = "FLEETBW_MPIRUN",
};

static const struct fbw_option option_run_id = {
    .name = "run-id",
    .value = "ID",
    .help = "Add the records to this sweep, as the jobs of `fleetbw sweep` do",
};

static int read_names(const struct fbw_args *args, struct fbw_strings *names, struct fbw_error *err)
{
    const char *path = fbw_arg(args, &option_hostfile);
    if (!path)
        return fbw_arg_hosts(args, &option_hosts, names, err);
    if (fbw_arg_given(args, &option_hosts))
        return fbw_fail(err, "give --hosts or --hostfile, not both");
    return fbw_hostfile_read(path, names, err) < 0 ? fbw_fail_in(err, "--hostfile") : 0;
}

static int choose_hosts(const struct fbw_args *args, struct fbw_run_request *request,
                        struct fbw_error *err)
{
    struct fbw_strings names = {0};
    int status = read_names(args, &names, err);
    if (status == 0 && request->site.is_simulated && names.count > 0)
        status = fbw_fail(err, "--simulate NODESxGPUS makes up its own hosts; with real hosts, "
                               "give only the number of GPUs");
    if (status == 0 && !request->site.is_simulated)
        status = fbw_real_hosts_choose(&request->site, &names, err);
    /* Every job of a sweep is given the faults of all. */
    if (status == 0 && !fbw_arg_given(args, &option_run_id))
        status = fbw_run_request_check_faults(request, err);
    fbw_strings_clear(&names);
    return status;
}

static int prepare(const struct fbw_args *args, struct fbw_run_request *request,
                   struct fbw_error *err)
{
    int status = fbw_run_request_from_args(args, &fbw_option_suite, request, err);
    if (status != 0)
        return status;
    int launcher = FBW_LAUNCHER_AUTO;
    if (fbw_arg_choice(args, &option_launcher, &launcher, err) < 0 ||
        choose_hosts(args, request, err) < 0)
        return FBW_EXIT_USAGE;
    if (fbw_launcher_choose(&request->site, launcher, fbw_arg(args, &option_mpirun), err) < 0)
        return FBW_EXIT_UNAVAILABLE;
    if (fbw_burn_in_from_args(args, request, err) < 0)
        return FBW_EXIT_USAGE;
    if (fbw_is_burn_in(request->length) && fbw_arg_given(args, &option_run_id))
        return fbw_exit_with(FBW_EXIT_USAGE, err, "a sweep's job cannot be a burn-in");
    return 0;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    struct fbw_run_request request;
    struct fbw_delivery delivery = {.store = fbw_arg(args, &fbw_option_store),
                                    .run_id = fbw_arg(args, &option_run_id)};
    int status = prepare(args, &request, err);
    if (status == 0 && fbw_arg_given(args, &fbw_option_listen))
        status = fbw_listen(args, request.policy, FBW_LISTEN_FOR_RUN, &delivery.server, err);
    if (status == 0)
        status = fbw_measure(&request, &delivery, err);
    fbw_server_stop(delivery.server);
    fbw_run_request_clear(&request);
    return status;
}

const struct fbw_command fbw_command_run = {
    .name = "run",
    .summary = "Measure a job's nodes, a list of hosts, or this machine",
    .description =
        "Starts one agent a node under srun or mpirun, stores each record as it arrives, measures "
        "suspects a second time, and prints the report. With --listen it also serves the run while "
        "it lasts.\n"
        "Without --hosts or --hostfile it measures the nodes of the Slurm, PBS or LSF job that it "
        "runs in, and outside a job this machine.\n"
        "Nodes that do not answer are launched again in smaller groups, so a broken node costs no "
        "other its results. A run that is interrupted or cancelled reports what has arrived.",
    .options = (const struct fbw_option *const[]){&option_hosts,          &option_hostfile,
                                                  &fbw_option_suite,      &fbw_option_tests,
                                                  &fbw_option_gpus,       &fbw_option_ports,
                                                  &fbw_option_no_network, &fbw_option_load_busy,
                                                  &fbw_option_load_time,  &fbw_option_power_steps,
                                                  &fbw_option_passes,     &fbw_option_duration,
                                                  &fbw_option_no_retest,  &fbw_option_store,
                                                  &fbw_option_policy,     &fbw_option_format,
                                                  &fbw_option_fail_on,    &fbw_option_timeout,
                                                  &fbw_option_patience,   &option_launcher,
                                                  &option_mpirun,         &fbw_option_listen,
                                                  &fbw_option_token_file, &fbw_option_no_auth,
                                                  &fbw_option_simulate,   &fbw_option_fault,
                                                  &option_run_id,         NULL},
    .run = run,
};
