/* The inside of a fold, for the files of this folder. */
#ifndef FBW_FOLD_STATE_H
#define FBW_FOLD_STATE_H

#include "coordinator/fold/observation.h"
#include "coordinator/model/fleet.h"

enum fbw_whereabouts {
    FBW_IN_SLOT,
    FBW_VANISHED,      /* Its slot is empty. */
    FBW_REMOVED,       /* Another card has its slot, or it has not been in this host yet. */
    FBW_OTHER_MACHINE, /* It is in another machine that uses this host's name. */
    FBW_FORGOTTEN,
};

/* What a load must have come through to end a failure. */
struct fbw_failure {
    bool stands;
    enum fbw_suite load;
    size_t result_count;
    bool without_load; /* A passive check found it, so one that reads the card again ends it. */
    bool off_fabric;   /* It came while the fabric was not ready, and so ends with that. */
};

struct fbw_card_state {
    struct fbw_gpu gpu; /* Its index and address are those in this host. */
    struct fbw_provenance provenance;
    struct fbw_failure failure;
    enum fbw_whereabouts whereabouts;
    char *elsewhere; /* The host that has listed it since this one did, or NULL. */
    time_t seen_at, arrived_at;
    bool just_replaced; /* By the newest attempt. */
    double nvlinks_most;
    struct fbw_xid_set ended_xids; /* See struct fbw_slot. */
    const char *doubt;             /* See struct fbw_doubt. */
    time_t doubt_at;
};

/* The link's ends are places among the fold's cards. */
struct fbw_pair_state {
    struct fbw_link link;
    struct fbw_provenance provenance;
    struct fbw_failure failure;
};

struct fbw_port_state {
    struct fbw_port port;
    struct fbw_provenance provenance;
    bool was_active;
};

/* How many GPUs there should be, from attempts that may each have seen only some. */
struct fbw_expected_gpus {
    double expected;
    double shortfall; /* Of the newest listing, which may be a job's few. */
    double total;     /* Listed and left out, in the newest listing that left any out. */
    bool seen_whole;
};

struct fbw_fold {
    const struct fbw_policy *policy;
    struct fbw_node *node; /* Its own facts, results and collectives. The rest stands below. */
    struct fbw_provenance provenance;
    bool reached, has_load;
    bool is_lost; /* Under load, and it has not come through one since. */
    char *lost_reason;
    char *damage;
    char *clash;
    time_t visited_at, clash_at;
    struct fbw_expected_gpus counts;
    struct fbw_card_state *cards; /* None is ever removed, so that places hold. */
    size_t card_count;
    struct fbw_pair_state *pairs;
    size_t pair_count;
    struct fbw_port_state *ports;
    size_t port_count;
};

#endif
