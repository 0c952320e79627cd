/* Rules on what a card says of itself: clocks, power, memory errors and versions. */
#include <fnmatch.h>
#include <math.h>

#include "coordinator/judge/causes.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/rules.h"

static bool shows(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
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
    if (!shows(context, card, FBW_BRAKED))
        return;
    bool braked = fbw_throttled(card->facts, FBW_HW_POWER_BRAKE);
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "%s under load",
                  braked ? "The power brake is on" : "The hardware slows down, without heat,");
    add_sm_clock(candidate, card->facts, ": the SM");
}

void fbw_rule_thermal_throttle(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (!shows(context, card, FBW_HOT))
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "Heat throttles the GPU");
    if (card->facts->known[FBW_FACT_TEMPERATURE_C])
        fbw_say(candidate, " at %.0f C", fbw_fact(card->facts, FBW_FACT_TEMPERATURE_C));
    add_sm_clock(candidate, card->facts, ": the SM");
    fbw_cite_fact(candidate, card->facts, FBW_FACT_TEMPERATURE_C);
}

void fbw_rule_power_limit_low(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    double limit_w = fbw_fact(card->facts, FBW_FACT_POWER_LIMIT_W);
    double expected_w =
        fmin(fbw_fact(card->facts, FBW_FACT_POWER_LIMIT_DEFAULT_W), card->power_cap_w);
    if (!fbw_under_share(limit_w, expected_w, 100 - context->thresholds->power_limit_loss_percent))
        return;
    bool by_policy = expected_w == card->power_cap_w;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "The power limit is %g W, under the %s %g W", limit_w,
                  by_policy ? "policy's" : "default of", expected_w);
    candidate->share = limit_w / expected_w;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_POWER_LIMIT_W);
    fbw_cite(candidate, "expected", expected_w);
    fbw_cite_text(candidate, "compared_with", by_policy ? "policy" : "default");
}

void fbw_rule_clock_low(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_facts *facts = card->facts;
    bool memory_low = shows(context, card, FBW_MEMORY_CLOCK_LOW);
    bool sm_low = shows(context, card, FBW_SM_CLOCK_LOW);
    if (!memory_low && !sm_low)
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "Under load");
    if (memory_low)
        add_clock(candidate, facts, " the memory", FBW_FACT_MEMORY_CLOCK_MHZ,
                  FBW_FACT_MEMORY_CLOCK_MAX_MHZ);
    if (sm_low) {
        add_sm_clock(candidate, facts, memory_low ? " and the SM" : " the SM");
        candidate->explains |= FBW_SLOW_COMPUTE;
    }
}

void fbw_rule_ecc_off(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (fbw_fact(card->facts, FBW_FACT_ECC_ENABLED) != 0 ||
        fbw_fact(card->facts, FBW_FACT_ECC_DEFAULT) != 1)
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "ECC is off, though the card ships with it on");
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ECC_ENABLED);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ECC_DEFAULT);
}

void fbw_rule_ecc_errors(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    double errors = fbw_fact(card->facts, FBW_FACT_ECC_UNCORRECTED_VOLATILE);
    if (!(errors > context->thresholds->ecc_errors_allowed))
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "The memory had %.0f uncorrected error%s since the driver loaded",
                  errors, errors == 1 ? "" : "s");
    candidate->share = 1 / errors;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ECC_UNCORRECTED_VOLATILE);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ECC_UNCORRECTED_LIFETIME);
}

static void raise_remap(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                        enum fbw_fact flag, const char *summary)
{
    if (fbw_fact(card->facts, flag) != 1)
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "%s", summary);
    fbw_cite_fact(candidate, card->facts, flag);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ROWS_REMAPPED);
}

void fbw_rule_row_remap_failed(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    raise_remap(context, card, FBW_FACT_ROW_REMAP_FAILED,
                "A bad memory row could not be replaced by a spare");
}

void fbw_rule_row_remap_pending(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    raise_remap(context, card, FBW_FACT_ROW_REMAP_PENDING,
                "A bad memory row stays in use until the GPU is reset");
}

/* The value that most others of the group share, if this one's differs; else NAN. */
static double usual_value(const struct fbw_node_context *context,
                          const struct fbw_like_group *group, const struct fbw_facts *facts,
                          enum fbw_fact fact)
{
    struct fbw_peer_counts counts = fbw_count_peers_by_fact(context, group, facts, fact);
    if (!fbw_are_most(context, counts.usual, counts.others))
        return NAN;
    return fbw_fact_series(&context->cohorts->groups, group, fact)->spread.median;
}

void fbw_rule_driver_drift(struct fbw_node_context *context)
{
    const struct fbw_facts *facts = &context->node->facts;
    const char *driver = fbw_fact_text(facts, FBW_FACT_DRIVER_VERSION);
    const char *asked = context->judged->asked.driver_version;
    double usual = usual_value(context, context->judged->like, facts, FBW_FACT_DRIVER_VERSION);
    if (!driver || (asked ? fnmatch(asked, driver, 0) == 0 : isnan(usual)))
        return;
    const char *expected = asked ? asked : fbw_numbered_text(&context->cohorts->groups, usual);
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "The driver is %.60s, where %s %.60s", driver,
                  asked ? "the policy asks for" : "most like nodes run", expected);
    fbw_cite_fact(candidate, facts, FBW_FACT_DRIVER_VERSION);
    fbw_cite_text(candidate, "expected", expected);
    fbw_cite_text(candidate, "compared_with", asked ? "policy" : "like_nodes");
}

void fbw_rule_card_drift(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    double vbios = usual_value(context, card->on_like_nodes, card->facts, FBW_FACT_VBIOS);
    double persistent =
        usual_value(context, card->on_like_nodes, card->facts, FBW_FACT_PERSISTENCE_MODE);
    if (isnan(vbios) && isnan(persistent))
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "Unlike most like GPUs, it has");
    candidate->severity = FBW_NOTE;
    if (!isnan(vbios)) {
        fbw_say(candidate, " VBIOS %.60s, not %.60s%s", fbw_fact_text(card->facts, FBW_FACT_VBIOS),
                fbw_numbered_text(&context->cohorts->groups, vbios),
                isnan(persistent) ? "" : ", and");
        fbw_cite_fact(candidate, card->facts, FBW_FACT_VBIOS);
    }
    if (!isnan(persistent)) {
        fbw_say(candidate, " persistence mode %s", persistent == 1 ? "off" : "on");
        fbw_cite_fact(candidate, card->facts, FBW_FACT_PERSISTENCE_MODE);
    }
}
