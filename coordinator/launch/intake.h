/* Turns what agents say, and their silence, into records in a ledger. */
#ifndef FBW_INTAKE_H
#define FBW_INTAKE_H

#include "common/message.h"
#include "coordinator/launch/ledger.h"

/* The caller sets the first four members and zeroes the rest, then begins a pass. */
struct fbw_intake {
    const struct fbw_site *site;
    const struct fbw_plan *plan;
    struct fbw_ledger *ledger;
    const struct fbw_policy *policy;

    struct fbw_host_intake *hosts; /* As the site's hosts. */
    size_t hosts_settled;
    bool has_findings; /* Some host has sent its record or is to blame. */
    char *own_failure; /* The first reason for which we could not measure a host. */

    /* Of the pass under way. */
    bool is_retest;
    size_t hosts_done;
    double shares_done; /* A host counts from 0 to 1. */
    char *doing;
};

void fbw_intake_begin_pass(struct fbw_intake *intake, bool is_retest);

int fbw_intake_message(struct fbw_intake *intake, const struct fbw_host *host,
                       struct fbw_message *message, struct fbw_error *err);
int fbw_intake_loss(struct fbw_intake *intake, const struct fbw_host *host, bool is_to_blame,
                    const char *reason, struct fbw_error *err);

/* Every host that is still awaited is unreached, for this reason. */
int fbw_intake_cut_off(struct fbw_intake *intake, const char *reason, struct fbw_error *err);
void fbw_intake_clear(struct fbw_intake *intake);

#endif
