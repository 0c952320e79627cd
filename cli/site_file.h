/* The site's file, fleetbw.conf, which names the store and the policy once for every command. */
#ifndef FBW_SITE_FILE_H
#define FBW_SITE_FILE_H

#include "common/error.h"

enum fbw_setting { FBW_SETTING_STORE, FBW_SETTING_POLICY, FBW_SETTING_COUNT };
extern const char *const fbw_setting_names[FBW_SETTING_COUNT]; /* As their options are named. */

/* It owns its strings. */
struct fbw_site_file {
    char *path;                      /* NULL if the site has no file. */
    char *values[FBW_SETTING_COUNT]; /* Absolute paths, or NULL. */
    char *error;                     /* Why the file cannot be used; it then sets nothing. */
};

/* Reads $FLEETBW_CONFIG, else etc/fleetbw.conf beside this program's folder, else that of /etc. */
void fbw_site_file_load(struct fbw_site_file *file);

/* NULL if it does not set that name. */
const char *fbw_site_file_value(const struct fbw_site_file *file, const char *name);
void fbw_site_file_clear(struct fbw_site_file *file);

#endif
