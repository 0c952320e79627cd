/* Every command, in the order that help lists them. Each stands in a file of its own name. */
#ifndef FBW_COMMANDS_H
#define FBW_COMMANDS_H

#include "cli/command.h"

/* clang-format off */
#define FBW_COMMANDS(X) \
    X(run) X(check) X(report) X(serve) X(sweep) X(diff) X(baseline) \
    X(drain) X(resume) X(resolve) \
    X(waive) X(policy) X(config) X(prune) X(tests)
/* clang-format on */

#define DECLARE(name) extern const struct fbw_command fbw_command_##name;
FBW_COMMANDS(DECLARE)
#undef DECLARE

extern const struct fbw_command *const fbw_commands[]; /* Ended by NULL. */

#endif
