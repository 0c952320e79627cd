#include "coordinator/judge/rates.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/outliers.h"

static const struct {
    const char *key;
    const char *phrase;  /* Follows the expected figure. */
    const char *counted; /* What the figures behind it are. */
    bool is_assumed;     /* Nobody saw the hardware reach it, so missing it is never critical. */
} bases[] = {
    [FBW_PEER_MEDIAN] = {"peer_median", "median of", .counted = "peers"},
    [FBW_PEER_QUARTILE] = {"peer_upper_quartile", "upper quartile of", .counted = "peers"},
    [FBW_FASTER_GROUP] = {"faster_group", "median of", .counted = "faster peers"},
    [FBW_SAME_SLOT] = {"same_slot", "median of", .counted = "like nodes"},
    [FBW_SLOWEST_OTHER_PAIR] = {"slowest_other_pair", .phrase = "of the slowest other pair"},
    [FBW_SHIPPED_REFERENCE] = {"reference", .phrase = "reference for this model"},
    [FBW_SITE_REFERENCE] = {"site_reference", .phrase = "reference of this site"},
    [FBW_SITE_FLOOR] = {"site_floor", .phrase = "that the policy asks for"},
    [FBW_PIN_RATE] = {"pin_rate", .phrase = "expected from its pin rate"},
    [FBW_LINK_RATE] = {"link_rate", "expected from its negotiated link", .is_assumed = true},
    [FBW_NVLINK_COUNT] = {"nvlinks", "expected from its NVLinks", .is_assumed = true},
    [FBW_OWN_MAP] = {"own_median", .phrase = "median of all its parts"},
    [FBW_FARTHER_PAIRS] = {"farther_pairs", "median of", .counted = "farther pairs"},
    [FBW_OWN_PAST] = {"own_past", "median of", .counted = "earlier runs"},
    [FBW_OWN_EARLIEST] = {"own_earliest", .phrase = "of its first clean runs"},
    [FBW_RAIL] = {"rail", .phrase = "of its rail"},
    [FBW_FROM_HOST_MEMORY] = {"host_memory", .phrase = "expected from its rate from host memory"},
    [FBW_OTHER_GROUPS] = {"other_groups", .phrase = "of other groups"},
};

bool fbw_agent_can_retest(enum fbw_test test)
{
    return fbw_tests[test].phase < FBW_PHASE_COLLECTIVE;
}

double fbw_reading(const struct fbw_node_context *context, const struct fbw_result *result)
{
    if (!result)
        return NAN;
    double first = context->first_readings ? fbw_detail_of(result).first : NAN;
    return isnan(first) ? result->median : first;
}

struct fbw_target fbw_reference(const struct fbw_node_context *context,
                                const struct fbw_judged_gpu *card, const struct fbw_result *result)
{
    double site = fbw_policy_reference(context->cohorts->policy, context->node, card->gpu, result);
    if (!isnan(site))
        return (struct fbw_target){site, .basis = FBW_SITE_REFERENCE};
    return (struct fbw_target){fbw_shipped_reference(card->gpu, result),
                               .basis = FBW_SHIPPED_REFERENCE};
}

const struct fbw_subject_past *fbw_find_past(const struct fbw_node_context *context,
                                             struct fbw_subject subject)
{
    const struct fbw_subject_past *past = fbw_past_of(&context->judged->member->past, &subject);
    fbw_subject_clear(&subject);
    return past;
}

struct fbw_target fbw_against_past(const struct fbw_cohorts *cohorts,
                                   const struct fbw_subject_past *past, enum fbw_test test,
                                   double measured)
{
    const struct fbw_level *level = fbw_level_of(past, test);
    double loss_percent = cohorts->test_thresholds[test];
    if (!level || level->runs < cohorts->policy->thresholds.regression_min_runs)
        return FBW_NO_TARGET;
    if (fbw_under_by(measured, level->recent, loss_percent))
        return (struct fbw_target){level->recent, FBW_OWN_PAST, .count = level->runs};
    if (fbw_under_by(measured, level->earliest, loss_percent))
        return (struct fbw_target){level->earliest, .basis = FBW_OWN_EARLIEST};
    return FBW_NO_TARGET;
}

/* A site that raises a floor past the expectation raises that too. */
static struct fbw_ceiling ceiling_of(enum fbw_basis basis, double unit, double floor_units,
                                     double expected_units)
{
    return (struct fbw_ceiling){{unit * fmax(floor_units, expected_units), .basis = basis},
                                unit * floor_units};
}

struct fbw_ceiling fbw_memory_ceiling(const struct fbw_node_context *context,
                                      const struct fbw_judged_gpu *card)
{
    const struct fbw_thresholds *t = context->thresholds;
    double percent = fbw_pin_rate(card->facts) / 100;
    /* Stacked memory, on its wide bus, comes nearer to its pin rate than GDDR does. */
    if (fbw_fact(card->facts, FBW_FACT_MEMORY_BUS_BITS) >= t->wide_bus_bits)
        return ceiling_of(FBW_PIN_RATE, percent, t->wide_bus_floor_percent,
                          t->wide_bus_expected_percent);
    return ceiling_of(FBW_PIN_RATE, percent, t->narrow_bus_floor_percent,
                      t->narrow_bus_expected_percent);
}

struct fbw_ceiling fbw_link_ceiling(const struct fbw_node_context *context,
                                    const struct fbw_judged_gpu *card)
{
    return ceiling_of(FBW_LINK_RATE, fbw_host_link_rate(card->facts) / 100,
                      context->thresholds->host_floor_percent,
                      context->thresholds->host_expected_percent);
}

struct fbw_ceiling fbw_nvlink_ceiling(const struct fbw_node_context *context,
                                      const struct fbw_link *link)
{
    return ceiling_of(FBW_NVLINK_COUNT, link->nvlinks, context->thresholds->nvlink_floor_gb_per_s,
                      context->thresholds->nvlink_expected_gb_per_s);
}

double fbw_assumed_figure(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                          const struct fbw_result *result)
{
    enum fbw_family family = fbw_tests[result->test].family;
    if (family == FBW_FAMILY_HOST)
        return fbw_link_ceiling(context, card).target.expected;
    double reference = fbw_reference(context, card, result).expected;
    if (isnan(reference) && family == FBW_FAMILY_MEMORY)
        return fbw_memory_ceiling(context, card).target.expected;
    return reference;
}

/* What a host copy would give if the card's link had trained in full. Its peers tell that, unless
 * the link as it is could carry their figure: theirs may then be as narrow. */
static double over_whole_link(const struct fbw_node_context *context,
                              const struct fbw_judged_gpu *card, const struct fbw_result *result)
{
    const struct fbw_facts *facts = card->facts;
    double peers = fbw_peer_median(context->cohorts, card->like, result);
    if (peers > fbw_host_link_rate(facts))
        return peers;
    double gen =
        fmin(fbw_fact(facts, FBW_FACT_PCIE_GEN_MAX), fbw_fact(facts, FBW_FACT_PCIE_PATH_GEN_MAX));
    double width = fmin(fbw_fact(facts, FBW_FACT_PCIE_WIDTH_MAX),
                        fbw_fact(facts, FBW_FACT_PCIE_PATH_WIDTH_MAX));
    return fmax(peers,
                fbw_pcie_rate(gen, width) * context->thresholds->host_expected_percent / 100);
}

double fbw_healthy_figure(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                          const struct fbw_result *result)
{
    double by_finding = 0;
    FBW_EACH (candidate, context->candidates, context->candidate_count) {
        if (!fbw_candidate_involves(candidate, card->gpu->index))
            continue;
        by_finding = fmax(by_finding, candidate->expected.of[result->test]);
        if ((candidate->code == FBW_CODE_PCIE_WIDTH || candidate->code == FBW_CODE_PCIE_GEN) &&
            fbw_tests[result->test].family == FBW_FAMILY_HOST)
            by_finding = fmax(by_finding, over_whole_link(context, card, result));
    }
    if (by_finding > 0)
        return by_finding;
    bool over_link = fbw_tests[result->test].family == FBW_FAMILY_HOST;
    return fbw_peer_median(context->cohorts, over_link ? card->linked : card->like, result);
}

bool fbw_cap_explains(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                      double measured, double expected)
{
    /* The policy's cap excuses a card only as far as it is in force. */
    double ratio = fmax(card->cap_ratio, fbw_fact(card->facts, FBW_FACT_POWER_LIMIT_W) /
                                             fbw_fact(card->facts, FBW_FACT_POWER_LIMIT_DEFAULT_W));
    return ratio < 1 && !fbw_under_share(measured, expected * ratio,
                                         context->thresholds->explained_floor_percent);
}

static enum fbw_verdict severity_of(const struct fbw_node_context *context,
                                    const struct fbw_result *result, double measured,
                                    struct fbw_target target)
{
    if (target.note_only)
        return FBW_NOTE;
    bool is_certain = !bases[target.basis].is_assumed && !target.disturbed && !result->read_once;
    return is_certain && fbw_under_by(measured, target.expected,
                                      context->thresholds->critical_loss_percent)
               ? FBW_CRITICAL
               : FBW_WARNING;
}

void fbw_falls_short(const struct fbw_node_context *context, struct fbw_slowness *slowness,
                     const struct fbw_result *result, double measured, struct fbw_target target)
{
    if (!(target.expected > 0))
        return;
    enum fbw_verdict severity = severity_of(context, result, measured, target);
    double *expected = &slowness->expected.of[result->test];
    slowness->test_count += *expected == 0;
    *expected = fmax(*expected, target.expected);
    slowness->unconfirmed.has[result->test] |= isnan(fbw_detail_of(result).first) &&
                                               severity != FBW_NOTE &&
                                               fbw_agent_can_retest(result->test);
    if (slowness->worst &&
        (severity != slowness->severity
             ? severity < slowness->severity
             : measured / target.expected >= slowness->measured / slowness->target.expected))
        return;
    slowness->worst = result;
    slowness->measured = measured;
    slowness->target = target;
    slowness->severity = severity;
}

void fbw_describe_slowness(struct fbw_candidate *candidate, const struct fbw_slowness *slowness)
{
    const struct fbw_test_info *test = &fbw_tests[slowness->worst->test];
    const struct fbw_target *target = &slowness->target;
    int decimals = fbw_decimals_for(target->expected);
    candidate->share = slowness->measured / target->expected;
    candidate->expected = slowness->expected;
    candidate->retest = slowness->unconfirmed;
    fbw_say(candidate, ": %s gives %.*f %s, %.0f%% under the %.*f %s %s", test->name, decimals,
            slowness->measured, test->unit, 100 * (1 - candidate->share), decimals,
            target->expected, test->unit, bases[target->basis].phrase);
    if (bases[target->basis].counted)
        fbw_say(candidate, " %zu %s", target->count, bases[target->basis].counted);
    if (slowness->test_count > 1)
        fbw_say(candidate, ", the worst of %zu slow tests", slowness->test_count);

    fbw_cite_result(candidate, slowness->worst);
    fbw_cite(candidate, "measured", slowness->measured);
    fbw_cite(candidate, "expected", target->expected);
    fbw_cite(candidate, "loss_percent", 100 * (1 - candidate->share));
    fbw_cite_text(candidate, "compared_with", bases[target->basis].key);
    if (slowness->worst->read_once)
        json_object_set_new(candidate->evidence, "read_once", json_true());
    fbw_cite(candidate, "figures_compared", target->count ? (double)target->count : NAN);
}

void fbw_grade_slowness(struct fbw_candidate *candidate, const struct fbw_slowness *slowness)
{
    fbw_describe_slowness(candidate, slowness);
    candidate->severity = slowness->severity;
}
