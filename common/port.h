/* What a node's record says about the network: its ports, their transfers with other nodes' ports,
 * and its all-reduces. Both ends of a transfer keep it, each with the other's best figures, so that
 * a port can be judged from its own record. Rates are GB/s, and an unknown double is NAN. */
#ifndef FBW_PORT_H
#define FBW_PORT_H

#include "common/facts.h"
#include "common/result.h"

enum { FBW_PORTS_MAX = 64, FBW_TRANSFERS_MAX = 256, FBW_COLLECTIVES_MAX = 256 };

/* Why a round was run. */
enum fbw_round_stage {
    FBW_ROUND_SURVEY, /* Everyone takes part, all pairs at once. */
    FBW_ROUND_RETEST, /* Suspects meet partners that are known to be good. */
    FBW_ROUND_ALONE,  /* One pair has the rail to itself. */
    FBW_ROUND_STAGE_COUNT
};

enum fbw_memory { FBW_HOST_MEMORY, FBW_GPU_MEMORY, FBW_MEMORY_COUNT };

/* What a port's byte counters say about the way that the data took. */
enum fbw_port_use { FBW_USE_UNKNOWN, FBW_USE_CONFIRMED, FBW_USE_BYPASSED, FBW_USE_COUNT };

enum fbw_scope { FBW_SCOPE_NODE, FBW_SCOPE_GROUP, FBW_SCOPE_FLEET, FBW_SCOPE_COUNT };

extern const char *const fbw_round_stage_names[FBW_ROUND_STAGE_COUNT];
extern const char *const fbw_memory_names[FBW_MEMORY_COUNT];
extern const char *const fbw_port_use_names[FBW_USE_COUNT];
extern const char *const fbw_scope_names[FBW_SCOPE_COUNT];

/* As one port sees them. */
struct fbw_port_figures {
    double send, receive, latency_us;
};
extern const struct fbw_port_figures fbw_no_port_figures;

/* One meeting of a port with its like on another node. */
struct fbw_transfer {
    char *partner; /* The other host. */
    enum fbw_memory memory;
    int round; /* From 1; each memory counts its own. */
    enum fbw_round_stage stage;
    char *partner_leaf; /* Its leaf switch, if that is known to be another than this port's. */
    int sharing;        /* Then, the transfers between the two leaves that ran at once. */
    enum fbw_status status;
    char *reason;
    struct fbw_port_figures figures;
    struct fbw_port_figures partner_best; /* With other ports, in the same pass. */
    double mismatches;                    /* Wrong words, in both directions. */
    enum fbw_port_use use;
    char *via; /* What carried the data, if it bypassed the port. */
    /* A processor set the pace. Such a figure can clear a port, and never convicts one. */
    bool disturbed, latency_disturbed;
    time_t measured_at; /* Set where it differs from the record's, as in the fleet view. */
};

struct fbw_port {
    char *name; /* DEVICE:PORT for RDMA, else the interface's. Unique within the record. */
    char *pci_bus_id;
    struct fbw_facts facts;

    /* The rest comes from the network pass. */
    char *leaf;
    char *reason;               /* The limit of ours for which it has no transfer. */
    struct fbw_results results; /* The best over all partners. */
    struct fbw_transfer *transfers;
    size_t transfer_count;
};

/* One all-reduce that the node took part in. */
struct fbw_collective {
    enum fbw_scope scope;
    char *partner; /* The other host of a group. */
    int nodes, ranks, round;
    enum fbw_round_stage stage;
    enum fbw_status status;
    char *reason;
    double bus_rate;
    double partner_bus_rate; /* The partner's best in other groups. */
    double size_mib, mismatches;
    time_t measured_at;
};

/* Each knows nothing. */
extern const struct fbw_transfer fbw_no_transfer;
extern const struct fbw_collective fbw_no_collective;

/* Adding may move the port's other transfers. */
struct fbw_transfer *fbw_port_add_transfer(struct fbw_port *port);

/* Names change with the driver, and shift when an adapter vanishes. The PCI address stays. */
bool fbw_is_same_port(const struct fbw_port *port, const char *name, const char *pci_bus_id);

/* In a folded record, the state of a port that its node no longer lists. */
#define FBW_PORT_MISSING "missing"

/* Whether the glob matches the name, such as mlx5_0:1, or its device's. */
bool fbw_port_name_fits(const char *glob, const char *name);

bool fbw_port_is_active(const struct fbw_port *port);

/* Whether its figures are those of the port: it succeeded, and the data did not go another way. */
bool fbw_transfer_has_figures(const struct fbw_transfer *transfer);

/* Whether it was tried and no data came through. A lost or skipped one shows nothing. */
bool fbw_transfer_has_failed(const struct fbw_transfer *transfer);
bool fbw_collective_has_failed(const struct fbw_collective *collective);

/* The best of each figure over the port's transfers from that memory. */
struct fbw_port_figures fbw_port_best(const struct fbw_port *port, enum fbw_memory memory);

/* The different partners with which it has a figure that no processor paced. */
size_t fbw_port_undisturbed_partners(const struct fbw_port *port, enum fbw_memory memory);
void fbw_port_figures_keep_best(struct fbw_port_figures *best, struct fbw_port_figures other);

struct fbw_transfer fbw_transfer_copy(const struct fbw_transfer *transfer);
struct fbw_collective fbw_collective_copy(const struct fbw_collective *collective);

/* Copies over `into` whatever `from` knows, and adds its transfers to those already there. */
void fbw_port_merge(struct fbw_port *into, const struct fbw_port *from);

void fbw_transfer_clear(struct fbw_transfer *transfer);
void fbw_collective_clear(struct fbw_collective *collective);
void fbw_port_clear(struct fbw_port *port);

#endif
