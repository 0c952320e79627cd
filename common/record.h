/* The node record: all that one run learned about one node. A record owns what it points to.
 * Unknown is NULL for text, NAN for a double and 0 for a time. */
#ifndef FBW_RECORD_H
#define FBW_RECORD_H

#include "common/facts.h"
#include "common/port.h"
#include "common/result.h"

enum { FBW_GPUS_MAX = 128 }; /* In one node. */

enum fbw_source { FBW_MEASURED, FBW_SIMULATED, FBW_IMPORTED, FBW_SOURCE_COUNT };

enum fbw_node_status {
    FBW_NODE_OK,
    FBW_NODE_PARTIAL,   /* Lost midway. */
    FBW_NODE_SILENT,    /* It never answered, even when launched apart. */
    FBW_NODE_UNREACHED, /* Cut off through no fault of its own. */
    FBW_NODE_STATUS_COUNT
};

/* From near to far. */
enum fbw_path {
    FBW_PATH_UNKNOWN,
    FBW_PATH_NVLINK,
    FBW_PATH_SWITCH,
    FBW_PATH_HOST_BRIDGE,
    FBW_PATH_CROSS_SOCKET,
    FBW_PATH_COUNT
};

extern const char *const fbw_source_names[FBW_SOURCE_COUNT];
extern const char *const fbw_node_status_names[FBW_NODE_STATUS_COUNT];
extern const char *const fbw_path_names[FBW_PATH_COUNT];

struct fbw_gpu {
    int index; /* NVML's, for display and for links; unique within the record. */
    char *uuid, *pci_bus_id, *model;
    enum fbw_status status;
    char *reason;
    struct fbw_facts facts;
    struct fbw_results results;
    time_t failed_at; /* In a folded record, when its standing failure was seen; else 0. */
};

struct fbw_link {
    int from, to; /* GPU indices; the record may lack either GPU. */
    enum fbw_path path;
    double nvlinks; /* The links that join the pair. */
    double direct;  /* 1 if peer access was on, 0 if not. */
    enum fbw_status status;
    char *reason;
    struct fbw_results results;
};

struct fbw_node {
    char *host;
    enum fbw_source source;
    enum fbw_suite suite;
    time_t measured_at;
    enum fbw_node_status status;
    char *reason;
    struct fbw_facts facts;
    struct fbw_results results;
    struct fbw_gpu *gpus;
    size_t gpu_count;
    struct fbw_link *links;
    size_t link_count;
    struct fbw_port *ports;
    size_t port_count;
    struct fbw_collective *collectives;
    size_t collective_count;
};

/* A measured, standard, ok record that knows only its host. */
struct fbw_node *fbw_node_create(const char *host);
struct fbw_node *fbw_node_copy(const struct fbw_node *node);
void fbw_node_destroy(struct fbw_node *node);

/* Adding may move the node's others of that kind. */
struct fbw_gpu *fbw_node_add_gpu(struct fbw_node *node, int index);
struct fbw_link *fbw_node_add_link(struct fbw_node *node, int from, int to);
struct fbw_port *fbw_node_add_port(struct fbw_node *node, const char *name);
struct fbw_collective *fbw_node_add_collective(struct fbw_node *node);

/* Look-ups; NULL if there is none. As with strchr, the result is as constant as the node. */
struct fbw_gpu *fbw_node_gpu(const struct fbw_node *node, int index);
struct fbw_gpu *fbw_node_gpu_by_uuid(const struct fbw_node *node, const char *uuid);
struct fbw_link *fbw_node_link(const struct fbw_node *node, int from, int to);
struct fbw_port *fbw_node_port(const struct fbw_node *node, const char *name);

/* Whether the run would have listed a port of that name. Without globs a plain interface is listed
 * only while no RDMA port is up, so its absence says nothing. */
bool fbw_node_looked_for_port(const struct fbw_node *node, const char *name);

/* Whether a GPU, a pair or the node itself gave any. */
bool fbw_node_has_wrong_data(const struct fbw_node *node);

/* Copy over `into` the status and whatever else `from` knows, but not its index or ends. */
void fbw_gpu_merge(struct fbw_gpu *into, const struct fbw_gpu *from);
void fbw_link_merge(struct fbw_link *into, const struct fbw_link *from);

/* Merges ports of the same name, and adds the transfers and collectives to those already there. */
void fbw_node_merge_network(struct fbw_node *into, const struct fbw_node *from);

void fbw_gpu_clear(struct fbw_gpu *gpu);
void fbw_link_clear(struct fbw_link *link);

#endif
