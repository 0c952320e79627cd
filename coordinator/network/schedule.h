/* Who meets whom on one rail, and in which round. */
#ifndef FBW_NETWORK_SCHEDULE_H
#define FBW_NETWORK_SCHEDULE_H

#include "coordinator/model/rails.h"

struct fbw_scheduled_pair {
    size_t ends[2]; /* Places in the rail. The first sends first. */
    int round;
    enum fbw_round_stage stage;
};

struct fbw_scheduled_port {
    bool is_out;      /* It takes no more part. */
    bool is_settled;  /* Its fault is known already, so it is not worth a retest. */
    bool is_unusable; /* It reaches no one, corrupts data, or NCCL goes around it. */
    int retests;      /* Those that were for its own sake. */
    int leaf_retests;
};

struct fbw_rail_schedule {
    struct fbw_rail rail;
    struct fbw_scheduled_port *ports; /* As the rail's. */
    struct fbw_scheduled_pair *pairs; /* Planned, and not yet run. */
    size_t pair_count;
    int rounds; /* The last that has been planned. */
};

void fbw_schedule_pair(struct fbw_rail_schedule *schedule, size_t first, size_t second, int round,
                       enum fbw_round_stage stage);

/* In at most six rounds every port meets two partners, within its leaf where it can, and every leaf
 * meets two others. A topology that leaves out a port may cost one more. */
void fbw_schedule_survey(struct fbw_rail_schedule *schedule);

/* For traffic whose rounds are dear: every port meets one partner, within its leaf where it can. */
void fbw_schedule_short_survey(struct fbw_rail_schedule *schedule);

#endif
