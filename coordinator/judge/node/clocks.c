/* Rules on a card's clocks, and on the heat and the power limit that lower them. */
#include <math.h>

#include "coordinator/judge/causes.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/rules.h"

static bool is_held_by(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                       enum fbw_restraint restraint)
{
    return fbw_restraints(context->cohorts->policy, card->facts) & restraint;
}

static void add_clock(struct fbw_candidate *candidate, const struct fbw_facts *facts,
                      const char *words, enum fbw_fact clock, enum fbw_fact top)
{
    double share = fbw_fact(facts, clock) / fbw_fact(facts, top);
    if (!isnan(share))
        fbw_say(candidate, "%s clock is %.0f of %.0f MHz", words, fbw_fact(facts, clock),
                fbw_fact(facts, top));
    candidate->share = fmin(candidate->share, share);
    fbw_cite_fact(candidate, facts, clock);
    fbw_cite_fact(candidate, facts, top);
    fbw_cite_fact(candidate, facts, FBW_FACT_THROTTLE_REASONS);
}

static void add_sm_clock(struct fbw_candidate *candidate, const struct fbw_facts *facts,
                         const char *words)
{
    add_clock(candidate, facts, words, FBW_FACT_SM_CLOCK_MHZ, FBW_FACT_SM_CLOCK_MAX_MHZ);
}

void fbw_rule_power_brake(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (!is_held_by(context, card, FBW_BRAKED))
        return;
    bool braked = fbw_throttled(card->facts, FBW_HW_POWER_BRAKE);
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "%s under load",
                  braked ? "The power brake is on" : "The hardware slows down, without heat,");
    add_sm_clock(candidate, card->facts, ": the SM");
}

static struct fbw_candidate *raise_stopped_load(struct fbw_node_context *context,
                                                const struct fbw_judged_gpu *card)
{
    struct fbw_candidate *candidate = fbw_raise(
        context, card, "We stopped loading the GPU at %.0f C, near its shutdown temperature",
        fbw_fact(card->facts, FBW_FACT_LOAD_STOPPED_AT_C));
    if (card->facts->known[FBW_FACT_TEMPERATURE_SHUTDOWN_C])
        fbw_say(candidate, " of %.0f C", fbw_fact(card->facts, FBW_FACT_TEMPERATURE_SHUTDOWN_C));
    candidate->severity = FBW_CRITICAL;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_LOAD_STOPPED_AT_C);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_TEMPERATURE_SHUTDOWN_C);
    return candidate;
}

void fbw_rule_thermal_throttle(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    struct fbw_candidate *candidate;
    if (card->facts->known[FBW_FACT_LOAD_STOPPED_AT_C]) {
        candidate = raise_stopped_load(context, card);
    } else if (is_held_by(context, card, FBW_HOT)) {
        candidate = fbw_raise(context, card, "Heat throttles the GPU");
        if (card->facts->known[FBW_FACT_TEMPERATURE_C])
            fbw_say(candidate, " at %.0f C", fbw_fact(card->facts, FBW_FACT_TEMPERATURE_C));
        if (fbw_memory_is_too_hot(card->facts))
            fbw_say(candidate, ", with its memory at %.0f C",
                    fbw_fact(card->facts, FBW_FACT_MEMORY_TEMPERATURE_C));
    } else {
        return;
    }
    add_sm_clock(candidate, card->facts, ": the SM");
    fbw_cite_fact(candidate, card->facts, FBW_FACT_TEMPERATURE_C);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_MEMORY_TEMPERATURE_C);
}

void fbw_rule_power_limit_low(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    double limit_w = fbw_fact(card->facts, FBW_FACT_POWER_LIMIT_W);
    double expected_w =
        fmin(fbw_fact(card->facts, FBW_FACT_POWER_LIMIT_DEFAULT_W), card->asked.power_limit_w);
    if (!fbw_under_share(limit_w, expected_w, 100 - context->thresholds->power_limit_loss_percent))
        return;
    bool by_policy = expected_w == card->asked.power_limit_w;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "The power limit is %g W, under the %s %g W", limit_w,
                  by_policy ? "policy's" : "default of", expected_w);
    candidate->share = limit_w / expected_w;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_POWER_LIMIT_W);
    fbw_cite(candidate, "expected", expected_w);
    fbw_cite_text(candidate, "compared_with", by_policy ? "policy" : "default");
    fbw_cite_fact(candidate, card->facts, FBW_FACT_POWER_LIMIT_REQUESTED_W);
    double requested_w = fbw_fact(card->facts, FBW_FACT_POWER_LIMIT_REQUESTED_W);
    if (round(limit_w) < round(requested_w)) {
        fbw_say(candidate, "; the node asks for %g W, so it is imposed from outside", requested_w);
        candidate->action =
            "Look for a power cap in the BMC or the rack's manager, and for a failed "
            "power supply; or state the cap in the policy.";
    }
}

void fbw_rule_clock_low(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_facts *facts = card->facts;
    bool memory_low = is_held_by(context, card, FBW_MEMORY_CLOCK_LOW);
    bool sm_low = is_held_by(context, card, FBW_SM_CLOCK_LOW);
    if (!memory_low && !sm_low)
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "Under load");
    if (memory_low)
        add_clock(candidate, facts, " the memory", FBW_FACT_MEMORY_CLOCK_MHZ,
                  FBW_FACT_MEMORY_CLOCK_MAX_MHZ);
    if (!sm_low)
        return;
    add_sm_clock(candidate, facts, memory_low ? " and the SM" : " the SM");
    candidate->explains |= FBW_SLOW_COMPUTE;
    if (fbw_under_share(fbw_fact(facts, FBW_FACT_SM_CLOCK_MHZ),
                        fbw_fact(facts, FBW_FACT_SM_CLOCK_MAX_MHZ),
                        context->thresholds->capped_clock_floor_percent))
        candidate->symptom = FBW_STALLED_CLOCK;
    if (fbw_throttled(facts, FBW_SW_POWER_CAP)) {
        fbw_say(candidate, ", which is lower than a power cap can explain");
        candidate->action =
            "Read the power draw with nvidia-smi; if it is absurd, the sensor is at "
            "fault. Power-cycle the node, and return the card if it stays so.";
    }
}
