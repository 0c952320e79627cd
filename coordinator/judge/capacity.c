#include "coordinator/judge/capacity.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/datasheets.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/settings.h"

bool fbw_has_c2c(const struct fbw_facts *facts)
{
    return fbw_same_text(fbw_fact_text(facts, FBW_FACT_HOST_LINK), "c2c");
}

bool fbw_path_is_hidden(const struct fbw_facts *facts)
{
    return !fbw_has_c2c(facts) && !(facts->known[FBW_FACT_PCIE_PATH_GEN_MAX] &&
                                    facts->known[FBW_FACT_PCIE_PATH_WIDTH_MAX]);
}

double fbw_host_link_rate(const struct fbw_facts *facts)
{
    if (!fbw_has_c2c(facts))
        return fbw_pcie_rate(fbw_fact(facts, FBW_FACT_PCIE_GEN),
                             fbw_fact(facts, FBW_FACT_PCIE_WIDTH));
    double rate = fbw_fact(facts, FBW_FACT_C2C_GB_PER_S);
    return rate > 0 ? rate : NAN;
}

/* A link can train down after a figure was taken. That is the link's fault and not the figure's, so
 * the figure is held to what the card and its path allow. */
static double host_capacity(const struct fbw_facts *facts)
{
    double negotiated = fbw_host_link_rate(facts);
    if (fbw_has_c2c(facts) || fbw_path_is_hidden(facts) || isnan(negotiated))
        return negotiated;
    double gen =
        fmin(fbw_fact(facts, FBW_FACT_PCIE_GEN_MAX), fbw_fact(facts, FBW_FACT_PCIE_PATH_GEN_MAX));
    double width = fmin(fbw_fact(facts, FBW_FACT_PCIE_WIDTH_MAX),
                        fbw_fact(facts, FBW_FACT_PCIE_PATH_WIDTH_MAX));
    return fmax(negotiated, fbw_pcie_rate(gen, width));
}

static void keep_if_over(const struct fbw_policy *policy, struct fbw_excess *worst,
                         struct fbw_excess tried)
{
    double allowed =
        1 + fbw_policy_or_defaults(policy)->thresholds.implausible_excess_percent / 100;
    double ratio = tried.result->median / tried.capacity;
    if (tried.capacity > 0 && ratio > allowed + FBW_ROUNDING &&
        (!worst->result || ratio > worst->result->median / worst->capacity))
        *worst = tried;
}

/* In the fleet view a figure may be from a time when the link was faster. */
static double at_least_then(double capacity, const struct fbw_result *result)
{
    return isnan(capacity) ? NAN : fmax(capacity, result->conditions.link_rate / 10.0);
}

static struct fbw_excess against_capacity(const struct fbw_gpu *gpu,
                                          const struct fbw_result *result)
{
    enum fbw_family family = fbw_tests[result->test].family;
    if (family == FBW_FAMILY_HOST)
        return (struct fbw_excess){result, at_least_then(host_capacity(&gpu->facts), result), true};
    return (struct fbw_excess){
        result, family == FBW_FAMILY_MEMORY ? fbw_pin_rate(&gpu->facts) : NAN, false};
}

struct fbw_excess fbw_gpu_excess(const struct fbw_policy *policy, const struct fbw_gpu *gpu)
{
    struct fbw_excess worst = {0};
    FBW_EACH (result, gpu->results.items, gpu->results.count)
        keep_if_over(policy, &worst, against_capacity(gpu, result));
    return worst;
}

unsigned fbw_inflated_phases(const struct fbw_policy *policy, const struct fbw_gpu *gpu)
{
    unsigned phases = 0;
    FBW_EACH (result, gpu->results.items, gpu->results.count) {
        struct fbw_excess excess = {0};
        keep_if_over(policy, &excess, against_capacity(gpu, result));
        if (excess.result)
            phases |= excess.over_link ? 1U << FBW_PHASE_HOST | 1U << FBW_PHASE_TOGETHER
                                       : FBW_EVERY_PHASE;
    }
    return phases;
}

static double link_capacity(const struct fbw_gpu *from, const struct fbw_gpu *to,
                            const struct fbw_link *link, const struct fbw_result *result)
{
    if (link->path == FBW_PATH_NVLINK) {
        const struct fbw_datasheet *datasheet = fbw_datasheet_of(from);
        double nvlinks = link->nvlinks > 0 ? fmax(link->nvlinks, result->conditions.nvlinks - 1)
                                           : datasheet->nvlinks;
        return nvlinks * datasheet->nvlink_gb_per_s;
    }
    double ends[] = {host_capacity(&from->facts), host_capacity(&to->facts)};
    if (link->path == FBW_PATH_UNKNOWN || link->nvlinks > 0 || isunordered(ends[0], ends[1]))
        return NAN;
    /* Within a switch the copy avoids the hops above it, which may be the slowest. */
    if (link->path == FBW_PATH_SWITCH)
        return fbw_pcie_rate(fbw_fact(&from->facts, FBW_FACT_PCIE_GEN_MAX),
                             fbw_fact(&from->facts, FBW_FACT_PCIE_WIDTH_MAX));
    return at_least_then(fmin(ends[0], ends[1]), result);
}

struct fbw_excess fbw_link_excess(const struct fbw_policy *policy, const struct fbw_node *node,
                                  const struct fbw_link *link)
{
    struct fbw_excess worst = {0};
    const struct fbw_gpu *from = fbw_node_gpu(node, link->from), *to = fbw_node_gpu(node, link->to);
    FBW_EACH (result, link->results.items, link->results.count)
        if (from && to && fbw_tests[result->test].family == FBW_FAMILY_PEER)
            keep_if_over(policy, &worst,
                         (struct fbw_excess){result, link_capacity(from, to, link, result), true});
    return worst;
}
