/* Help for a terminal, from the table of commands. */
#ifndef FBW_HELP_H
#define FBW_HELP_H

#include "cli/command.h"

void fbw_write_overview(FILE *out, const struct fbw_command *const *commands, size_t count);
void fbw_write_command_help(FILE *out, const struct fbw_command *command);

#endif
