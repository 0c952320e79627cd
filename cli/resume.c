/* fleetbw resume */
#include "coordinator/upkeep/resume.h"

#include <stdlib.h>

#include "cli/commands.h"
#include "cli/node_changes.h"
#include "cli/options.h"

static const char how_to_measure[] =
    "measure each node again with `fleetbw check --suite standard --store STORE`, or for a port "
    "as its finding says";

static int plan(const struct fbw_roster *roster, const struct fbw_drain_limits *limits,
                struct fbw_node_changes *changes, struct fbw_error *err)
{
    fbw_plan_resumes(roster, limits->max_age_s, changes);
    if (changes->commands.count + changes->remarks.count == 0)
        fbw_node_changes_remark(changes, fbw_strdup("No node is drained by fleetbw."));
    else if (changes->remarks.count > 0 && changes->refused.count == 0)
        fbw_node_changes_remark(changes, fbw_format("After a repair, %s.", how_to_measure));
    char *remedy = fbw_format("nothing shows that the fault has ended; %s", how_to_measure);
    int status = fbw_tell_refusal(changes, "resuming", remedy, err);
    free(remedy);
    return status;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    return fbw_print_node_changes(args, plan, &(struct fbw_drain_limits){0}, err);
}

const struct fbw_command fbw_command_resume = {
    .name = "resume",
    .operands = "[STORE]",
    .operand_option = &fbw_option_store,
    .summary = "Print scontrol commands that return repaired nodes to service",
    .description =
        "Prints one scontrol command for each node that fleetbw drained and whose finding has "
        "ended or is waived. It changes nothing itself; the output is safe to pipe into a shell.\n"
        "The node must have been measured since it was drained, and have no critical finding. "
        "Simulated or stale evidence is refused, and a node that is out for someone else's reason "
        "is left alone.",
    .options = (const struct fbw_option *const[]){&fbw_option_store, &fbw_option_policy,
                                                  &fbw_option_max_age, NULL},
    .run = run,
};
