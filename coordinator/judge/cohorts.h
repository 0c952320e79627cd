/* The fleet sorted into groups of like hardware, in one pass, so that no rule needs to scan it. */
#ifndef FBW_COHORTS_H
#define FBW_COHORTS_H

#include "coordinator/judge/datasheets.h"
#include "coordinator/judge/groups.h"
#include "coordinator/judge/network/rail_blame.h"
#include "coordinator/judge/settings.h"

struct fbw_judged_gpu {
    const struct fbw_gpu *gpu;
    const struct fbw_facts *facts;
    const struct fbw_datasheet *datasheet;
    struct fbw_expectation asked; /* By the policy. */
    bool busy;
    bool implausible; /* One of its figures is impossible, so none sets the bar for peers. */
    bool is_usable;   /* Its figures are among those that the others are compared with. */
    bool c2c;         /* It reaches the host over C2C, and its PCIe facts are placeholders. */
    time_t loaded_at; /* Of its newest result, else of the record. */
    double nvlinks;   /* Those that are up; NAN if that is unknown, or MIG has turned them off. */
    double cap_ratio; /* A deliberate power cap over the default limit, else 1. */
    double place;     /* A number that stands for its slot, or failing that for its index. */

    struct fbw_like_group *like;          /* Like GPUs. */
    struct fbw_like_group *on_like_nodes; /* Those of `like` that are on like nodes. */
    struct fbw_like_group *linked;        /* Those of `on_like_nodes` with the same host link. */
    struct fbw_like_group *linked_slot;   /* Those of `linked` in the same slot, or NULL. */
    struct fbw_like_group *slot;          /* Whatever like nodes have in that slot, or NULL. */
};

/* One direction of a pair. */
struct fbw_judged_link {
    const struct fbw_link *link;
    struct fbw_like_group *like;      /* Links of like nodes that are wired alike. */
    struct fbw_like_group *like_slot; /* Those of `like` between the same two slots. */
    struct fbw_like_group *slot;      /* Whatever joins those two slots on like nodes. */
    bool over_pcie;
};

/* The properties of a link that are compared by slot. */
enum fbw_link_property { FBW_LINK_PATH, FBW_LINK_DIRECT, FBW_LINK_NVLINKS };

/* The series that show how fast a node's pairs beyond one switch are: all, and each end's. */
enum { FBW_FARTHER_VIEWS = 3 };

struct fbw_judged_pair {
    int ends[2];                           /* Indices, rising. */
    const struct fbw_judged_gpu *cards[2]; /* NULL for a GPU that the record lacks. */
    struct fbw_judged_link directions[2];
    size_t direction_count;
    const struct fbw_subject_past *past; /* NULL if it has none. */
    bool implausible; /* A figure of the pair, or of either end, is impossible. */
    bool is_usable;   /* It is plausible, and both ends are usable. */
    struct fbw_like_group *farther[FBW_FARTHER_VIEWS]; /* NULL on a node without `switch` pairs. */
};

struct fbw_judged_rail {
    const struct fbw_rail *rail;
    struct fbw_rail_blame blame[FBW_MEMORY_COUNT];
};

struct fbw_judged_port {
    const struct fbw_port *port;
    const struct fbw_facts *facts;
    const struct fbw_judged_rail *rail;
    size_t at; /* Its place in the rail. */
    const struct fbw_port_verdict *verdicts[FBW_MEMORY_COUNT];
    const struct fbw_subject_past *past; /* NULL if it has none. */
    bool is_active;
    struct fbw_like_group *like;          /* The active ports of its rail, on like nodes. */
    struct fbw_like_group *like_adapters; /* Those of `like` with the same adapter. */
    /* Once its node is judged: a finding there accounts for poor transfers from that memory. */
    bool is_at_fault[FBW_MEMORY_COUNT];
};

/* Like nodes of one size, as a rail whose transfers are their all-reduces in groups of two. */
struct fbw_judged_groups {
    struct fbw_rail rail;
    struct fbw_rail_blame blame;
};

/* A run of a node with two good partners, which are chosen once every node has been judged. */
struct fbw_retest_offer {
    const char *tests;           /* A glob; NULL if nothing is offered. */
    const struct fbw_rail *rail; /* Where to find the partners, or NULL. */
    const struct fbw_rail_blame *blame;
    size_t at;      /* The node's place in the rail, or SIZE_MAX. */
    size_t finding; /* The place of the finding among the report's. */
};

struct fbw_judged_network {
    struct fbw_rails sorted;
    struct fbw_judged_rail *rails; /* As `sorted`. */
    struct fbw_judged_groups *groups;
    size_t group_count;
    const struct fbw_judged_port *
        *usual_ports; /* One for each place that most like nodes have up. */
    size_t usual_port_count;
    struct fbw_retest_offer *offers;
    size_t offer_count;
};

struct fbw_judged_node {
    const struct fbw_member *member;
    const struct fbw_node *node;
    const char *pci_device_id;    /* Of its commonest model, or NULL. */
    struct fbw_expectation asked; /* By the policy. */
    struct fbw_like_group *like;  /* Like nodes. */
    bool was_shared;              /* See fbw_host_was_shared. */
    struct fbw_judged_gpu *cards; /* In the record's order. */
    struct fbw_judged_pair *pairs;
    size_t pair_count;

    struct fbw_like_group *of_same_size;    /* Like nodes that list as many GPUs. */
    struct fbw_like_group *cabled_alike;    /* Like nodes that should have the same ports. */
    struct fbw_judged_port *ports;          /* In the record's order. */
    struct fbw_port all_reduces;            /* Those in groups, as transfers. */
    const struct fbw_judged_groups *groups; /* Both are NULL if it had no all-reduce. */
    const struct fbw_port_verdict *in_groups;
    bool has_fault; /* Once it is judged: it has a warning or a critical finding, even a waived one.
                     */
    unsigned explains; /* Once it is judged: the symptoms that its findings account for. */
};

struct fbw_cohorts {
    const struct fbw_policy *policy;
    double test_thresholds[FBW_TEST_COUNT]; /* The value of the key that each test's row names. */
    struct fbw_like_groups groups;
    struct fbw_judged_node *nodes; /* One a member, in the order of hosts. */
    size_t node_count;
    struct fbw_judged_network network;
};

/* The caller then adds the rails, and closes the groups. */
void fbw_cohorts_build(struct fbw_cohorts *cohorts, const struct fbw_fleet *fleet,
                       const struct fbw_policy *policy);
void fbw_cohorts_clear(struct fbw_cohorts *cohorts);

/* The node of that name, or NULL. */
const struct fbw_judged_node *fbw_cohorts_node(const struct fbw_cohorts *cohorts, const char *host);

/* A fact as it stands in its series, where text is a number. */
double fbw_cohorts_fact(struct fbw_cohorts *cohorts, const struct fbw_facts *facts,
                        enum fbw_fact fact);

/* Adds a known fact to the group's series of it. A NULL group takes nothing. */
void fbw_cohorts_add_fact(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                          const struct fbw_facts *facts, enum fbw_fact fact);

/* The newest of the GPU's memory results that has a figure, or NULL. */
const struct fbw_result *fbw_memory_result(const struct fbw_gpu *gpu);

/* Whether nothing else ran on the node while the figure was taken. That matters to those of the
 * node itself, such as numa.read, and to any copy over PCIe. */
bool fbw_was_alone(const struct fbw_judged_node *judged, const struct fbw_result *result);

/* The nodes with which that figure of the node is compared. */
struct fbw_like_group *fbw_node_cohort(const struct fbw_judged_node *judged, enum fbw_test test);

/* Whether it is the plain interface that is listed only because no RDMA port of the node is up. */
bool fbw_port_stands_in(const struct fbw_node *node, const struct fbw_port *port);

#endif
