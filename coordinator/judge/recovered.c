#include "coordinator/judge/recovered.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/rules.h"

static bool any_retested(const struct fbw_results *results)
{
    for (size_t i = 0; i < results->count; i++)
        if (!isnan(fbw_detail_of(&results->items[i]).first))
            return true;
    return false;
}

static bool was_retested(const struct fbw_node *node)
{
    bool retested = any_retested(&node->results);
    for (size_t i = 0; i < node->gpu_count && !retested; i++)
        retested = any_retested(&node->gpus[i].results);
    for (size_t i = 0; i < node->link_count && !retested; i++)
        retested = any_retested(&node->links[i].results);
    return retested;
}

static bool still_stands(const struct fbw_node_context *context, const struct fbw_candidate *first)
{
    for (size_t i = 0; i < context->candidate_count; i++) {
        const struct fbw_candidate *candidate = &context->candidates[i];
        if (candidate->code == first->code && fbw_same_text(candidate->port, first->port) &&
            candidate->severity != FBW_NOTE && candidate->gpus[0] == first->gpus[0] &&
            candidate->gpus[1] == first->gpus[1])
            return true;
    }
    return false;
}

void fbw_raise_recovered(struct fbw_node_context *context)
{
    if (!was_retested(context->node))
        return;
    struct fbw_node_context before = *context;
    before.first_readings = true;
    before.candidates = NULL;
    before.candidate_count = 0;
    for (enum fbw_code code = 0; code < FBW_CODE_COUNT; code++)
        if (fbw_rules[code].on_rates)
            fbw_apply_rule(&before, code);

    context->code = FBW_CODE_RECOVERED;
    context->rule = &fbw_rules[FBW_CODE_RECOVERED];
    FBW_EACH (first, before.candidates, before.candidate_count) {
        if (first->severity == FBW_NOTE || still_stands(context, first))
            continue;
        struct fbw_candidate *candidate =
            fbw_raise(context, NULL, "A second reading was normal; at first: %s", first->summary);
        candidate->gpu_count = first->gpu_count;
        for (size_t end = 0; end < 2; end++) {
            candidate->gpus[end] = first->gpus[end];
            candidate->spared[end] = first->spared[end];
        }
        candidate->share = first->share;
        fbw_cite_text(candidate, "suspected", fbw_code_names[first->code]);
        json_object_update(candidate->evidence, first->evidence);
    }
    fbw_node_context_clear(&before);
}
