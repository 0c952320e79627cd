/* A run's network pass: takes the agents' records from the ledger, measures, and puts them back. */
#ifndef FBW_LAUNCH_NETWORK_H
#define FBW_LAUNCH_NETWORK_H

#include "coordinator/launch/ledger.h"
#include "coordinator/launch/traffic.h"

struct fbw_network_survey {
    struct fbw_traffic_site traffic;
    const struct fbw_policy *policy;
    bool retest;
    bool beside_load;  /* Our own load has the GPUs, so only host memory is used. */
    const char *doing; /* Set as it goes, for `on_tick` to show. */
};

/* About how long a pass over healthy hosts takes. */
double fbw_network_expected_s(const struct fbw_plan *plan, size_t hosts);

/* `records` and `additions` are as the site's hosts; fbw_measure_network describes the latter. */
int fbw_survey_network(struct fbw_network_survey *survey, const struct fbw_node *const *records,
                       struct fbw_node **additions, struct fbw_error *err);

/* The same for the records in the ledger, which keeps what was measured even if the pass fails. */
int fbw_survey_and_store_network(struct fbw_network_survey *survey, struct fbw_ledger *ledger,
                                 struct fbw_error *err);

#endif
