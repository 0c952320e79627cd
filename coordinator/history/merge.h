/* Several records of a host as one: the newest facts and each test's newest usable result.
 * Pure functions. Only measuring a fault's evidence again takes that evidence away. */
#ifndef FBW_MERGE_H
#define FBW_MERGE_H

#include "coordinator/history/reading.h"

/* What a record is still good for. Leaving out the unused ones gives the same merged record. */
enum fbw_use {
    FBW_UNUSED,
    FBW_FOR_DEPARTED, /* It is the last word on a card that has left the host. */
    FBW_FOR_VIEW,
};

struct fbw_layer {
    const struct fbw_node *node;
    bool foreign;     /* Of another host, where one of this host's cards was before. */
    enum fbw_use use; /* Raised by merging. */
};

/* Newest first; the first is not foreign. */
struct fbw_layers {
    struct fbw_layer *items;
    size_t count;
    const struct fbw_policy *policy; /* It says when a GPU counts as busy. */
};

/* The merged record, for the caller. A result of any but the newest layer has its `measured_at`. */
struct fbw_node *fbw_merge(const struct fbw_layers *layers);

/* Completes a card of which `card` holds only the names, raising to `use` the layers that help. */
void fbw_merge_card(const struct fbw_layers *layers, enum fbw_use use, struct fbw_gpu *card);

/* For the files that merge. */
void fbw_layer_use(struct fbw_layer *layer, enum fbw_use use);
time_t fbw_layer_date(const struct fbw_layers *layers, const struct fbw_layer *layer);
bool fbw_merge_fact(struct fbw_facts *into, const struct fbw_facts *from, enum fbw_fact fact);
/* The host's own layer after this one, or NULL. */
struct fbw_layer *fbw_next_own_layer(const struct fbw_layers *layers, struct fbw_layer *layer);
void fbw_merge_roster(const struct fbw_layers *layers, struct fbw_node *merged);
/* Marks the records that a vendor return, or the card's next host, will want. */
void fbw_keep_departed(const struct fbw_layers *layers, const struct fbw_node *merged);
void fbw_merge_links(const struct fbw_layers *layers, struct fbw_node *merged);

/* Adds the older results that `into` lacks, dated `when`; returns whether there were any. Those
 * that `is_void` leave only a mark, which bars still older ones. A NULL `is_void` voids none. */
bool fbw_merge_results(struct fbw_results *into, const struct fbw_results *from, time_t when,
                       bool (*is_void)(const void *context, enum fbw_test test),
                       const void *context);
void fbw_remove_void_results(struct fbw_results *results);

#endif
