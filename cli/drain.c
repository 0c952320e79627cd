/* fleetbw drain */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "common/clock.h"
#include "common/hostlist.h"
#include "coordinator/history/view.h"
#include "coordinator/upkeep/drain.h"

static const struct fbw_option option_max_age = {
    .name = "max-age",
    .value = "AGE",
    .help = "Refuse evidence older than this",
    .fallback = "24h",
};

static const struct fbw_option option_max_percent = {
    .name = "max-percent",
    .value = "N",
    .help = "Refuse to drain more than this share of the nodes, rounded up",
    .fallback = "10",
};

static int print_drains(const struct fbw_drains *drains, double max_age_s, struct fbw_error *err)
{
    for (size_t i = 0; i < drains->commands.count; i++)
        puts(drains->commands.items[i]);
    for (size_t i = 0; i < drains->remarks.count; i++)
        fprintf(stderr, "%s\n", drains->remarks.items[i]);
    if (drains->refused.count == 0)
        return 0;
    char *hosts = fbw_hostlist_fold(&drains->refused);
    fbw_error_set(err,
                  "not draining %.300s: the evidence is simulated, or stale at more than %s "
                  "old; measure again, or raise --max-age",
                  hosts, fbw_format_age(max_age_s).text);
    free(hosts);
    return FBW_EXIT_INPUT;
}

static int drain(const struct fbw_report *report, const struct fbw_drain_limits *limits,
                 struct fbw_error *err)
{
    if (!fbw_report_is_real(report))
        return fbw_exit_with(FBW_EXIT_INPUT, err, "the store holds %s; measure real nodes first",
                             report->node_count ? "only simulated data" : "no records");
    struct fbw_slurm_nodes nodes = {0};
    struct fbw_drains drains = {0};
    int status;
    if (fbw_slurm_nodes(NULL, &nodes, err) < 0)
        status = FBW_EXIT_UNAVAILABLE;
    else if (fbw_plan_drains(report, &nodes, limits, &drains, err) < 0)
        status = FBW_EXIT_INPUT;
    else
        status = print_drains(&drains, limits->max_age_s, err);
    fbw_drains_clear(&drains);
    fbw_slurm_nodes_clear(&nodes);
    return status;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    struct fbw_drain_limits limits = {0};
    if (fbw_arg_age(args, &option_max_age, &limits.max_age_s, err) < 0 ||
        fbw_arg_integer(args, &option_max_percent, 0, 100, &limits.max_percent, err) < 0)
        return FBW_EXIT_USAGE;

    struct fbw_policy *policy = NULL;
    struct fbw_view *view = NULL;
    int status = FBW_EXIT_INPUT;
    if (fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) == 0 &&
        fbw_view_fleet(fbw_arg(args, &fbw_option_store), policy, time(NULL), &view, err) == 0)
        status = drain(&view->report, &limits, err);
    fbw_view_destroy(view);
    fbw_policy_destroy(policy);
    return status;
}

const struct fbw_command fbw_command_drain = {
    .name = "drain",
    .summary = "Print scontrol commands that drain the critical nodes",
    .description =
        "Prints one scontrol command for each critical node of the fleet, with its finding as the "
        "reason. It changes nothing itself; the output is safe to pipe into a shell.\n"
        "It refuses simulated or stale evidence and too large a share of the fleet, and leaves a "
        "node alone that is out for someone else's reason.",
    .options = (const struct fbw_option *const[]){&fbw_option_store, &fbw_option_policy,
                                                  &option_max_age, &option_max_percent, NULL},
    .run = run,
};
