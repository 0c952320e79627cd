/* Where and when the faults of a plan show in a simulated fleet. */
#ifndef FBW_PLANTED_H
#define FBW_PLANTED_H

#include "common/plan.h"

enum { FBW_ANY_GPU = -1 };

/* The plan with only the faults that this host has in the plan's pass. The caller frees `faults`;
 * all else is borrowed. */
struct fbw_plan fbw_planted_on_host(const struct fbw_plan *plan, const char *host);

/* Whether the GPU of that index, or the port beside it, has the fault. The plan is one host's. */
bool fbw_is_planted(const struct fbw_plan *plan, enum fbw_fault_kind kind, int index);

#endif
