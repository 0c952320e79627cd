/* The table of rules: a row for each code. Rules are tried in the order of the codes. */
#ifndef FBW_RULES_H
#define FBW_RULES_H

#include "coordinator/judge/context.h"

typedef void fbw_node_rule(struct fbw_node_context *context);
typedef void fbw_card_rule(struct fbw_node_context *context, const struct fbw_judged_gpu *card);
typedef void fbw_pair_rule(struct fbw_node_context *context, const struct fbw_judged_pair *pair);

typedef void fbw_port_rule(struct fbw_node_context *context, const struct fbw_judged_port *port);

struct fbw_rule {
    enum fbw_kind kind;
    enum fbw_verdict severity;
    fbw_node_rule *of_node;
    fbw_card_rule *of_card;
    fbw_pair_rule *of_pair;
    fbw_port_rule *of_port;
    unsigned symptom, explains; /* Bits of enum fbw_symptom. */
    bool bounded;    /* It explains a rate only as far as the card's clocks or power limit fell. */
    bool under_load; /* Its evidence is as old as the card's last load. */
    bool on_rates;   /* A second reading can overturn it. */
    bool event;      /* It tells of one run, so it is never "cleared". */
    const char *action;
};

extern const struct fbw_rule fbw_rules[FBW_CODE_COUNT];

void fbw_apply_rule(struct fbw_node_context *context, enum fbw_code code);

/* node/presence.c */
fbw_node_rule fbw_rule_node_silent, fbw_rule_node_not_measured, fbw_rule_gpu_missing;
fbw_card_rule fbw_rule_gpu_failed;

/* node/unmeasured.c */
fbw_node_rule fbw_rule_record_unreadable, fbw_rule_stale, fbw_raise_if_network_was_not_measured;
fbw_card_rule fbw_rule_gpu_busy, fbw_rule_gpu_not_measured;

/* node/driver.c and xids.c */
fbw_node_rule fbw_rule_driver_error, fbw_rule_fabric_not_ready, fbw_raise_if_job_lacks_cuda;
fbw_card_rule fbw_rule_reset_required, fbw_rule_xid_error;

/* node/wrong_results.c */
fbw_node_rule fbw_rule_node_corruption;
fbw_card_rule fbw_rule_implausible_gpu, fbw_rule_card_corruption;
fbw_pair_rule fbw_rule_implausible_pair, fbw_rule_pair_corruption;

/* node/pcie.c */
fbw_card_rule fbw_rule_pcie_width, fbw_rule_pcie_gen, fbw_rule_link_limited, fbw_rule_pcie_replays;

/* node/host_copies.c */
fbw_node_rule fbw_rule_host_memory_slow;
fbw_card_rule fbw_rule_numa_misplaced, fbw_rule_host_link_slow, fbw_rule_overlap_lost;

/* node/clocks.c */
fbw_card_rule fbw_rule_power_brake, fbw_rule_thermal_throttle, fbw_rule_power_limit_low,
    fbw_rule_clock_low;

/* node/device.c */
fbw_card_rule fbw_rule_memory_slow, fbw_rule_pattern_slow, fbw_rule_compute_slow,
    fbw_rule_sustained_slow;

/* node/memory_errors.c */
fbw_card_rule fbw_rule_ecc_off, fbw_rule_ecc_errors, fbw_rule_row_remap_failed,
    fbw_rule_row_remap_pending, fbw_rule_memory_worn, fbw_rule_inforom_corrupt;

/* node/nvlink.c and pairs.c */
fbw_node_rule fbw_rule_node_peer_failed, fbw_rule_peer_slow;
fbw_card_rule fbw_rule_nvlink_down, fbw_rule_nvlink_errors;
fbw_pair_rule fbw_rule_peer_failed, fbw_rule_acs_redirect;

/* network/port_presence.c and port_links.c */
fbw_node_rule fbw_rule_port_down;
fbw_port_rule fbw_rule_port_degraded, fbw_rule_port_errors, fbw_rule_port_drift;

/* network/port_transfers.c and gpudirect.c */
fbw_port_rule fbw_rule_port_unreachable, fbw_rule_rdma_unused, fbw_rule_port_slow,
    fbw_rule_port_regression, fbw_rule_port_corruption, fbw_rule_gpudirect_off;

/* network/collectives.c. What blames no node is raised in fabric_*.c, and its rows have no
 * function. */
fbw_node_rule fbw_rule_collective_failed, fbw_rule_collective_slow,
    fbw_raise_if_all_reduce_regressed, fbw_raise_if_sums_are_wrong;

/* node/floors.c */
fbw_node_rule fbw_rule_node_under_floor;
fbw_card_rule fbw_rule_gpu_under_floor;
fbw_pair_rule fbw_rule_pair_under_floor;
fbw_port_rule fbw_rule_port_under_floor;

/* node/drift.c */
fbw_node_rule fbw_rule_driver_drift;
fbw_card_rule fbw_rule_card_drift;

/* node/past.c */
fbw_node_rule fbw_rule_node_regression;
fbw_card_rule fbw_rule_gpu_regression, fbw_rule_card_swapped;

#endif
