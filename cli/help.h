/* Help for a terminal, from the table of commands. */
#ifndef FBW_HELP_H
#define FBW_HELP_H

#include "cli/command.h"

void fbw_write_overview(FILE *out, const struct fbw_command *const *commands);
void fbw_write_command_help(FILE *out, const struct fbw_command *command);

/* The option's help with its default, for the caller. */
char *fbw_option_help(const struct fbw_option *option);

#endif
