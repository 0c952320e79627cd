#include "coordinator/judge/causes.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/settings.h"
#include "coordinator/model/fleet.h"

bool fbw_memory_is_too_hot(const struct fbw_facts *facts)
{
    return fbw_fact(facts, FBW_FACT_MEMORY_TEMPERATURE_C) >=
           fbw_fact(facts, FBW_FACT_MEMORY_TEMPERATURE_MAX_C);
}

unsigned fbw_restraints(const struct fbw_policy *policy, const struct fbw_facts *facts)
{
    const struct fbw_thresholds *t = &fbw_policy_or_defaults(policy)->thresholds;
    double sm_mhz = fbw_fact(facts, FBW_FACT_SM_CLOCK_MHZ);
    double sm_max_mhz = fbw_fact(facts, FBW_FACT_SM_CLOCK_MAX_MHZ);
    /* A faulty power sensor sets the software reason on a cold card. Memory that is too hot
     * sets it too, however cool the chip. */
    bool is_cold = fbw_fact(facts, FBW_FACT_TEMPERATURE_C) < t->thermal_software_min_c &&
                   !fbw_memory_is_too_hot(facts);
    bool thermal =
        fbw_throttled(facts, FBW_HW_THERMAL) || (fbw_throttled(facts, FBW_SW_THERMAL) && !is_cold);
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
    if (facts->known[FBW_FACT_THROTTLE_REASONS] &&
        fbw_under_share(sm_mhz, sm_max_mhz,
                        fbw_throttled(facts, FBW_SW_POWER_CAP)
                            ? fmin(t->capped_clock_floor_percent, t->sm_clock_floor_percent)
                            : t->sm_clock_floor_percent))
        restraints |= FBW_SM_CLOCK_LOW;
    return restraints;
}

bool fbw_host_was_shared(const struct fbw_policy *policy, const struct fbw_node *node)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (fbw_policy_gpu_was_busy(policy, &gpu->facts))
            return true;
    return fbw_gpus_withheld(node) > 0;
}

double fbw_nvlinks_up(const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    const char *device_id = fbw_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID);
    const char *recovery = fbw_fact_text(&gpu->facts, FBW_FACT_RECOVERY_ACTION);
    if (fbw_fact(&gpu->facts, FBW_FACT_MIG_ENABLED) == 1)
        return NAN;
    if (gpu->facts.known[FBW_FACT_NVLINKS_ACTIVE] || gpu->status != FBW_STATUS_OK || !device_id ||
        (recovery && !fbw_same_text(recovery, "none")))
        return fbw_fact(&gpu->facts, FBW_FACT_NVLINKS_ACTIVE);
    FBW_EACH (other, node->gpus, node->gpu_count)
        if (other->facts.known[FBW_FACT_NVLINKS_ACTIVE] &&
            fbw_same_text(fbw_fact_text(&other->facts, FBW_FACT_PCI_DEVICE_ID), device_id))
            return 0;
    return NAN;
}

bool fbw_has_nvlink_errors(const struct fbw_policy *policy, const struct fbw_facts *facts)
{
    const struct fbw_thresholds *t = &fbw_policy_or_defaults(policy)->thresholds;
    return fbw_fact(facts, FBW_FACT_NVLINK_ERRORS_UNDER_LOAD) > t->nvlink_errors_allowed ||
           fbw_fact(facts, FBW_FACT_NVLINK_RECOVERIES) >= t->nvlink_recoveries;
}

bool fbw_far_memory_wins(const struct fbw_policy *policy, double near_rate, double far_rate)
{
    double gain_percent = fbw_policy_or_defaults(policy)->thresholds.numa_gain_percent;
    return fbw_under_by(near_rate, far_rate, 100 * gain_percent / (100 + gain_percent));
}

double fbw_held_share(const struct fbw_facts *facts)
{
    static const enum fbw_fact ratios[][2] = {
        {FBW_FACT_SM_CLOCK_MHZ, FBW_FACT_SM_CLOCK_MAX_MHZ},
        {FBW_FACT_MEMORY_CLOCK_MHZ, FBW_FACT_MEMORY_CLOCK_MAX_MHZ},
        {FBW_FACT_POWER_LIMIT_W, FBW_FACT_POWER_LIMIT_DEFAULT_W},
    };
    double lowest = 1;
    for (size_t i = 0; i < FBW_COUNT(ratios); i++)
        lowest = fmin(lowest, fbw_fact(facts, ratios[i][0]) / fbw_fact(facts, ratios[i][1]));
    return lowest;
}

bool fbw_restraint_explains(const struct fbw_policy *policy, double held_share, double rate_share)
{
    return !fbw_under_share(rate_share, held_share,
                            fbw_policy_or_defaults(policy)->thresholds.explained_floor_percent);
}
