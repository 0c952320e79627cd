/* The rule on the policy's floors: figures that a site demands, whatever its other hardware gives.
 */
#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

/* A test in which less is better has its floor turned over: the figure may be no higher. */
static struct fbw_candidate *raise_if_over(struct fbw_node_context *context,
                                           const struct fbw_judged_gpu *card,
                                           const struct fbw_result *result, double most)
{
    const struct fbw_test_info *test = &fbw_tests[result->test];
    double measured = fbw_reading(context, result);
    if (!(measured > most))
        return NULL;
    struct fbw_candidate *candidate = fbw_raise(
        context, card, "A figure misses the policy's limit: %s gives %g %s, over the %g allowed",
        test->name, measured, test->unit, most);
    candidate->share = most / measured;
    candidate->retest.has[result->test] =
        isnan(fbw_detail_of(result).first) && fbw_agent_can_retest(result->test);
    fbw_cite_result(candidate, result);
    fbw_cite(candidate, "measured", measured);
    fbw_cite(candidate, "expected", most);
    fbw_cite_text(candidate, "compared_with", "site_floor");
    return candidate;
}

static struct fbw_target floor_for(const struct fbw_node_context *context,
                                   const struct fbw_result *result, double least, bool over_pcie)
{
    enum fbw_phase phase = fbw_tests[result->test].phase;
    bool uses_host = over_pcie || (phase != FBW_PHASE_DEVICE && phase != FBW_PHASE_SUSTAINED &&
                                   phase != FBW_PHASE_PEER && phase != FBW_PHASE_NETWORK);
    return (struct fbw_target){least, .basis = FBW_SITE_FLOOR,
                               .disturbed = uses_host && !fbw_was_alone(context->judged, result)};
}

/* Raises one candidate for the results, about the card or else the node, or returns NULL.
 * `over_pcie` is for those of a pair. */
static struct fbw_candidate *raise_if_under(struct fbw_node_context *context,
                                            const struct fbw_judged_gpu *card,
                                            const struct fbw_results *results,
                                            const char *pci_device_id, bool over_pcie)
{
    const struct fbw_policy *policy = context->cohorts->policy;
    if (!policy->has_floors)
        return NULL;
    struct fbw_slowness slowness = {0};
    struct fbw_floors floors = fbw_policy_floors(policy, context->node, pci_device_id);
    FBW_EACH (result, results->items, results->count)
        if (!fbw_tests[result->test].lower_is_better &&
            fbw_reading(context, result) < floors.of[result->test])
            fbw_falls_short(context, &slowness, result, fbw_reading(context, result),
                            floor_for(context, result, floors.of[result->test], over_pcie));

    struct fbw_candidate *candidate = NULL;
    if (slowness.worst) {
        candidate = fbw_raise(context, card, "A figure is under its floor");
        fbw_grade_slowness(candidate, &slowness);
    }
    FBW_EACH (result, results->items, results->count)
        if (!candidate && fbw_tests[result->test].lower_is_better && floors.of[result->test] > 0)
            candidate = raise_if_over(context, card, result, floors.of[result->test]);
    return candidate;
}

static const char *device_id_of(const struct fbw_judged_gpu *card)
{
    return card ? fbw_fact_text(card->facts, FBW_FACT_PCI_DEVICE_ID) : NULL;
}

void fbw_rule_node_under_floor(struct fbw_node_context *context)
{
    raise_if_under(context, NULL, &context->node->results, context->judged->pci_device_id, false);
}

void fbw_rule_gpu_under_floor(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    raise_if_under(context, card, &card->gpu->results, device_id_of(card), false);
}

void fbw_rule_port_under_floor(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    struct fbw_candidate *candidate =
        raise_if_under(context, NULL, &port->port->results, context->judged->pci_device_id, false);
    if (!candidate)
        return;
    candidate->port = port->port->name;
    /* With one partner, or at a processor's pace, the figure may not be the port's. */
    if ((double)port->verdicts[FBW_HOST_MEMORY]->partners < context->thresholds->blame_min_partners)
        candidate->severity = FBW_WARNING;
}

void fbw_rule_pair_under_floor(struct fbw_node_context *context, const struct fbw_judged_pair *pair)
{
    FBW_EACH (direction, pair->directions, pair->direction_count) {
        struct fbw_candidate *candidate =
            raise_if_under(context, NULL, &direction->link->results, device_id_of(pair->cards[0]),
                           direction->over_pcie);
        if (candidate) {
            fbw_candidate_is_about(candidate, pair);
            fbw_say(candidate, ", from GPU %d to %d", direction->link->from, direction->link->to);
        }
    }
}
