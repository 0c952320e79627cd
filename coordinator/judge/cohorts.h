/* The fleet sorted into like groups, in one pass, so that no rule needs to scan it. */
#ifndef FBW_COHORTS_H
#define FBW_COHORTS_H

#include "coordinator/judge/groups.h"
#include "coordinator/judge/settings.h"

struct fbw_judged_gpu {
    const struct fbw_gpu *gpu;
    const struct fbw_facts *facts;
    bool busy;
    bool implausible; /* Its figures are not even compared with the others. */
    bool joins;       /* Its figures are among those that the others are compared with. */
    bool c2c;         /* Its PCIe facts are placeholders. */
    time_t loaded_at; /* Of its newest result, else of the record. */
    double nvlinks_asked, power_cap_w; /* By the policy, or NAN. */
    double cap_ratio;                  /* A deliberate power cap over the default limit, else 1. */

    struct fbw_like_group *like;          /* Like GPUs, */
    struct fbw_like_group *on_like_nodes; /* on like nodes, */
    struct fbw_like_group *linked;        /* with the same negotiated link, */
    struct fbw_like_group *linked_slot;   /* in the same slot. */
    struct fbw_like_group *slot; /* The same slot on like nodes. Both NULL if it is unknown. */
};

/* One direction of a pair. */
struct fbw_judged_link {
    const struct fbw_link *link;
    struct fbw_like_group *like;
    bool over_pcie;
};

/* The series that show how fast a node's pairs beyond one switch are: all, and each end's. */
enum { FBW_FARTHER_VIEWS = 3 };

struct fbw_judged_pair {
    int ends[2];                           /* Indices, rising. */
    const struct fbw_judged_gpu *cards[2]; /* NULL for a GPU that the record lacks. */
    struct fbw_judged_link ways[2];
    size_t way_count;
    bool joins, implausible;                           /* Both ends join; either is implausible. */
    struct fbw_like_group *farther[FBW_FARTHER_VIEWS]; /* NULL on a node without `switch` pairs. */
};

struct fbw_judged_node {
    const struct fbw_member *member;
    const struct fbw_node *node;
    struct fbw_expectation asked; /* By the policy. */
    struct fbw_like_group *like;  /* Like nodes. */
    struct fbw_judged_gpu *cards; /* In the record's order. */
    struct fbw_judged_pair *pairs;
    size_t pair_count;
};

struct fbw_cohorts {
    const struct fbw_policy *policy;
    struct fbw_like_groups groups;
    struct fbw_judged_node *nodes; /* One a member, in the order of hosts. */
    size_t node_count;
};

void fbw_cohorts_build(struct fbw_cohorts *cohorts, const struct fbw_fleet *fleet,
                       const struct fbw_policy *policy);
void fbw_cohorts_clear(struct fbw_cohorts *cohorts);

/* A fact as it stands in its series: text as a number. */
double fbw_cohorts_fact(struct fbw_cohorts *cohorts, const struct fbw_facts *facts,
                        enum fbw_fact fact);

/* Whether the run was given only some of the node's GPUs, and left the others out. */
bool fbw_is_partial_view(const struct fbw_node *node);

#endif
