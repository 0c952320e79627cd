/* Options that most commands take. */
#ifndef FBW_OPTIONS_H
#define FBW_OPTIONS_H

#include "cli/command.h"

extern const struct fbw_option fbw_option_store, fbw_option_policy;

#endif
