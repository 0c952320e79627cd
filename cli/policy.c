/* fleetbw policy check */
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "coordinator/judge/policy_review.h"
#include "coordinator/view/view.h"

static void print_verdicts(const char *label, const struct fbw_report *report)
{
    size_t nodes[FBW_VERDICT_COUNT] = {0};
    size_t waived = fbw_count_waived(report);
    for (size_t i = 0; i < report->node_count; i++)
        nodes[report->nodes[i].verdict]++;
    printf("%-24s", label);
    for (int verdict = FBW_VERDICT_COUNT; verdict-- > 0;)
        printf("%zu %s%s", nodes[verdict], fbw_verdict_names[verdict], verdict ? ", " : "");
    if (waived)
        printf("; %zu finding%s waived", waived, waived == 1 ? " is" : "s are");
    puts(report->simulated ? " (simulated)" : "");
}

static int check(const char *path, const struct fbw_policy *policy, struct fbw_view *view)
{
    struct fbw_strings warnings = {0};
    fbw_policy_review(policy, view ? &view->report : NULL, time(NULL), &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        printf("Warning: %s\n", warnings.items[i]);
    printf("%s is a valid policy.\n", path);
    if (view && view->report.node_count) {
        print_verdicts("Nodes under it:", &view->report);
        fbw_view_judge(view, NULL);
        print_verdicts("Nodes without a policy:", &view->report);
    } else {
        puts("Its selectors were not tried; name a store that has records with --store.");
    }
    int status = warnings.count > 0;
    fbw_strings_clear(&warnings);
    return status;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    const struct fbw_strings *words = &args->operands;
    if (words->count < 1 || words->count > 2 || strcmp(words->items[0], "check") != 0)
        return fbw_exit_with(FBW_EXIT_USAGE, err, "the command is `fleetbw policy check [FILE]`");
    const char *path = words->count > 1 ? words->items[1] : fbw_arg(args, &fbw_option_policy);
    if (!path)
        return fbw_exit_with(FBW_EXIT_USAGE, err, "name the policy: fleetbw policy check FILE");

    struct fbw_policy *policy = NULL;
    struct fbw_view *view = NULL;
    const char *store = fbw_store_if_any(args);
    int status = FBW_EXIT_INPUT;
    bool is_typed = fbw_arg_given(args, &fbw_option_store);
    if (fbw_check_store_path(args, is_typed, err) == 0 &&
        fbw_policy_load(path, &policy, err) == 0 &&
        (!store || fbw_view_fleet(store, policy, time(NULL), &view, err) == 0))
        status = check(path, policy, view);
    fbw_view_destroy(view);
    fbw_policy_destroy(policy);
    return status;
}

const struct fbw_command fbw_command_policy = {
    .name = "policy",
    .operands = "check [FILE]",
    .summary = "Try a policy file against the store",
    .description =
        "Reads the file, or else the site's policy, and shows what it does to the fleet's "
        "verdicts. It warns of a selector that matches nothing in the store, of a waiver that has "
        "expired, and of a number that looks like one of another unit.\n"
        "The exit status is 0, 1 with warnings, or 65 if the policy cannot be used.",
    .options = (const struct fbw_option *const[]){&fbw_option_store, &fbw_option_policy, NULL},
    .run = run,
};
