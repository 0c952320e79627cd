/* Gets every host's last word, or finds out whose fault it is that there is none.
 *
 * One launch goes to all hosts. Those that do not finish are launched again in ever smaller groups,
 * and at last apart, without MPI. A host that fails even then is blamed, but only if the launcher
 * afterwards still reaches another. */
#ifndef FBW_GATHER_H
#define FBW_GATHER_H

#include "coordinator/launch/pool.h"

struct fbw_gather {
    struct fbw_site *site; /* Its launcher changes if the first choice does not work. */
    const struct fbw_plan *plan;
    const struct fbw_host **hosts; /* In the site's order. */
    size_t host_count;
    int patience_s;
    double deadline_s;

    struct fbw_listener listener;
    /* A host that will not answer. These two get the listener's context. */
    int (*on_loss)(const struct fbw_host *host, bool is_to_blame, const char *reason, void *context,
                   struct fbw_error *err);
    void (*on_note)(const char *note, void *context);
};

/* On success each host has sent its last message or has been reported lost. On failure the rest
 * were cut off, for the reason in `err`. No launcher is left running either way. */
int fbw_gather(const struct fbw_gather *gather, struct fbw_error *err);

#endif
