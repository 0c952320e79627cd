/* Which records and resolutions make up a host's history. */
#ifndef FBW_INDEX_STEPS_H
#define FBW_INDEX_STEPS_H

#include "coordinator/index/index.h"

/* Gives the caller the steps in order, and returns their count. Appends to `shared` the UUIDs of
 * the cards for which other hosts' records are among them. */
size_t fbw_list_steps(const struct fbw_index *index, const struct fbw_indexed_host *host,
                      struct fbw_strings *shared, struct fbw_step **steps);

/* Whether one run, or one `fleetbw resolve`, made both. */
bool fbw_steps_are_of_one_command(const struct fbw_step *a, const struct fbw_step *b);

#endif
