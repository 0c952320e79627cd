/* fleetbw baseline */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "common/edit.h"
#include "common/memory.h"
#include "coordinator/judge/baseline.h"
#include "coordinator/view/view.h"

static const struct fbw_option option_output = {
    .name = "output",
    .value = "FILE",
    .help = "Write the policy there, and not to standard output; it may be the --policy file",
};

/* A file that is there already holds a site's waivers, unless the new policy was built on it. */
static int check_output(const char *output, const char *policy, struct fbw_error *err)
{
    char *old = output ? realpath(output, NULL) : NULL;
    char *read = policy ? realpath(policy, NULL) : NULL;
    bool would_lose = old && !fbw_same_text(old, read);
    free(old);
    free(read);
    return would_lose ? fbw_fail(err, "%s exists; to add to it, also give it as --policy", output)
                      : 0;
}

static int write_policy(json_t *document, struct fbw_edit *output, struct fbw_error *err)
{
    char *json = fbw_allocated(json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(7)));
    char *text = fbw_format("%s\n", json);
    int status = 0;
    if (!output)
        fputs(text, stdout);
    else if (fbw_edit_save(output, text, err) < 0)
        status = FBW_EXIT_OUTPUT;
    free(text);
    free(json);
    json_decref(document);
    return status;
}

static int derive(const struct fbw_args *args, const struct fbw_policy *policy,
                  struct fbw_edit *output, struct fbw_error *err)
{
    struct fbw_view *view = NULL;
    json_t *document = NULL;
    int status = FBW_EXIT_INPUT;
    if (fbw_view_named(fbw_arg(args, &fbw_option_store), &args->operands, policy, time(NULL), &view,
                       err) == 0 &&
        fbw_baseline(&view->report, policy, &document, err) == 0)
        status = write_policy(document, output, err);
    if (status == 0 && view->report.simulated)
        fputs("fleetbw: references from simulated GPUs are marked, and fit no real GPU\n", stderr);
    fbw_view_destroy(view);
    return status;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    const char *policy_path = fbw_arg(args, &fbw_option_policy);
    struct fbw_policy *policy = NULL;
    if (args->operands.count == 0)
        return fbw_exit_with(FBW_EXIT_USAGE, err,
                             "name a run: its ID, 'latest', or the path of a run or of records");
    const char *output = fbw_arg(args, &option_output);
    if (check_output(output, policy_path, err) < 0)
        return FBW_EXIT_USAGE;
    /* The lock comes before the reading, or a waiver that is added meanwhile would be lost. */
    struct fbw_edit edit = {.fd = -1};
    int status;
    if (output && fbw_edit_begin(output, &edit, err) < 0)
        status = FBW_EXIT_OUTPUT;
    else if (fbw_policy_load(policy_path, &policy, err) < 0)
        status = FBW_EXIT_INPUT;
    else
        status = derive(args, policy, output ? &edit : NULL, err);
    fbw_edit_end(&edit);
    fbw_policy_destroy(policy);
    return status;
}

const struct fbw_command fbw_command_baseline = {
    .name = "baseline",
    .operands = "RUN...",
    .summary = "Derive a site's references from a run's healthy GPUs",
    .description =
        "Prints a policy with a reference for each kind of GPU in a run: the medians of its "
        "healthy "
        "GPUs' memory, pattern and arithmetic tests. With it, a lone GPU or a fleet that slows "
        "down "
        "all together is still found out.\n"
        "RUN is a run's ID, 'latest', or a path as fleetbw report takes it. The rest of the "
        "--policy "
        "file is kept. References from simulated GPUs are marked, and fit only simulated GPUs.",
    .options = (const struct fbw_option *const[]){&fbw_option_store, &fbw_option_policy,
                                                  &option_output, NULL},
    .run = run,
};
