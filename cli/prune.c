/* fleetbw prune */
#include "coordinator/query/prune.h"

#include <math.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "common/hostlist.h"

static const struct fbw_option option_older_than = {
    .name = "older-than",
    .value = "AGE",
    .help = "Drop the runs that ended longer ago than this, such as 90d; 6m is six minutes",
};

static const struct fbw_option option_retire = {
    .name = "retire",
    .value = "LIST",
    .help = "Remove every record of these hosts, and their findings with them",
};

static const struct fbw_option option_dry_run = {
    .name = "dry-run",
    .help = "Say what would go, and remove nothing",
};

static void print_pruning(const struct fbw_pruning *pruning)
{
    for (size_t i = 0; i < pruning->dropped.count; i++)
        printf("%s %s\n", pruning->dry_run ? "would drop" : "dropped", pruning->dropped.items[i]);
    for (size_t i = 0; i < pruning->kept.count; i++)
        printf("kept %s: the fleet view or a finding rests on it\n", pruning->kept.items[i]);
    if (pruning->retire.count > 0) {
        char *hosts = fbw_hostlist_fold(&pruning->retire);
        printf("%s %s: %s\n", pruning->dry_run ? "would retire" : "retired", hosts,
               fbw_count(pruning->retired_records, "record").text);
        free(hosts);
    }
    if (pruning->before)
        printf("%zu of %zu run%s %s\n", pruning->dropped.count, pruning->run_count,
               fbw_plural(pruning->run_count), pruning->dry_run ? "would be dropped" : "dropped");
}

static int read_request(const struct fbw_args *args, time_t now, struct fbw_pruning *pruning,
                        struct fbw_error *err)
{
    double age_s = NAN;
    if (fbw_arg_age(args, &option_older_than, &age_s, err) < 0 ||
        fbw_arg_hosts(args, &option_retire, &pruning->retire, err) < 0)
        return -1;
    if (isnan(age_s) && pruning->retire.count == 0)
        return fbw_fail(err, "say what to prune: --older-than AGE, --retire LIST or both");
    if (!isnan(age_s))
        pruning->before = (time_t)fmax((double)now - age_s + 1, 1);
    pruning->dry_run = fbw_arg_given(args, &option_dry_run);
    return 0;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    struct fbw_pruning pruning = {0};
    struct fbw_policy *policy = NULL;
    time_t now = time(NULL);
    int status = FBW_EXIT_INPUT;
    if (read_request(args, now, &pruning, err) < 0) {
        status = FBW_EXIT_USAGE;
    } else if (fbw_check_store_path(args, false, err) == 0 &&
               fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) == 0) {
        int outcome = fbw_prune(fbw_arg(args, &fbw_option_store), policy, now, &pruning, err);
        if (outcome == 0)
            print_pruning(&pruning);
        if (outcome != -1)
            status = outcome == 0 ? 0 : FBW_EXIT_OUTPUT;
    }
    fbw_policy_destroy(policy);
    fbw_pruning_clear(&pruning);
    return status;
}

const struct fbw_command fbw_command_prune = {
    .name = "prune",
    .operands = "[STORE]",
    .operand_option = &fbw_option_store,
    .summary = "Drop old runs or retired hosts from a store",
    .description = "Drops old runs, but keeps those that the fleet view or a finding rests on, the "
                   "latest run and any that is still measuring. The fleet view stays as it was.\n"
                   "A retired host leaves the fleet view, and every run, for good.",
    .options =
        (const struct fbw_option *const[]){&option_older_than, &option_retire, &option_dry_run,
                                           &fbw_option_store, &fbw_option_policy, NULL},
    .run = run,
};
