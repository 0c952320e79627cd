#include "coordinator/judge/network/fabric.h"

#include "common/memory.h"
#include "coordinator/judge/network/fabric_rules.h"
#include "coordinator/judge/network/gpudirect.h"
#include "coordinator/judge/past_passes.h"

void fbw_note_network_causes(const struct fbw_node_context *context, struct fbw_judged_node *judged)
{
    FBW_EACH (candidate, context->candidates, context->candidate_count) {
        judged->has_fault |= candidate->severity >= FBW_WARNING;
        if (candidate->severity != FBW_NOTE)
            judged->explains |= candidate->explains | (candidate->symptom & FBW_ANY_ALL_REDUCE);
    }
    FBW_EACH (port, judged->ports, judged->node->port_count) {
        const char *name = port->port->name;
        FBW_EACH (candidate, context->candidates, context->candidate_count)
            port->is_at_fault[FBW_HOST_MEMORY] |= fbw_same_text(candidate->port, name) &&
                                                  candidate->code != FBW_CODE_GPUDIRECT_OFF &&
                                                  fbw_code_is_about_network(candidate->code);
        port->is_at_fault[FBW_GPU_MEMORY] =
            port->is_at_fault[FBW_HOST_MEMORY] || fbw_nearest_gpu_is_at_fault(context, port) ||
            fbw_find_port_candidate(context, FBW_CODE_GPUDIRECT_OFF, name);
    }
}

void fbw_judge_fabric(struct fbw_cohorts *cohorts, struct fbw_report *report)
{
    struct fbw_network_context context = {cohorts, report, json_object()};
    FBW_EACH (rail, cohorts->network.rails, cohorts->network.sorted.count) {
        fbw_judge_switches(&context, rail);
        fbw_judge_whole_rail(&context, rail);
        for (enum fbw_memory memory = 0; memory < FBW_MEMORY_COUNT; memory++)
            fbw_judge_paths(&context, rail, memory);
    }
    fbw_judge_shared_all_reduces(&context);
    fbw_add_past_network_passes(&context);
    json_decref(context.places);
}
