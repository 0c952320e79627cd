/* Ports, or whole nodes, that exchange data at one time. A round is the meetings that run at once.
 * The planner fills in who meets, and either the real network or the simulator fills in the rest.
 */
#ifndef FBW_NETWORK_MEETING_H
#define FBW_NETWORK_MEETING_H

#include "common/orders.h"
#include "common/record.h"

/* One node's part in a meeting. */
struct fbw_party {
    const struct fbw_node *node; /* The agent's record. */
    const struct fbw_port *port; /* That record's; NULL in an all-reduce. */
    const char *leaf;            /* The port's switch, or the node's; NULL without a topology. */
    size_t node_at;              /* The node's place in the pass. */

    /* The outcome as this party saw it: a record with one transfer on its port, or one collective.
     * These need only their status, reason, figures, mismatches, use and via. The record may also
     * hold facts of the node or the port. It is owned, and NULL if nothing was heard. */
    struct fbw_node *outcome;
    char *absence; /* Why the party could not be started at all; owned. */
    bool is_gone;  /* Its whole node has stopped answering, while others still do. */
};

struct fbw_meeting {
    struct fbw_party *parties; /* Two, unless it is an all-reduce. The first sends first. */
    size_t party_count;
    size_t rail; /* Meetings of different rails share no port and no switch. */
    int round;   /* From 1. */
    enum fbw_round_stage stage;
    int sharing; /* The round's meetings between the same two leaves of the rail; 0 within a leaf.
                  */
    bool only_loads; /* One node shows that it can load NCCL, and its collective is not kept. */
};

/* Rounds of one kind of traffic that are planned together, and so can share a launch. */
struct fbw_meetings {
    enum fbw_traffic traffic;
    enum fbw_scope scope; /* Of all-reduces. */
    struct fbw_meeting *items;
    size_t count;
};

/* Its transfer or collective; NULL if it has none. Its status is then `lost`. */
const struct fbw_transfer *fbw_party_transfer(const struct fbw_party *party);
const struct fbw_collective *fbw_party_collective(const struct fbw_party *party);
enum fbw_status fbw_party_status(const struct fbw_party *party);

/* Whether every party has its outcome. Only then is a failure evidence of anything. */
bool fbw_meeting_was_held(const struct fbw_meeting *meeting);

/* Sets `sharing` in meetings that are to run as they are given here. It sorts the list. */
void fbw_count_sharing(struct fbw_meeting **meetings, size_t count);

void fbw_meetings_clear(struct fbw_meetings *meetings);

#endif
