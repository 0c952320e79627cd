/* Says which leaf switches of one rail are slow outward. Two leaves meet when their ports pair up
 * and all send one way at once, which loads the uplinks of both. */
#ifndef FBW_LEAF_BLAME_H
#define FBW_LEAF_BLAME_H

#include "coordinator/judge/network/rail_rules.h"
#include "coordinator/model/rails.h"

struct fbw_leaf {
    const char *name;
    size_t *ports; /* Their places in the rail. */
    size_t port_count;
    double throughput;  /* GB/s outward in its best meeting, the slower way; or NAN. */
    bool has_fast_port; /* One of its ports has been fast with another leaf's. */
    bool has_fast_way;  /* Or has at least been so in one direction. */
    bool is_good;       /* It has carried what other leaves do. */
    bool is_suspect;    /* It has been slow, and never good. */
    bool may_be_chance; /* It is a suspect, but routes that collide could make it as slow. */
    bool is_slow;       /* With two leaves that are good with others, and not by chance. */
};

struct fbw_leaf_meeting;

/* It borrows from the rail's nodes. */
struct fbw_leaves {
    struct fbw_leaf *items; /* By name. None if no port has a leaf. */
    size_t count;
    size_t *of_port;         /* Each port's leaf, or SIZE_MAX. */
    double throughput;       /* Of a healthy leaf; NAN if no leaves have met. */
    int sharing;             /* The most transfers that ran at once between two leaves. */
    bool are_oversubscribed; /* Healthy leaves hold their ports back too. */
    bool vary_widely;        /* The pairs of one meeting differ by more than the loss. */
    struct fbw_leaf_meeting *meetings;
    size_t meeting_count;
};

/* A port's rate is fast from `floor` on. */
void fbw_blame_leaves(const struct fbw_rail *rail, const struct fbw_rail_rules *rules, double floor,
                      struct fbw_leaves *leaves);

/* Whether the leaves account for a slow or failed transfer of the port at that place in the rail.
 */
bool fbw_leaves_explain(const struct fbw_leaves *leaves, size_t port,
                        const struct fbw_transfer *transfer);

bool fbw_leaves_have_met(const struct fbw_leaves *leaves, size_t leaf, size_t other);
void fbw_leaves_clear(struct fbw_leaves *leaves);

#endif
