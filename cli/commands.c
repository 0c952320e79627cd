#include "cli/commands.h"

#define ROW(name) &fbw_command_##name,
const struct fbw_command *const fbw_commands[] = {FBW_COMMANDS(ROW) NULL};
