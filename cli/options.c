#include "cli/options.h"

#include "common/file.h"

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
