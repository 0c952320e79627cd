#include "cli/options.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/file.h"
#include "common/memory.h"

const struct fbw_option fbw_option_store = {
    .name = "store",
    .value = "DIR",
    .help = "The folder that holds the runs",
    .variable = "FLEETBW_STORE",
    .in_site_file = true,
    .fallback = "./fleetbw-store",
};

const struct fbw_option fbw_option_policy = {
    .name = "policy",
    .value = "FILE",
    .help = "The site's thresholds, expectations and waivers",
    .variable = "FLEETBW_POLICY",
    .in_site_file = true,
};

const char *fbw_store_if_any(const struct fbw_args *args)
{
    const char *store = fbw_arg(args, &fbw_option_store);
    return store != fbw_option_store.fallback || fbw_is_folder(store) ? store : NULL;
}

int fbw_require_store(const struct fbw_args *args, struct fbw_error *err)
{
    const char *store = fbw_arg(args, &fbw_option_store);
    if (access(store, F_OK) == 0 || errno != ENOENT)
        return 0;
    return fbw_fail(err, "there is no store at %s%s", store,
                    store == fbw_option_store.fallback
                        ? "; name one with --store, or make one with `fleetbw run`"
                        : "");
}

int fbw_check_store_path(const struct fbw_args *args, bool must_exist, struct fbw_error *err)
{
    const char *store = fbw_arg(args, &fbw_option_store);
    if (must_exist && fbw_require_store(args, err) < 0)
        return -1;
    char *description = fbw_format("%s/run.json", store);
    bool is_run = access(description, F_OK) == 0;
    free(description);
    return is_run ? fbw_fail(err, "%s is one run; name the store that holds it", store) : 0;
}
