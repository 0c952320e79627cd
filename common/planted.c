#include "common/planted.h"

#include "common/memory.h"

/* It makes no difference on which of the host's GPUs these are planted. */
static const bool is_of_whole_host[FBW_FAULT_COUNT] = {
    [FBW_FAULT_ACS_REDIRECT] = true,
    [FBW_FAULT_HOST_MEMORY_SLOW] = true,
    [FBW_FAULT_RDMA_UNUSED] = true,
    [FBW_FAULT_GPUDIRECT_OFF] = true,
};

struct fbw_plan fbw_planted_on_host(const struct fbw_plan *plan, const char *host)
{
    struct fbw_plan own = *plan;
    own.faults = NULL;
    own.fault_count = 0;
    int pass = plan->pass > 0 ? plan->pass : 1;
    FBW_EACH (fault, plan->faults, plan->fault_count)
        if (fbw_same_text(fault->host, host) && (fault->pass == 0 || fault->pass == pass))
            *FBW_APPEND(own.faults, own.fault_count) = *fault;
    return own;
}

bool fbw_is_planted(const struct fbw_plan *plan, enum fbw_fault_kind kind, int index)
{
    /* A retest names its tests, and by then the passing slowness is over. */
    if (kind == FBW_FAULT_RECOVERED && plan->tests.count > 0)
        return false;
    if ((kind == FBW_FAULT_PORT_SLOW_WHEN_HOT || kind == FBW_FAULT_PORT_ERRORS_WHEN_HOT) &&
        !plan->is_hot)
        return false;
    FBW_EACH (fault, plan->faults, plan->fault_count) {
        int gpu =
            fault->gpu < 0 && kind == FBW_FAULT_GPU_MISSING ? plan->simulated_gpus - 1 : fault->gpu;
        if (fault->kind == kind &&
            (gpu < 0 || index == FBW_ANY_GPU || gpu == index || is_of_whole_host[kind]))
            return true;
    }
    return false;
}
