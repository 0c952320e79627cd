/* fleetbw config */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"

static const struct fbw_option *const options[FBW_SETTING_COUNT] = {
    [FBW_SETTING_STORE] = &fbw_option_store, [FBW_SETTING_POLICY] = &fbw_option_policy};

static void describe(const struct fbw_args *args, const struct fbw_option *option)
{
    const char *value = fbw_arg(args, option);
    printf("%-7s %s", option->name, value ? value : "none");
    if (value == option->fallback)
        puts(" (the default)");
    else if (value == fbw_site_file_value(&args->site_file, option->name))
        printf(" (from %s)\n", args->site_file.path);
    else
        printf(" (from $%s)\n", option->variable);
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    if (args->site_file.error && args->operands.count == 0)
        return fbw_exit_with(FBW_EXIT_INPUT, err, "%s", args->site_file.error);
    if (args->operands.count == 0) {
        for (size_t i = 0; i < FBW_SETTING_COUNT; i++)
            describe(args, options[i]);
        return 0;
    }
    if (args->operands.count > 1)
        return fbw_exit_with(FBW_EXIT_USAGE, err,
                             "config only shows a setting; to change one, edit fleetbw.conf");
    int setting = 0;
    if (fbw_choose("the setting", args->operands.items[0], fbw_setting_names, FBW_SETTING_COUNT,
                   &setting, err) < 0)
        return FBW_EXIT_USAGE;
    if (fbw_arg_check_source(args, options[setting], err) < 0)
        return FBW_EXIT_INPUT;
    const char *value = fbw_arg(args, options[setting]);
    if (value != options[setting]->fallback)
        puts(value);
    return 0;
}

const struct fbw_command fbw_command_config = {
    .name = "config",
    .operands = "[store|policy]",
    .summary = "Show which store and policy the commands use",
    .description =
        "A site names its store and policy once, in lines such as `store = /srv/fleetbw` of "
        "fleetbw.conf. That file is $FLEETBW_CONFIG, else PREFIX/etc/fleetbw.conf, else "
        "/etc/fleetbw.conf. An option or an environment variable wins over it.\n"
        "With the name of a setting, this prints its value alone, or nothing if it is not set.",
    .options = (const struct fbw_option *const[]){NULL},
    .run = run,
};
