/* What an agent and a worker say to each other, in lines of JSON. The agent sends an assignment and
 * then orders; the worker answers each order with exactly one reply. So the agent always knows what
 * a silent worker was doing, and holds everything that it finished. */
#ifndef FBW_AGENT_PROTOCOL_H
#define FBW_AGENT_PROTOCOL_H

#include "agent/topology.h"
#include "common/plan.h"
#include "common/record.h"

struct fbw_assignment {
    struct fbw_plan plan;
    char *host;
    struct fbw_strings uuids; /* Of the worker's GPUs: none for listing, several for pairs. */
    int indices[FBW_GPUS_MAX];
};

/* Orders are carried out in turn, except that FBW_DO_OPEN_PEER and FBW_DO_PAIR orders for
 * different GPUs run side by side. */
enum fbw_verb {
    FBW_DO_SURVEY,     /* The node's facts that need no driver. */
    FBW_DO_LIST,       /* The counts of GPUs, and the driver's facts. */
    FBW_DO_IDENTIFY,   /* `gpu`: skipped if it is denied to us, without a UUID if there is none. */
    FBW_DO_ASK_CUDA,   /* The UUIDs that CUDA shows. */
    FBW_DO_LIST_PORTS, /* The network ports and their facts. */
    FBW_DO_WATCH,      /* From now on, the Xids of `gpu` and the processes that begin to use it. */
    FBW_DO_COLLECT,    /* What that watch has seen so far. */
    FBW_DO_READ_COUNTERS, /* Whatever our load may have changed in `gpu`. */
    FBW_DO_INSPECT,       /* The facts and the location of the worker's GPU, before any load. */
    FBW_DO_OPEN,
    FBW_DO_PREPARE, /* All that `test` and its phase need before anything is timed. */
    FBW_DO_RUN,
    FBW_DO_LOAD,       /* For `duration_s`: the facts under load, and the bandwidth. */
    FBW_DO_SUSTAIN,    /* A turn of the sustained load, at the copies or products of `test`. */
    FBW_DO_STEP_POWER, /* Products and idleness in turn, once in each `period_s`. */
    FBW_DO_RUN_NODE,   /* A `test` of the node, which needs no GPU. */
    FBW_DO_OPEN_PEER,  /* `gpu`, which hangs from `numa_node`, as one end of pairs. */
    FBW_DO_CONNECT, /* Readies the way between `gpu` and `peer`, and says whether it is direct. */
    FBW_DO_PAIR,    /* `test` from `gpu` to `peer`. */
    FBW_VERB_COUNT
};

struct fbw_order {
    int id;
    enum fbw_verb verb;
    int gpu, peer; /* Indices. */
    enum fbw_test test;
    double duration_s, period_s;
    int numa_node;  /* -1 if unknown. */
    double start_s; /* When a load begins, by fbw_now_s, which all processes share; 0 for now. */
    double limit_s; /* Shortens the wait for the reply, unless it is 0. The worker is not told. */
};

/* Counts of GPUs, which differ under a cgroup and on a broken node. */
struct fbw_gpu_counts {
    int listed;  /* By NVML. */
    int bound;   /* To NVIDIA's driver. */
    int granted; /* Device files that we may open. */
    int foreign; /* On the bus, but not for NVIDIA's driver. */
};

/* Whatever an order found out. A zeroed reply says that it went well. */
struct fbw_reply {
    int id;
    struct fbw_gpu gpu; /* Its status, reason and results stand for the order, whatever its verb. */
    struct fbw_facts node_facts;
    struct fbw_gpu_counts counts;
    struct fbw_strings uuids;
    struct fbw_strings slots; /* The bus IDs of the GPUs that the driver should list. */
    int arrivals;             /* Processes that have begun to use a watched GPU, ours included. */
    struct fbw_location location;
    struct fbw_node *network; /* Or NULL. It has only ports, and the node's facts about them. */
    bool direct;
};

/* Encoders give a line without its newline. Decoders take any bytes and fill a zeroed struct, which
 * the caller clears even after a failure. */
char *fbw_assignment_encode(const struct fbw_assignment *assignment);
int fbw_assignment_decode(const char *bytes, size_t size, struct fbw_assignment *assignment,
                          struct fbw_error *err);
void fbw_assignment_clear(struct fbw_assignment *assignment);

char *fbw_order_encode(const struct fbw_order *order);
int fbw_order_decode(const char *bytes, size_t size, struct fbw_order *order,
                     struct fbw_error *err);

/* For people: the order's test, or words such as "opening the GPU". */
const char *fbw_order_name(const struct fbw_order *order);

char *fbw_reply_encode(const struct fbw_reply *reply);
int fbw_reply_decode(const char *bytes, size_t size, struct fbw_reply *reply,
                     struct fbw_error *err);
void fbw_reply_fail(struct fbw_reply *reply, enum fbw_status status, const char *format, ...)
    FBW_PRINTF(3);
void fbw_reply_clear(struct fbw_reply *reply);

#endif
