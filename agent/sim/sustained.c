/* An H100 was measured at its cap of 700 W and 1515 MHz under products, with its memory at 58 C
 * against 70 C under copies. How quickly it warms up, and how it throttles, are assumed. */
#include "agent/sim/sustained.h"

#include <math.h>

static const double capped_mhz = 1515, capped_w = 700;
static const double power_exponent = 1.7; /* The voltage rises with the clock. */
static const double warming_s = 45;

/* Degrees above those of a short load, once the GPU has warmed up. */
static const struct {
    double chip_c, memory_c;
} rises[2] = {[false] = {9, 16}, [true] = {19, 4}};

/* The driver holds a hot chip at this temperature, for as long as lower clocks are of use. */
static const double throttling_c = 87, lost_mhz_a_degree = 22, shutdown_margin_c = 3;

/* How many times a healthy GPU's rise its cooling allows. */
static double poor_cooling(const struct fbw_plan *plan, int index)
{
    if (fbw_is_planted(plan, FBW_FAULT_OVERHEATING, index))
        return 6;
    return fbw_is_planted(plan, FBW_FAULT_THROTTLE_WHEN_HOT, index) ? 3 : 1;
}

static void add_reason(struct fbw_facts *facts, enum fbw_throttle reason)
{
    unsigned reasons = (unsigned)fbw_fact(facts, FBW_FACT_THROTTLE_REASONS);
    fbw_set_fact(facts, FBW_FACT_THROTTLE_REASONS, reasons | reason);
}

/* Sets the temperatures, and gives the clock that they allow. */
static double warm_up(const struct fbw_plan *plan, int index, struct fbw_sustained_turn turn,
                      double mhz, struct fbw_facts *facts)
{
    double warmth = -expm1(-turn.loaded_s / warming_s);
    double chip_c = fbw_fact(facts, FBW_FACT_TEMPERATURE_C) +
                    warmth * rises[turn.multiplies].chip_c * poor_cooling(plan, index);
    double stop_c = fbw_fact(facts, FBW_FACT_TEMPERATURE_SHUTDOWN_C) - shutdown_margin_c;
    double excess_c = fmax(chip_c - throttling_c, 0);
    if (excess_c > 0)
        add_reason(facts, FBW_SW_THERMAL);
    if (chip_c >= stop_c && fbw_is_planted(plan, FBW_FAULT_OVERHEATING, index)) {
        add_reason(facts, FBW_HW_SLOWDOWN);
        add_reason(facts, FBW_HW_THERMAL);
        fbw_set_fact(facts, FBW_FACT_LOAD_STOPPED_AT_C, stop_c);
        fbw_set_fact(facts, FBW_FACT_TEMPERATURE_C, stop_c);
        return mhz / 2;
    }
    fbw_set_fact(facts, FBW_FACT_TEMPERATURE_C, round(chip_c - excess_c));
    fbw_set_fact(facts, FBW_FACT_MEMORY_TEMPERATURE_C,
                 round(fbw_fact(facts, FBW_FACT_MEMORY_TEMPERATURE_C) +
                       warmth * rises[turn.multiplies].memory_c));
    return fmax(mhz - excess_c * lost_mhz_a_degree, mhz / 2);
}

struct fbw_sustained_shares fbw_simulate_sustained(const struct fbw_plan *plan, int index,
                                                   struct fbw_sustained_turn turn,
                                                   struct fbw_facts *facts)
{
    double limit_share = fbw_fact(facts, FBW_FACT_POWER_LIMIT_W) / capped_w;
    double cap_mhz = turn.multiplies ? capped_mhz * pow(limit_share, 1 / power_exponent) : INFINITY;
    double free_mhz = fbw_fact(facts, FBW_FACT_SM_CLOCK_MHZ);
    double mhz = warm_up(plan, index, turn, fmin(free_mhz, cap_mhz), facts);
    if (mhz == cap_mhz)
        add_reason(facts, FBW_SW_POWER_CAP);
    fbw_set_fact(facts, FBW_FACT_SM_CLOCK_MHZ, round(mhz));
    double share = turn.multiplies ? mhz / capped_mhz : 1;
    return (struct fbw_sustained_shares){share, pow(share, power_exponent)};
}
