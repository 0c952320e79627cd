/* From the index's entries to merged records. */
#ifndef FBW_ASSEMBLE_H
#define FBW_ASSEMBLE_H

#include "coordinator/history/index.h"

/* The records that an entry names, with those of the hosts that its cards came from, loaded. */
struct fbw_stack {
    struct fbw_layers layers;
    const struct fbw_source_record **sources; /* One for each layer. */
    char *unreadable; /* What is wrong with a record that no later one has made up for. */
    bool stale;       /* A record is not as the index remembers it. */
};

/* Loads the records that are good for at least `least`. `fresh`, which may be NULL, is the loaded
 * file of `fresh_run`; its node is taken. */
void fbw_stack_load(const struct fbw_index *index, const struct fbw_entry *entry,
                    enum fbw_use least, const char *fresh_run, struct fbw_record_file *fresh,
                    struct fbw_stack *stack);

/* Sets the entry's `node` and `unreadable`. The layers then tell what each is still good for. */
void fbw_stack_merge(struct fbw_stack *stack, struct fbw_entry *entry);
void fbw_stack_clear(struct fbw_stack *stack);

/* Gives each of these entries its `node`. False if the index turned out to be stale. */
bool fbw_assemble(const struct fbw_index *index, struct fbw_entry **entries, size_t count);

/* Moves an entry's `node` and `unreadable` into a new member, and back. */
struct fbw_member *fbw_entry_lend(struct fbw_entry *entry, struct fbw_fleet *fleet);
void fbw_entry_take_back(struct fbw_entry *entry, struct fbw_member *member);

/* Adds as peers the most recently measured other hosts of each kind, up to FBW_PEERS_MAX with the
 * fleet's own: enough for a steady median, whatever the size of the store. */
enum { FBW_PEERS_MAX = 32 };
void fbw_add_peers(const struct fbw_index *index, struct fbw_fleet *fleet);

/* What makes nodes like, as text; NULL for a node without GPUs. */
char *fbw_kind_of(const struct fbw_node *node);

/* The record of a host that has none. */
struct fbw_node *fbw_unreached_node(const char *host, bool simulated, const char *reason);

#endif
