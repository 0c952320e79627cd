/* fleetbw drain */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/node_changes.h"
#include "cli/options.h"
#include "common/clock.h"

static const struct fbw_option option_max_percent = {
    .name = "max-percent",
    .value = "N",
    .help = "Refuse to have more than this share of the live nodes drained, rounded up",
    .fallback = "10",
};

static int plan(const struct fbw_roster *roster, const struct fbw_drain_limits *limits,
                struct fbw_node_changes *changes, struct fbw_error *err)
{
    if (fbw_plan_drains(roster, limits, changes, err) < 0)
        return FBW_EXIT_INPUT;
    char *remedy =
        fbw_format("the evidence is simulated, under an ambiguous name, or stale at more "
                   "than %s old; measure again, or raise --max-age",
                   fbw_format_age(limits->max_age_s).text);
    int status = fbw_tell_refusal(changes, "draining", remedy, err);
    free(remedy);
    return status;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    struct fbw_drain_limits limits = {0};
    if (fbw_arg_integer(args, &option_max_percent, 0, 100, &limits.max_percent, err) < 0)
        return FBW_EXIT_USAGE;
    return fbw_print_node_changes(args, plan, &limits, err);
}

const struct fbw_command fbw_command_drain = {
    .name = "drain",
    .operands = "[STORE]",
    .operand_option = &fbw_option_store,
    .summary = "Print scontrol commands that drain the critical nodes",
    .description =
        "Prints one scontrol command for each critical node of the fleet, with its finding as the "
        "reason. It changes nothing itself; the output is safe to pipe into a shell.\n"
        "It refuses simulated or stale evidence and too large a share of the fleet, and leaves a "
        "node alone that is out for someone else's reason. A finding about a switch or a path "
        "drains no node.",
    .options = (const struct fbw_option *const[]){&fbw_option_store, &fbw_option_policy,
                                                  &fbw_option_max_age, &option_max_percent, NULL},
    .run = run,
};
