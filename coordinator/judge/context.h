/* What the rules see of one node, and what they raise. A candidate finding is about the node, a
 * GPU, a pair or a port. Candidates that a cause explains become its evidence; the rest merge into
 * findings. */
#ifndef FBW_CONTEXT_H
#define FBW_CONTEXT_H

#include "coordinator/judge/cohorts.h"

/* The kinds of symptom. A rule states which one it raises, and which ones it explains. */
enum fbw_symptom {
    FBW_GPUS_MISSING = 1 << 0,
    FBW_GPU_LOST = 1 << 1,
    FBW_GPU_FAILS = 1 << 2,
    FBW_NO_RESULTS = 1 << 3,
    FBW_NVLINKS_DOWN = 1 << 4,
    FBW_PAIR_FAILS = 1 << 5,
    FBW_LOW_CLOCKS = 1 << 6,
    FBW_NO_OVERLAP = 1 << 7,
    FBW_FAR_MEMORY_WINS = 1 << 8,
    FBW_SLOW_HOST_LINK = 1 << 9,
    FBW_SLOW_MEMORY = 1 << 10,
    FBW_SLOW_PATTERNS = 1 << 11,
    FBW_SLOW_COMPUTE = 1 << 12,
    FBW_SLOW_NVLINK_PAIR = 1 << 13,
    FBW_SLOW_PCIE_PAIR = 1 << 14,
    FBW_SLOW_SWITCH = 1 << 15,
    FBW_REMAP_PENDING = 1 << 16,
    FBW_STALLED_CLOCK = 1 << 17, /* Lower than any power limit can hold it. */
    FBW_SLOW_SUSTAINED = 1 << 18,
    FBW_SLOW_HOST_MEMORY = 1 << 19,
    FBW_UNDER_FLOOR = 1 << 20,
    FBW_IN_DOUBT = 1 << 21, /* The fleet view has no figure to vouch for the GPU. */
    FBW_XID_ECC = 1 << 22,
    FBW_XID_REMAP = 1 << 23,
    FBW_XID_NVLINK = 1 << 24,
    FBW_XID_OTHER = 1 << 25,
    FBW_PAIR_REWIRED = 1 << 26, /* It has lost its path, NVLinks or peer access. */
    FBW_SLOW_PORT = 1 << 27,
    FBW_SLOW_ALL_REDUCE = 1 << 28,
    FBW_FAILED_ALL_REDUCE = 1 << 29,
    FBW_WRONG_SUMS = 1 << 30,
    FBW_NO_EVIDENCE = FBW_GPU_LOST | FBW_GPU_FAILS | FBW_NO_RESULTS | FBW_IN_DOUBT,
    FBW_ANY_ALL_REDUCE = FBW_SLOW_ALL_REDUCE | FBW_FAILED_ALL_REDUCE | FBW_WRONG_SUMS,
};

struct fbw_test_set {
    bool has[FBW_TEST_COUNT];
};

/* What each test that fell short should have given; 0 for the others. */
struct fbw_expected {
    double of[FBW_TEST_COUNT];
};

struct fbw_candidate {
    enum fbw_code code;
    enum fbw_kind kind;
    enum fbw_verdict severity;
    unsigned symptom, explains; /* The rule's, unless its function changes them. */
    int gpus[2];                /* None for the node, one for a GPU, two for a pair. */
    size_t gpu_count;
    const char *port; /* Borrowed: the name of the port, if it is about one. It has no GPU then. */
    bool crosses_nodes; /* It is about all-reduces with other nodes, which use the ports too. */
    bool spared[2];     /* That end of the pair is not to blame. */
    double share;       /* Measured over expected, where there is such a thing; else NAN. */
    char *summary;      /* Owned. */
    const char *action; /* Static. */
    json_t *evidence;
    time_t measured_at;
    struct fbw_conditions conditions; /* Of the figure that it cites, if the fold has noted them. */
    struct fbw_expected expected;
    struct fbw_test_set retest;
    struct fbw_retest_offer offer;
    const struct fbw_candidate *cause; /* The standing candidate that explains it. */
    const struct fbw_waiver *waiver;
    const struct fbw_resolution *resolution; /* An operator has ended it, so it is no finding. */
    bool doubts_gpus; /* Its GPU lacks evidence, or all do if it is about the node. */
    bool stood_alone; /* A pass of a burn-in showed it without a cause. */
};

struct fbw_node_context {
    struct fbw_cohorts *cohorts;
    const struct fbw_thresholds *thresholds;
    const struct fbw_judged_node *judged;
    const struct fbw_node *node;
    time_t now;
    time_t changes_at; /* When time alone next changes a candidate; 0 if never. */
    bool is_view;
    enum fbw_code code; /* Of the rule being tried. */
    const struct fbw_rule *rule;
    bool first_readings; /* Judge what a retest replaced. */
    struct fbw_candidate *candidates;
    size_t candidate_count;
};

/* The time of the node's newest record, which in the fleet view may have measured nothing. */
time_t fbw_visited_at(const struct fbw_node_context *context);

/* Raises a candidate of the present rule about a card, or with NULL about the node. The candidate
 * stays where it is until the next is raised. */
struct fbw_candidate *fbw_raise(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                                const char *format, ...) FBW_PRINTF(3);
void fbw_candidate_is_about(struct fbw_candidate *candidate, const struct fbw_judged_pair *pair);
void fbw_say(struct fbw_candidate *candidate, const char *format, ...) FBW_PRINTF(2);
void fbw_say_reason(struct fbw_candidate *candidate, const char *status, const char *reason);
bool fbw_candidate_involves(const struct fbw_candidate *candidate, int index);

/* These add evidence, unless it is unknown. A result also dates the candidate. */
void fbw_cite(struct fbw_candidate *candidate, const char *key, double number);
void fbw_cite_text(struct fbw_candidate *candidate, const char *key, const char *text);
void fbw_cite_result(struct fbw_candidate *candidate, const struct fbw_result *result);
void fbw_cite_fact(struct fbw_candidate *candidate, const struct fbw_facts *facts,
                   enum fbw_fact fact);

void fbw_cite_figure(struct fbw_candidate *candidate, const struct fbw_results *results,
                     enum fbw_test test);
void fbw_cite_aer_counts(struct fbw_candidate *candidate, const struct fbw_facts *facts);

/* A candidate of that code that involves the GPU, or with a negative index one about the node. */
const struct fbw_candidate *fbw_find_candidate(const struct fbw_node_context *context,
                                               enum fbw_code code, int index);

const struct fbw_candidate *fbw_find_port_candidate(const struct fbw_node_context *context,
                                                    enum fbw_code code, const char *name);

/* Whether the GPU lacks evidence, and the finding that said so was ended by hand. */
bool fbw_awaits_measurement(const struct fbw_node_context *context, int index);

/* How many decimals show a figure of about that size. */
int fbw_decimals_for(double figure);

/* How the others of a group, which may be NULL, stand to this fact. */
struct fbw_peer_counts fbw_count_peers_by_fact(const struct fbw_node_context *context,
                                               const struct fbw_like_group *group,
                                               const struct fbw_facts *facts, enum fbw_fact fact);

/* The value that most others of the group share, if this one's differs; else NAN. */
double fbw_usual_value(const struct fbw_node_context *context, const struct fbw_like_group *group,
                       const struct fbw_facts *facts, enum fbw_fact fact);

/* What the store remembers of the card's slot, or NULL. */
const struct fbw_slot *fbw_past_slot(const struct fbw_node_context *context,
                                     const struct fbw_judged_gpu *card);

/* Whether the resolution is about the node as a whole, or about that GPU, which may be NULL. */
bool fbw_resolution_covers(const struct fbw_resolution *resolution, const struct fbw_node *node,
                           const struct fbw_gpu *gpu);

/* Moves `*changes_at` forward to `when`, if that comes sooner. 0 is never. */
void fbw_expect_change(time_t *changes_at, time_t when);

void fbw_node_context_clear(struct fbw_node_context *context);

#endif
