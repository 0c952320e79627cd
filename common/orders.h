/* What the coordinator tells one launch of the network's program:
 *
 *     fleetbw-network PATIENCE KIND MIB MEMBER...
 *
 * Each MEMBER is the JSON of one host, in the order of the hosts. Answers are the agent's messages
 * (common/message.h), which every rank writes out itself. A `partial` record holds the outcome of
 * the meeting that `done` numbers. Launchers keep a line whole only up to 1 KiB. */
#ifndef FBW_ORDERS_H
#define FBW_ORDERS_H

#include "common/json.h"

#define FBW_NETWORK_PROGRAM "fleetbw-network"
#define FBW_NCCL_PROGRAM "fleetbw-nccl"

enum { FBW_ROUNDS_MAX = 8, FBW_NO_MEETING = -1 };

enum fbw_traffic {
    FBW_HOST_TRAFFIC, /* Between two ports, over MPI. */
    FBW_GPU_TRAFFIC,  /* Between two ports, over NCCL. A launch has one round. */
    FBW_ALL_REDUCE,   /* Among all GPUs of the members. A launch has one round. */
    FBW_TRAFFIC_COUNT
};

/* A member's part in one round. Members with the same number meet. */
struct fbw_seat {
    int meeting;
    bool leads; /* It sends first. Every meeting has one such member. */
};

struct fbw_host_order {
    char *host;
    char *port;
    bool rdma;
    int numa_node; /* The port's, or -1. */
    char *gpu;     /* The PCI bus ID of the GPU that is nearest to the port. */
    int gpus;      /* The ranks that it adds to an all-reduce. With 0 it only loads NCCL. */
    struct fbw_seat seats[FBW_ROUNDS_MAX];
};

struct fbw_orders {
    int patience_s;
    enum fbw_traffic traffic;
    int size_mib; /* Of an NCCL operation. */
    int rounds; /* With none it is a roll call: the members start MPI on their ports, and leave. */
    struct fbw_host_order *members;
    size_t count;
};

/* The new member sits out every round. Adding may move the others. */
struct fbw_host_order *fbw_orders_add(struct fbw_orders *orders, const char *host);

/* The member of that host, or NULL. */
const struct fbw_host_order *fbw_orders_member(const struct fbw_orders *orders, const char *host);

/* If not, each member works alone, and any launcher will do. */
bool fbw_orders_need_mpi(const struct fbw_orders *orders);

/* Whether the members open their GPUs. */
bool fbw_orders_need_gpus(const struct fbw_orders *orders);

void fbw_orders_to_arguments(const struct fbw_orders *orders, struct fbw_strings *arguments);
int fbw_orders_from_arguments(char *const *arguments, struct fbw_orders *orders,
                              struct fbw_error *err);
void fbw_orders_clear(struct fbw_orders *orders);

#endif
