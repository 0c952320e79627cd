/* Options that most commands take. */
#ifndef FBW_OPTIONS_H
#define FBW_OPTIONS_H

#include "cli/command.h"

extern const struct fbw_option fbw_option_store, fbw_option_policy;

/* For a command that can do without: NULL if no store is named and the default is absent. */
const char *fbw_store_if_any(const struct fbw_args *args);

/* Fails if the store is absent. */
int fbw_require_store(const struct fbw_args *args, struct fbw_error *err);

/* Fails if the store is a run's folder, which would pass for an empty store; and with `must_exist`,
 * if it is absent. */
int fbw_check_store_path(const struct fbw_args *args, bool must_exist, struct fbw_error *err);

#endif
