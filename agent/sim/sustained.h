/* How a simulated GPU warms up under the sustained load, and what its clock and power do. */
#ifndef FBW_SIM_SUSTAINED_H
#define FBW_SIM_SUSTAINED_H

#include "common/planted.h"
#include "common/record.h"

struct fbw_sustained_turn {
    bool multiplies; /* Products heat the chip, and copies the memory. */
    double loaded_s; /* By the end of the turn. */
};

/* What the turn leaves of a healthy GPU's rate and of its power. */
struct fbw_sustained_shares {
    double rate, power;
};

/* Changes the facts of a short load into those at the end of the turn. */
struct fbw_sustained_shares fbw_simulate_sustained(const struct fbw_plan *plan, int index,
                                                   struct fbw_sustained_turn turn,
                                                   struct fbw_facts *facts);

#endif
