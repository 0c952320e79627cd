/* What an observation or a finding is about. A subject keeps its ID from run to run, whatever index
 * the driver gives it. A MIG instance would be one more kind, whose parent is its GPU. */
#ifndef FBW_SUBJECT_H
#define FBW_SUBJECT_H

#include "common/record.h"

enum fbw_subject_kind {
    FBW_SUBJECT_NODE,
    FBW_SUBJECT_GPU,
    FBW_SUBJECT_PAIR, /* Two GPUs of one node, in both directions. */
    FBW_SUBJECT_PORT,
    FBW_SUBJECT_SWITCH,   /* One leaf on one rail. */
    FBW_SUBJECT_EXCHANGE, /* What a port or a node exchanged with another host. */
    FBW_SUBJECT_KIND_COUNT
};
extern const char *const fbw_subject_kind_names[FBW_SUBJECT_KIND_COUNT];

/* It owns its strings. Kind and ID identify it; the parent changes when a card moves. */
struct fbw_subject {
    enum fbw_subject_kind kind;
    char *id;
    char *parent; /* The ID of the node that holds it; NULL for a node or a switch. */
};

/* The ID is the host's name. */
struct fbw_subject fbw_subject_of_node(const char *host);

/* The ID is the UUID. Without one it is HOST/PCI-ADDRESS, and without that HOST/INDEX. */
struct fbw_subject fbw_subject_of_gpu(const char *host, const struct fbw_gpu *gpu);

/* The ID is those of its GPUs, the lesser first, joined by "+". The node may lack either index. */
struct fbw_subject fbw_subject_of_pair(const struct fbw_node *node, int index, int other_index);

/* The IDs are HOST/NAME and LEAF/RAIL. */
struct fbw_subject fbw_subject_of_port(const char *host, const char *name);
struct fbw_subject fbw_subject_of_switch(const char *leaf, const char *rail);

/* The ID is HOST/PORT+PARTNER for transfers, and HOST+PARTNER for all-reduces, which have no port.
 * Those over all nodes have no partner either, and are HOST+*. */
struct fbw_subject fbw_subject_of_exchange(const char *host, const char *port, const char *partner);

/* Orders by kind and then ID; 0 for the same subject. */
int fbw_subject_compare(const struct fbw_subject *a, const struct fbw_subject *b);

/* Whether the two are the same. It takes the second, which is usually made for the question. */
bool fbw_subject_is(const struct fbw_subject *subject, struct fbw_subject other);

struct fbw_subject fbw_subject_copy(const struct fbw_subject *subject);
json_t *fbw_subject_to_json(const struct fbw_subject *subject); /* A new reference. */
void fbw_subject_clear(struct fbw_subject *subject);

#endif
