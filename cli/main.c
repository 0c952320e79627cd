/* fleetbw: finds the command, runs it, and is the one place that prints an error. */
#include <errno.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/request.h"
#include "common/json_block.h"
#include "config.h"

/* A check that fails safe goes on, as it does with a bad policy. */
static int check_sources(const struct fbw_command *command, const struct fbw_args *args,
                         struct fbw_error *err)
{
    for (const struct fbw_option *const *option = command->options; *option; option++)
        if (!fbw_arg_given(args, &fbw_option_fail_safe) &&
            fbw_arg_check_source(args, *option, err) < 0)
            return -1;
    return 0;
}

static int run_command(const char *name, char *const *argv, struct fbw_error *err)
{
    const struct fbw_command *command = NULL;
    for (const struct fbw_command *const *row = fbw_commands; *row; row++)
        if (strcmp((*row)->name, name) == 0)
            command = *row;
    if (!command)
        return fbw_exit_with(FBW_EXIT_USAGE, err, "unknown command '%.60s'; see `fleetbw --help`",
                             name);

    struct fbw_args args;
    int status = fbw_args_parse(command, argv, &args, err) < 0 ? FBW_EXIT_USAGE : 0;
    if (status == 0 && args.wants_help)
        fbw_write_command_help(stdout, command);
    else if (status == 0)
        status = check_sources(command, &args, err) < 0 ? FBW_EXIT_INPUT : command->run(&args, err);
    fbw_args_clear(&args);
    return status;
}

static int dispatch(char *const *argv, struct fbw_error *err)
{
    if (!argv[0])
        return fbw_exit_with(FBW_EXIT_USAGE, err, "name a command; see `fleetbw --help`");
    if (strcmp(argv[0], "--version") == 0) {
        puts(PACKAGE_STRING);
        return 0;
    }
    if (strcmp(argv[0], "--help") != 0 && strcmp(argv[0], "-h") != 0 &&
        strcmp(argv[0], "help") != 0)
        return run_command(argv[0], argv + 1, err);
    if (argv[1])
        return run_command(argv[1], (char *[]){"--help", NULL}, err);
    fbw_write_overview(stdout, fbw_commands);
    return 0;
}

int main(int argc, char **argv)
{
    struct fbw_error err = {""};
    fbw_json_block_install();
    int status = dispatch(argv + (argc > 0), &err);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status < FBW_EXIT_USAGE)
        status = fbw_exit_with(FBW_EXIT_OUTPUT, &err, "cannot write to standard output: %s",
                               strerror(errno));
    if (status >= FBW_EXIT_USAGE)
        fprintf(stderr, "fleetbw: %s\n", err.text);
    return status;
}
