/* The network pass: decides who meets whom, has the meetings held, and asks the judge's blame whom
 * to measure again. It does no I/O of its own. */
#ifndef FBW_NETWORK_PASS_H
#define FBW_NETWORK_PASS_H

#include "common/plan.h"
#include "coordinator/judge/policy.h"
#include "coordinator/network/meeting.h"

struct fbw_network_pass {
    const struct fbw_plan *plan;
    const struct fbw_policy *policy;
    const struct fbw_node *const *nodes; /* The agents' records, in the order of their hosts. */
    char *const *leaves;                 /* Each node's leaf switch, or NULL. */
    size_t count;
    bool retest;
    bool beside_load; /* Our own load has the GPUs, so only host memory is used. */

    /* Gives the parties their outcomes, as far as it can. Failing ends the pass. */
    int (*hold)(struct fbw_meetings *meetings, void *context, struct fbw_error *err);
    void *context;
};

/* Whether the plan has anything for a pass over that many hosts to do or to say. */
bool fbw_network_pass_is_due(const struct fbw_plan *plan, size_t hosts);

/* Gives each node a record for the caller with what the pass has learnt, also when it fails. A node
 * that was lost in the pass has the status `partial` there. */
int fbw_measure_network(const struct fbw_network_pass *pass, struct fbw_node **additions,
                        struct fbw_error *err);

/* Puts such an addition into the agent's record. */
void fbw_add_network(struct fbw_node *record, const struct fbw_node *addition);

#endif
