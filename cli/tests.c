/* fleetbw tests */
#include "cli/commands.h"
#include "cli/print.h"
#include "common/plan.h"
#include "coordinator/output/json.h"

static const struct fbw_option option_suite = {
    .name = "suite",
    .value = "quick|standard|deep",
    .help = "List this suite's tests",
    .fallback = "deep",
};

static const struct fbw_option option_format = {
    .name = "format",
    .value = "text|json",
    .help = "The form of the list",
    .fallback = "text",
};

static void print_text(const struct fbw_plan *plan)
{
    const char *row = "%-27s %-8s %-8s %-15s %s\n";
    printf(row, "TEST", "UNIT", "SUITE", "BYTES COUNTED", "WHAT IT SHOWS");
    for (enum fbw_test id = 0; id < FBW_TEST_COUNT; id++) {
        const struct fbw_test_info *test = &fbw_tests[id];
        if (fbw_plan_selects(plan, id))
            printf(row, test->name, test->unit, fbw_suite_names[test->suite], test->bytes,
                   test->explanation);
    }
}

static void print_json(const struct fbw_plan *plan)
{
    json_t *tests = fbw_tests_to_json();
    for (int id = FBW_TEST_COUNT - 1; id >= 0; id--)
        if (!fbw_plan_selects(plan, id))
            json_array_remove(tests, (size_t)id);
    fbw_print_json(stdout, tests);
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    int suite = 0;
    int format = 0;
    if (fbw_arg_choice(args, &option_suite, &suite, err) < 0 ||
        fbw_arg_choice(args, &option_format, &format, err) < 0)
        return FBW_EXIT_USAGE;

    struct fbw_plan plan = {.suite = FBW_QUICK + suite};
    int status = 0;
    for (size_t i = 0; status == 0 && i < args->operands.count; i++)
        status = fbw_plan_add_tests(&plan, args->operands.items[i], err) < 0 ? FBW_EXIT_USAGE : 0;
    if (status == 0)
        (format == FBW_FORMAT_JSON ? print_json : print_text)(&plan);
    fbw_plan_clear(&plan);
    return status;
}

const struct fbw_command fbw_command_tests = {
    .name = "tests",
    .operands = "[GLOB]...",
    .summary = "List the tests and what each shows",
    .description = "Lists the tests, or those that match a glob such as 'pattern.*', each with the "
                   "smallest suite that runs it.",
    .options = (const struct fbw_option *const[]){&option_suite, &option_format, NULL},
    .run = run,
};
