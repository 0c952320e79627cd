/* Collects the findings that blame no node. They are raised rail by rail, and those that differ
 * only in their rail become one. */
#ifndef FBW_NETWORK_FINDINGS_H
#define FBW_NETWORK_FINDINGS_H

#include "coordinator/judge/cohorts.h"

struct fbw_network_context {
    struct fbw_cohorts *cohorts;
    struct fbw_report *report;
    json_t *places; /* Of the report's network findings, by what they are about. */
};

/* The nodes that a finding concerns, by their places among the cohorts' nodes. */
struct fbw_node_places {
    size_t *items;
    size_t count;
};

struct fbw_network_candidate {
    enum fbw_code code;
    enum fbw_verdict severity;
    struct fbw_node_places nodes;
    const char *absent_host; /* A path's other end, if the fleet has no record of it. */
    bool is_path;            /* A waiver or a resolution of either end covers it. */
    const char *rail, *leaf; /* Either may be NULL. */
    const char *tests;       /* The glob of the tests that would show it again, or NULL. */
    const char *action;      /* NULL for the rule's. */
    double loss_percent;
    time_t measured_at;
    char *summary;
    json_t *evidence;
};

/* Takes the candidate's nodes, summary and evidence, and notes in the nodes which of their
 * all-reduces it accounts for. Nothing comes of one that is about none but
 * peers from the store, or that an operator has resolved. */
void fbw_add_network_finding(struct fbw_network_context *context,
                             struct fbw_network_candidate candidate);

/* Sets the candidate's loss, and gives the two figures as its evidence. */
void fbw_set_network_loss(struct fbw_network_candidate *candidate, double measured, double expected,
                          const char *basis);

/* A candidate about the path's two ends. It lacks its sentence, and unless the data was wrong its
 * code. */
struct fbw_network_candidate fbw_candidate_for_path(const struct fbw_rail *rail,
                                                    const struct fbw_path_verdict *path);

/* A warning about the rail's ports that have a transfer from that memory. It lacks its sentence. */
struct fbw_network_candidate fbw_candidate_for_rail(enum fbw_code code, const struct fbw_rail *rail,
                                                    enum fbw_memory memory);

/* Adds the node of the port at that place in the rail, and the date of its transfers. */
void fbw_network_candidate_add(struct fbw_network_candidate *candidate, const struct fbw_rail *rail,
                               size_t at, enum fbw_memory memory);

#endif
