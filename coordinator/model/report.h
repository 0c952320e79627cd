/* What the judge concludes. A report borrows from its fleet, which must outlive it. */
#ifndef FBW_REPORT_H
#define FBW_REPORT_H

#include "common/stats.h"
#include "coordinator/model/fleet.h"

/* From best to worst. A severity is the verdict that a finding brings; a note brings FBW_OK. */
enum fbw_verdict { FBW_OK, FBW_UNKNOWN, FBW_WARNING, FBW_CRITICAL, FBW_VERDICT_COUNT };
#define FBW_NOTE FBW_OK

enum fbw_kind { FBW_MISCONFIGURED, FBW_DEGRADED, FBW_UNMEASURED, FBW_KIND_COUNT };
enum fbw_state { FBW_NEW, FBW_STILL_THERE, FBW_CLEARED, FBW_STATE_COUNT };

extern const char *const fbw_verdict_names[FBW_VERDICT_COUNT];
extern const char *const fbw_severity_names[FBW_VERDICT_COUNT];
extern const char *const fbw_kind_names[FBW_KIND_COUNT];
extern const char *const fbw_state_names[FBW_STATE_COUNT];

struct fbw_finding {
    enum fbw_code code;
    enum fbw_kind kind;
    enum fbw_verdict severity;
    const struct fbw_node *node; /* NULL for one that blames no node: see fbw_network_report. */
    int *gpus; /* Indices, rising. None for a finding about the node itself, or about ports. */
    size_t gpu_count;
    struct fbw_strings ports;     /* Their names; without a node, those of the rails. */
    bool crosses_nodes;           /* It is about a node's all-reduces with other nodes. */
    char *leaf;                   /* Without a node: the switch, if it is about one; */
    struct fbw_strings hosts;     /* the hosts that it concerns; */
    enum fbw_source source;       /* and where their records came from. */
    struct fbw_subject *subjects; /* What it is about, by stable ID. */
    size_t subject_count;
    double loss_percent; /* Its worst shortfall, or that of a symptom; 0 if it has none. */
    char *summary, *action;
    json_t *evidence; /* An object. */
    enum fbw_state state;
    time_t since;
    time_t measured_at; /* Of its evidence, which in the fleet view may be older than the node. */
    char *waiver;       /* The policy's reason, if it is waived; it then changes no verdict. */
    time_t waiver_expires;
    struct fbw_strings retest; /* Tests whose second reading could overturn it. */
};

/* Like GPUs, with the spread of each figure among those that joined. */
struct fbw_cohort {
    char *label;
    size_t gpu_count;
    double pin_rate;
    struct fbw_spread figures[FBW_TEST_COUNT];
};

struct fbw_gpu_report {
    const struct fbw_gpu *gpu;
    enum fbw_verdict verdict;
    bool usable;                     /* Its figures are its own: undisturbed and possible. */
    const struct fbw_cohort *cohort; /* NULL if it has none. */
    struct fbw_results expected;     /* For headline tests: a healthy card's figure, as `median`. */
    bool is_assumed[FBW_TEST_COUNT]; /* That figure rests neither on peers nor on a finding. */
};

/* One direction of a pair. A large fleet has seven for each GPU, so it is kept small. */
struct fbw_link_report {
    bool usable, write_is_assumed, read_is_assumed;
    float expected_write, expected_read; /* What a healthy pair gives, or NAN. */
};

struct fbw_port_report {
    const struct fbw_port *port;
    enum fbw_verdict verdict;
    bool in_use;                 /* It is up, or should be. An uncabled port is not counted. */
    size_t rail;                 /* Its place among the report's rails. */
    struct fbw_results expected; /* A healthy port's figures, each as `median`. */
};

struct fbw_node_report {
    const struct fbw_member *member;
    enum fbw_verdict verdict;            /* The worst of its own findings and its GPUs'. */
    struct fbw_gpu_report *gpus;         /* As many as its record has, in that order. */
    struct fbw_link_report *links;       /* The same. */
    struct fbw_port_report *ports;       /* The same. */
    struct fbw_results expected;         /* For the node's own headline tests. */
    const struct fbw_finding **findings; /* Its own and its GPUs', worst first. */
    size_t finding_count;
};

/* The ports that have one place on like nodes. Its text is borrowed from their records. */
struct fbw_rail_report {
    const char *name, *platform, *link_layer;
    size_t port_count, active_count;
    double rate_gbit_per_s;      /* The median line rate, or NAN. */
    struct fbw_results expected; /* A healthy port's figures, each as `median`. */
    struct fbw_spread figures[FBW_TEST_COUNT];
};

/* One leaf on one rail. */
struct fbw_switch_report {
    const char *name; /* Borrowed. */
    size_t rail;
    struct fbw_strings hosts;
    enum fbw_verdict verdict;    /* Unknown if the transfers did not show how fast it is. */
    double throughput, expected; /* GB/s to other leaves, and a healthy leaf's; or NAN. */
    time_t measured_at;
};

struct fbw_network_report {
    struct fbw_finding *findings; /* Those that blame no node, worst first; waived ones last. */
    size_t finding_count;
    struct fbw_finding *cleared; /* Those that have just ended. Each borrows from the view. */
    size_t cleared_count;
    struct fbw_rail_report *rails;
    size_t rail_count;
    struct fbw_switch_report *switches;
    size_t switch_count;
    size_t port_count, ports_by_verdict[FBW_VERDICT_COUNT]; /* Of the ports in use. */
};

struct fbw_report {
    const struct fbw_fleet *fleet;
    const char *policy_path;  /* Borrowed from the policy that judged it; NULL for the defaults. */
    unsigned policy_checksum; /* The CRC-32 of that file. */
    double max_age_s;         /* That policy's; NAN if it has none. */
    enum fbw_verdict verdict;
    size_t gpu_count, gpus_by_verdict[FBW_VERDICT_COUNT];
    bool simulated;                /* Any reported record is. */
    time_t oldest_at, newest_at;   /* Of the reported records. */
    time_t changes_at;             /* When data next goes stale or a waiver expires; 0 if never. */
    struct fbw_node_report *nodes; /* In fbw_compare_hosts order. */
    size_t node_count;
    struct fbw_finding *findings; /* Those that stand, worst first; waived ones last. */
    size_t finding_count;
    struct fbw_finding *cleared; /* Those that the newest measurement of their host cleared. */
    size_t cleared_count;
    struct fbw_cohort *cohorts;
    size_t cohort_count;
    struct fbw_network_report network;
    struct fbw_strings limits; /* Sentences on the evidence that was lacking. */
};

void fbw_worsen(enum fbw_verdict *verdict, enum fbw_verdict to);

/* The verdict that a finding brings: its severity, unless it is waived. */
enum fbw_verdict fbw_finding_weight(const struct fbw_finding *finding);

const struct fbw_node_report *fbw_report_node(const struct fbw_report *report, const char *host);

/* Replaces each name by the one under which the report has that host, with or without a domain. */
void fbw_report_respell_hosts(const struct fbw_report *report, struct fbw_strings *hosts);
bool fbw_finding_names_gpu(const struct fbw_finding *finding, int index);
bool fbw_finding_names_port(const struct fbw_finding *finding, const char *name);

/* Keeps them rising, each once. */
void fbw_finding_add_gpu(struct fbw_finding *finding, int index);

/* A new reference. */
json_t *fbw_finding_to_json(const struct fbw_finding *finding);
void fbw_finding_clear(struct fbw_finding *finding);
void fbw_report_clear(struct fbw_report *report);

#endif
