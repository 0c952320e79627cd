/* This process's place in a launch: its orders, the others' ranks, and its messages to the
 * coordinator. It calls no collective of MPI's, so that a dead node holds up no one. */
#ifndef FBW_NETWORK_RANK_H
#define FBW_NETWORK_RANK_H

#include <mpi.h>

#include "common/message.h"
#include "common/orders.h"

struct fbw_rank {
    struct fbw_orders orders;
    const struct fbw_host_order *own;
    int *ranks;      /* Each member's. */
    double joined_s; /* When it left MPI_Init, as all ranks did. */
    double spoke_s;
};

/* Finds out who we are. `orders` must be set. */
int fbw_rank_identify(struct fbw_rank *rank, struct fbw_error *err);

/* Starts MPI, and checks that the launcher has numbered the ranks as we expect. */
int fbw_rank_join(struct fbw_rank *rank, struct fbw_error *err);

int fbw_rank_of(const struct fbw_rank *rank, const struct fbw_host_order *member);

/* The other member of a meeting of two. */
const struct fbw_host_order *fbw_rank_partner(const struct fbw_rank *rank, int round);

/* Writes a message. It takes the record, which may be NULL. */
void fbw_rank_say(struct fbw_rank *rank, enum fbw_event event, int meeting, const char *text,
                  struct fbw_node *record);

/* Tells the coordinator that we live, if that is due. */
void fbw_rank_beat(struct fbw_rank *rank);

void fbw_rank_clear(struct fbw_rank *rank);

#endif
