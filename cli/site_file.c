#include "cli/site_file.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/lines.h"
#include "common/text.h"

enum { BYTES_MAX = 64 << 10 };
const char *const fbw_setting_names[FBW_SETTING_COUNT] = {"store", "policy"};

/* A file that we may not look at, or a broken link, is there: reading it then says what is wrong.
 */
static bool is_there(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

static char *find_file(void)
{
    static const char system_wide[] = "/etc/fleetbw.conf";
    const char *named = getenv("FLEETBW_CONFIG");
    if (named && *named)
        return fbw_strdup(named);
    char *program = realpath("/proc/self/exe", NULL);
    char *path = fbw_format("%s%s", program ? dirname(dirname(program)) : "", system_wide);
    free(program);
    if (!is_there(path))
        fbw_set_text(&path, is_there(system_wide) ? system_wide : NULL);
    return path;
}

static char *unquoted(char *value)
{
    size_t length = strlen(value);
    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* Takes "store = DIR", or the line of a shell script that sets FLEETBW_STORE. */
static int read_line(char *line, void *context, struct fbw_error *err)
{
    struct fbw_site_file *file = context;
    char *equals = strchr(line, '=');
    if (!equals)
        return fbw_fail(err, "'%.60s' is not like store = /srv/fleetbw", line);
    *equals = '\0';
    char *variable = strcasestr(line, "FLEETBW_");
    const char *name = fbw_trim(variable ? variable + strlen("FLEETBW_") : line);
    const char *value = unquoted(fbw_trim(equals + 1));
    int setting = 0;
    if (fbw_choose("the setting", name, fbw_setting_names, FBW_SETTING_COUNT, &setting, err) < 0)
        return -1;
    if (file->values[setting])
        return fbw_fail(err, "%s is set twice", name);
    if (*value != '/')
        return fbw_fail(err, "%s is '%.60s'; give the whole path, from / on", name, value);
    file->values[setting] = fbw_strdup(value);
    return 0;
}

static void clear_values(struct fbw_site_file *file)
{
    for (size_t i = 0; i < FBW_SETTING_COUNT; i++)
        fbw_set_text(&file->values[i], NULL);
}

void fbw_site_file_load(struct fbw_site_file *file)
{
    *file = (struct fbw_site_file){.path = find_file()};
    struct fbw_error err;
    if (!file->path || fbw_read_lines(file->path, BYTES_MAX, read_line, file, &err) == 0)
        return;
    clear_values(file);
    file->error = fbw_strdup(err.text);
}

const char *fbw_site_file_value(const struct fbw_site_file *file, const char *name)
{
    for (size_t i = 0; i < FBW_SETTING_COUNT; i++)
        if (strcmp(name, fbw_setting_names[i]) == 0)
            return file->values[i];
    return NULL;
}

void fbw_site_file_clear(struct fbw_site_file *file)
{
    clear_values(file);
    free(file->path);
    free(file->error);
}
