#include "cli/node_changes.h"

#include <stdlib.h>

#include "cli/options.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/view/view.h"

const struct fbw_option fbw_option_max_age = {
    .name = "max-age",
    .value = "AGE",
    .help = "Refuse evidence older than this",
    .fallback = "24h",
};

int fbw_tell_refusal(const struct fbw_node_changes *changes, const char *doing, const char *remedy,
                     struct fbw_error *err)
{
    if (changes->refused.count == 0)
        return 0;
    char *hosts = fbw_hostlist_fold(&changes->refused);
    fbw_error_set(err, "not %s %.300s: %s", doing, hosts, remedy);
    free(hosts);
    return FBW_EXIT_INPUT;
}

static bool has_real_node(const struct fbw_report *report)
{
    FBW_EACH (node, report->nodes, report->node_count)
        if (node->member->node->source != FBW_SIMULATED)
            return true;
    return false;
}

static int plan_and_print(const struct fbw_report *report, fbw_node_planner *plan,
                          const struct fbw_drain_limits *limits, struct fbw_error *err)
{
    if (!has_real_node(report))
        return fbw_exit_with(FBW_EXIT_INPUT, err, "the store holds %s; measure real nodes first",
                             report->node_count ? "only simulated data" : "no records");
    struct fbw_slurm_nodes nodes = {0};
    struct fbw_node_changes changes = {0};
    int status = fbw_slurm_nodes(NULL, &nodes, err) < 0 ? FBW_EXIT_UNAVAILABLE : 0;
    struct fbw_roster roster = fbw_roster_of(report, &nodes);
    if (status == 0)
        status = plan(&roster, limits, &changes, err);
    for (size_t i = 0; i < changes.commands.count; i++)
        puts(changes.commands.items[i]);
    for (size_t i = 0; i < changes.remarks.count; i++)
        fprintf(stderr, "%s\n", changes.remarks.items[i]);
    fbw_node_changes_clear(&changes);
    fbw_roster_clear(&roster);
    fbw_slurm_nodes_clear(&nodes);
    return status;
}

int fbw_print_node_changes(const struct fbw_args *args, fbw_node_planner *plan,
                           struct fbw_drain_limits *limits, struct fbw_error *err)
{
    if (fbw_arg_age(args, &fbw_option_max_age, &limits->max_age_s, err) < 0)
        return FBW_EXIT_USAGE;
    struct fbw_policy *policy = NULL;
    struct fbw_view *view = NULL;
    int status = FBW_EXIT_INPUT;
    if (fbw_check_store_path(args, true, err) == 0 &&
        fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) == 0 &&
        fbw_view_fleet(fbw_arg(args, &fbw_option_store), policy, time(NULL), &view, err) == 0)
        status = plan_and_print(&view->report, plan, limits, err);
    fbw_view_destroy(view);
    fbw_policy_destroy(policy);
    return status;
}
