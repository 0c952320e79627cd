/* Building the index's tables, for the files of this folder. */
#ifndef FBW_INDEX_TABLES_H
#define FBW_INDEX_TABLES_H

#include "coordinator/index/index.h"

/* Finds or adds a host, which may move the others. Returns its place. */
size_t fbw_index_enter_host(struct fbw_index *index, const char *name, bool simulated);

/* Finds or adds the list of the node's cards. Returns its place among the host's. */
size_t fbw_index_enter_cards(struct fbw_indexed_host *host, const struct fbw_node *node);

/* Fills in what follows from the runs: each host's steps, and the cards. Call it once. */
void fbw_index_link(struct fbw_index *index);

void fbw_indexed_record_clear(struct fbw_indexed_record *record);

/* Leaves only the run's ID. */
void fbw_indexed_run_forget(struct fbw_indexed_run *run);

/* Leaves only the runs' IDs. */
void fbw_index_forget(struct fbw_index *index);

#endif
