#include "coordinator/judge/rates.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"

static const struct {
    const char *key;
    const char *phrase; /* Follows the expected figure. */
    const char *counted;
} bases[] = {
    [FBW_PEER_MEDIAN] = {"peer_median", "median of", "peers"},
    [FBW_PEER_QUARTILE] = {"peer_upper_quartile", "upper quartile of", "peers"},
    [FBW_SHIPPED_REFERENCE] = {"reference", "reference for this model", NULL},
    [FBW_SITE_REFERENCE] = {"site_reference", "reference of this site", NULL},
    [FBW_PIN_RATE] = {"pin_rate", "expected from its pin rate", NULL},
    [FBW_LINK_RATE] = {"link_rate", "expected from its negotiated link", NULL},
    [FBW_NVLINK_COUNT] = {"nvlinks", "expected from its NVLinks", NULL},
    [FBW_OWN_MAP] = {"own_median", "median of all its parts", NULL},
    [FBW_FARTHER_PAIRS] = {"farther_pairs", "median of", "farther pairs"},
    [FBW_OWN_PAST] = {"own_past", "median of", "earlier runs"},
};

/* Only models that were really measured, with 4 GiB buffers. 1 GiB loses about 1% against that;
 * smaller buffers lose too much to compare. */
enum { REFERENCE_BUFFER_MIB_MIN = 1024 };
static const struct {
    const char *pci_device_id;
    enum fbw_test test;
    double rate;
} shipped[] = {
    {"2330", FBW_MEMORY_READ, 3238}, {"2330", FBW_MEMORY_WRITE, 3303}, /* H100 80GB HBM3 */
    {"2330", FBW_MEMORY_COPY, 3063}, {"2330", FBW_MEMORY_TRIAD, 3120},
    {"2335", FBW_MEMORY_READ, 4618}, {"2335", FBW_MEMORY_WRITE, 4697}, /* H200 */
    {"2335", FBW_MEMORY_COPY, 4287}, {"2335", FBW_MEMORY_TRIAD, 4400},
};

static const struct fbw_target no_target = {.expected = NAN};

double fbw_reading(const struct fbw_node_context *context, const struct fbw_result *result)
{
    if (!result)
        return NAN;
    return context->first_readings && !isnan(result->first) ? result->first : result->median;
}

struct fbw_target fbw_outlier(const struct fbw_node_context *context,
                              const struct fbw_like_group *group, const struct fbw_result *result,
                              double measured, double loss_percent)
{
    const struct fbw_thresholds *thresholds = context->thresholds;
    const struct fbw_spread *peers =
        &fbw_result_series(&context->cohorts->groups, group, result)->spread;
    if ((double)peers->count < thresholds->outlier_min_figures)
        return no_target;

    double median_bar = fmin(peers->median * (1 - loss_percent / 100),
                             peers->median - thresholds->outlier_deviations * peers->deviation);
    double quartile_bar =
        peers->upper_quartile * (1 - thresholds->outlier_quartile_factor * loss_percent / 100);
    /* The bar that a falling figure crosses first sets the expectation, also once it is under both.
     * Otherwise a figure could earn a milder verdict by getting worse. */
    struct fbw_target target = {peers->median, FBW_PEER_MEDIAN, peers->count};
    if (quartile_bar > median_bar)
        target = (struct fbw_target){peers->upper_quartile, FBW_PEER_QUARTILE, peers->count};
    bool under = measured <= fmax(median_bar, quartile_bar) * (1 + FBW_ROUNDING);
    return under && measured < target.expected ? target : no_target;
}

struct fbw_target fbw_reference(const struct fbw_node_context *context,
                                const struct fbw_judged_gpu *card, const struct fbw_result *result)
{
    double site = fbw_policy_reference(context->cohorts->policy, context->node, card->gpu, result);
    if (!isnan(site))
        return (struct fbw_target){site, FBW_SITE_REFERENCE, 0};
    if (fbw_tests[result->test].family != FBW_FAMILY_MEMORY ||
        (result->buffer_mib && result->buffer_mib < REFERENCE_BUFFER_MIB_MIN) ||
        (result->revision && result->revision != fbw_tests[result->test].revision))
        return no_target;
    const char *id = fbw_fact_text(card->facts, FBW_FACT_PCI_DEVICE_ID);
    for (size_t i = 0; i < FBW_COUNT(shipped); i++)
        if (shipped[i].test == result->test && fbw_same_text(shipped[i].pci_device_id, id))
            return (struct fbw_target){shipped[i].rate, FBW_SHIPPED_REFERENCE, 0};
    return no_target;
}

/* A site that raises a floor past the expectation raises that too. */
static struct fbw_ceiling ceiling_of(enum fbw_basis basis, double unit, double floor_units,
                                     double expected_units)
{
    return (struct fbw_ceiling){{unit * fmax(floor_units, expected_units), basis, 0},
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
    double rate = fbw_pcie_rate(fbw_fact(card->facts, FBW_FACT_PCIE_GEN),
                                fbw_fact(card->facts, FBW_FACT_PCIE_WIDTH));
    return ceiling_of(FBW_LINK_RATE, card->c2c ? NAN : rate / 100,
                      context->thresholds->host_floor_percent,
                      context->thresholds->host_expected_percent);
}

struct fbw_ceiling fbw_nvlink_ceiling(const struct fbw_node_context *context,
                                      const struct fbw_link *link)
{
    return ceiling_of(FBW_NVLINK_COUNT, link->nvlinks, context->thresholds->nvlink_floor_gb_per_s,
                      context->thresholds->nvlink_expected_gb_per_s);
}

static double peer_median(const struct fbw_node_context *context,
                          const struct fbw_like_group *group, const struct fbw_result *result)
{
    const struct fbw_spread *peers =
        &fbw_result_series(&context->cohorts->groups, group, result)->spread;
    return (double)peers->count >= context->thresholds->outlier_min_figures ? peers->median : NAN;
}

static double usual_figure(const struct fbw_node_context *context,
                           const struct fbw_judged_gpu *card, const struct fbw_result *result)
{
    enum fbw_family family = fbw_tests[result->test].family;
    double median =
        peer_median(context, family == FBW_FAMILY_HOST ? card->linked : card->like, result);
    if (!isnan(median))
        return median;
    if (family == FBW_FAMILY_HOST)
        return fbw_link_ceiling(context, card).target.expected;
    double reference = fbw_reference(context, card, result).expected;
    if (isnan(reference) && family == FBW_FAMILY_MEMORY)
        return fbw_memory_ceiling(context, card).target.expected;
    return reference;
}

/* What a host copy would give if the card's link had trained in full. */
static double over_whole_link(const struct fbw_node_context *context,
                              const struct fbw_judged_gpu *card, const struct fbw_result *result)
{
    const struct fbw_facts *facts = card->facts;
    double gen =
        fmin(fbw_fact(facts, FBW_FACT_PCIE_GEN_MAX), fbw_fact(facts, FBW_FACT_PCIE_PATH_GEN_MAX));
    double width = fmin(fbw_fact(facts, FBW_FACT_PCIE_WIDTH_MAX),
                        fbw_fact(facts, FBW_FACT_PCIE_PATH_WIDTH_MAX));
    return fmax(peer_median(context, card->like, result),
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
    return by_finding > 0 ? by_finding : usual_figure(context, card, result);
}

bool fbw_cap_explains(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                      double measured, double expected)
{
    return card->cap_ratio < 1 && !fbw_under_share(measured, expected * card->cap_ratio,
                                                   context->thresholds->explained_floor_percent);
}

void fbw_falls_short(struct fbw_slowness *slowness, const struct fbw_result *result,
                     double measured, struct fbw_target target)
{
    if (!(target.expected > 0))
        return;
    double *expected = &slowness->expected.of[result->test];
    slowness->test_count += *expected == 0;
    *expected = fmax(*expected, target.expected);
    slowness->unconfirmed.has[result->test] |= isnan(result->first);
    if (slowness->worst &&
        measured / target.expected >= slowness->measured / slowness->target.expected)
        return;
    slowness->worst = result;
    slowness->measured = measured;
    slowness->target = target;
}

void fbw_describe_slowness(struct fbw_candidate *candidate, const struct fbw_slowness *slowness)
{
    const struct fbw_test_info *test = &fbw_tests[slowness->worst->test];
    const struct fbw_target *target = &slowness->target;
    int decimals = target->expected < 100;
    candidate->share = slowness->measured / target->expected;
    candidate->expected = slowness->expected;
    candidate->retest = slowness->unconfirmed;
    fbw_say(candidate, ": %s gives %.*f %s, %.0f%% under the %.*f %s", test->name, decimals,
            slowness->measured, test->unit, 100 * (1 - candidate->share), decimals,
            target->expected, bases[target->basis].phrase);
    if (bases[target->basis].counted)
        fbw_say(candidate, " %zu %s", target->count, bases[target->basis].counted);
    if (slowness->test_count > 1)
        fbw_say(candidate, ", the worst of %zu slow tests", slowness->test_count);

    fbw_cite_result(candidate, slowness->worst);
    fbw_cite(candidate, "measured", slowness->measured);
    fbw_cite(candidate, "expected", target->expected);
    fbw_cite(candidate, "loss_percent", 100 * (1 - candidate->share));
    fbw_cite_text(candidate, "compared_with", bases[target->basis].key);
    fbw_cite(candidate, "figures_compared", target->count ? (double)target->count : NAN);
}

void fbw_grade_slowness(const struct fbw_node_context *context, struct fbw_candidate *candidate,
                        const struct fbw_slowness *slowness)
{
    fbw_describe_slowness(candidate, slowness);
    if (fbw_under_by(candidate->share, 1, context->thresholds->critical_loss_percent))
        candidate->severity = FBW_CRITICAL;
}
