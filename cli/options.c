#include "cli/options.h"

const struct fbw_option fbw_option_store = {
    .name = "store",
    .value = "DIR",
    .help = "The folder that holds the runs",
    .variable = "FLEETBW_STORE",
    .fallback = "./fleetbw-store",
};

const struct fbw_option fbw_option_policy = {
    .name = "policy",
    .value = "FILE",
    .help = "The site's thresholds, expectations and waivers",
    .variable = "FLEETBW_POLICY",
};
