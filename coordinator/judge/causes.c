#include "coordinator/judge/causes.h"

#include "coordinator/judge/margin.h"
#include "coordinator/judge/settings.h"

unsigned fbw_restraints(const struct fbw_policy *policy, const struct fbw_facts *facts)
{
    const struct fbw_thresholds *t = &fbw_policy_or_defaults(policy)->thresholds;
    double sm_mhz = fbw_fact(facts, FBW_FACT_SM_CLOCK_MHZ);
    double sm_max_mhz = fbw_fact(facts, FBW_FACT_SM_CLOCK_MAX_MHZ);
    bool thermal = fbw_throttled(facts, FBW_HW_THERMAL | FBW_SW_THERMAL);
    unsigned restraints = 0;
    if (fbw_throttled(facts, FBW_HW_POWER_BRAKE) ||
        (fbw_throttled(facts, FBW_HW_SLOWDOWN) && !thermal))
        restraints |= FBW_BRAKED;
    if (thermal && fbw_under_by(sm_mhz, sm_max_mhz, t->thermal_clock_loss_percent))
        restraints |= FBW_HOT;
    if (fbw_under_share(fbw_fact(facts, FBW_FACT_POWER_LIMIT_W),
                        fbw_fact(facts, FBW_FACT_POWER_LIMIT_DEFAULT_W),
                        100 - t->power_limit_loss_percent))
        restraints |= FBW_CAPPED;
    /* CUDA holds workstation cards in P2, where a healthy RTX A5000 has 7600 of 8001 MHz. */
    double p2_percent = fbw_fact(facts, FBW_FACT_PERFORMANCE_STATE) == 2 ? 5 : 0;
    if (fbw_under_share(fbw_fact(facts, FBW_FACT_MEMORY_CLOCK_MHZ),
                        fbw_fact(facts, FBW_FACT_MEMORY_CLOCK_MAX_MHZ),
                        t->memory_clock_floor_percent - p2_percent))
        restraints |= FBW_MEMORY_CLOCK_LOW;
    /* Healthy small cards run far under their top clock at the power cap. */
    if (facts->known[FBW_FACT_THROTTLE_REASONS] && !fbw_throttled(facts, FBW_SW_POWER_CAP) &&
        fbw_under_share(sm_mhz, sm_max_mhz, t->sm_clock_floor_percent))
        restraints |= FBW_SM_CLOCK_LOW;
    return restraints;
}

unsigned fbw_lifted_restraints(const struct fbw_policy *policy, const struct fbw_facts *then,
                               const struct fbw_facts *now)
{
    return fbw_restraints(policy, then) & ~fbw_restraints(policy, now);
}

bool fbw_far_memory_wins(const struct fbw_policy *policy, double near_rate, double far_rate)
{
    double gain_percent = fbw_policy_or_defaults(policy)->thresholds.numa_gain_percent;
    return fbw_under_by(near_rate, far_rate, 100 * gain_percent / (100 + gain_percent));
}
