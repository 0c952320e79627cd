/* One node before the rules. They raise candidates, each about the node, a GPU or a pair;
 * candidates that a cause explains become its evidence, and the rest merge into findings. */
#ifndef FBW_CONTEXT_H
#define FBW_CONTEXT_H

#include "coordinator/judge/cohorts.h"

/* What a candidate is a case of, and so what can explain it. */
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
    unsigned symptom, explains; /* The rule's, unless its function knows better. */
    int gpus[2];                /* None for the node, one for a GPU, two for a pair. */
    size_t gpu_count;
    bool spared[2];     /* That end of the pair is not to blame. */
    double share;       /* Measured over expected, where there is such a thing; else NAN. */
    char *summary;      /* Owned. */
    const char *action; /* Static. */
    json_t *evidence;
    time_t measured_at;
    struct fbw_expected expected;
    struct fbw_test_set retest;
    const struct fbw_candidate *cause; /* The standing candidate that explains it. */
    const struct fbw_waiver *waiver;
};

struct fbw_node_context {
    struct fbw_cohorts *cohorts;
    const struct fbw_thresholds *thresholds;
    const struct fbw_judged_node *judged;
    const struct fbw_node *node;
    time_t now;
    time_t changes_at;   /* When time alone next changes a candidate; 0 if never. */
    enum fbw_code code;  /* Of the rule being tried. */
    bool first_readings; /* Judge what a retest replaced. */
    struct fbw_candidate *candidates;
    size_t candidate_count;
};

/* Raises a candidate of the present rule about a card, or with NULL about the node. The candidate
 * stays where it is until the next is raised. */
struct fbw_candidate *fbw_raise(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                                const char *format, ...) FBW_PRINTF(3);
void fbw_candidate_is_about(struct fbw_candidate *candidate, const struct fbw_judged_pair *pair);
void fbw_say(struct fbw_candidate *candidate, const char *format, ...) FBW_PRINTF(2);
void fbw_say_reason(struct fbw_candidate *candidate, const char *status, const char *reason);
bool fbw_candidate_involves(const struct fbw_candidate *candidate, int index);

/* Add evidence, unless it is unknown. */
void fbw_cite(struct fbw_candidate *candidate, const char *key, double number);
void fbw_cite_text(struct fbw_candidate *candidate, const char *key, const char *text);
void fbw_cite_result(struct fbw_candidate *candidate,
                     const struct fbw_result *result); /* Dates it too. */
void fbw_cite_fact(struct fbw_candidate *candidate, const struct fbw_facts *facts,
                   enum fbw_fact fact);

/* A candidate of that code that involves the GPU, or with a negative index one about the node. */
const struct fbw_candidate *fbw_find_candidate(const struct fbw_node_context *context,
                                               enum fbw_code code, int index);

/* Whether `count` of `others` are most of them. */
bool fbw_are_most(const struct fbw_node_context *context, size_t count, size_t others);

/* How the others of a group, which may be NULL, stand to this fact. */
struct fbw_peer_counts fbw_count_peers_by_fact(const struct fbw_node_context *context,
                                               const struct fbw_like_group *group,
                                               const struct fbw_facts *facts, enum fbw_fact fact);

/* Moves `*changes_at` forward to `when`, if that comes sooner. 0 is never. */
void fbw_expect_change(time_t *changes_at, time_t when);

void fbw_node_context_clear(struct fbw_node_context *context);

#endif
