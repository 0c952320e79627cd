/* Finds the common end of slow pairs. It knows ends only by number, so they can be GPUs, ports or
 * switches. */
#ifndef FBW_BLAME_H
#define FBW_BLAME_H

#include <stdbool.h>
#include <stddef.h>

/* A pair between the two, under its expected rate but not by enough, is evidence of neither. */
enum fbw_pace { FBW_PACE_UNCLEAR, FBW_PACE_FAST, FBW_PACE_SLOW };

/* One measurement between two ends. */
struct fbw_pairing {
    size_t ends[2];
    enum fbw_pace pace;
    /* Of a fast pairing: it used another path than that end's slow ones, so it does not clear it.
     */
    bool other_path[2];
    /* Of a slow pairing: that end is known to be fast with someone who is not in the list. */
    bool fast_elsewhere[2];
};

/* An end is to blame when it is slow with `partners_min` partners that are fast with others, and
 * no fast pairing clears it. Returns a flag for each of the ends; the array is the caller's. */
bool *fbw_blame(const struct fbw_pairing *pairings, size_t count, size_t end_count,
                double partners_min);

#endif
