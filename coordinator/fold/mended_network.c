#include "coordinator/fold/mended_network.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/fold/observation.h"

/* Healthy parts do not gain this much from one run to the next. */
static const double port_gain = 1.1, host_link_gain = 1.33;

/* Only a part that was broken accounts for traffic that failed. */
enum repair { NO_REPAIR, WAS_SLOW, WAS_BROKEN };

static bool has_risen(unsigned then, unsigned now)
{
    return then && then < now;
}

static bool has_failure(const struct fbw_port *port)
{
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        if (transfer->memory == FBW_HOST_MEMORY && fbw_transfer_has_failed(transfer))
            return true;
    return false;
}

static bool has_gained(const struct fbw_port *old, const struct fbw_port *new,
                       enum fbw_memory memory)
{
    struct fbw_port_figures then = fbw_port_best(old, memory), now = fbw_port_best(new, memory);
    return now.send > port_gain * then.send || now.receive > port_gain * then.receive;
}

static enum repair repair_of_port(const struct fbw_policy *policy, const struct fbw_port *old,
                                  const struct fbw_port *new)
{
    if (!fbw_port_is_active(new))
        return NO_REPAIR;
    if (!fbw_port_is_active(old) ||
        (has_failure(old) && isnan(fbw_port_best(old, FBW_HOST_MEMORY).send) &&
         fbw_port_best(new, FBW_HOST_MEMORY).send > 0))
        return WAS_BROKEN;
    bool is_faster = fbw_fact(&old->facts, FBW_FACT_RATE_GBIT_PER_S) <
                         fbw_fact(&new->facts, FBW_FACT_RATE_GBIT_PER_S) ||
                     has_risen(fbw_conditions_of(policy, &old->facts).link_rate,
                               fbw_conditions_of(policy, &new->facts).link_rate) ||
                     has_gained(old, new, FBW_HOST_MEMORY) || has_gained(old, new, FBW_GPU_MEMORY);
    return is_faster ? WAS_SLOW : NO_REPAIR;
}

static bool is_beside(const struct fbw_port *port, const struct fbw_gpu *gpu)
{
    return fbw_same_text(fbw_fact_text(&port->facts, FBW_FACT_NEAREST_GPU), gpu->pci_bus_id);
}

/* A guest's host copies vary from run to run, so they count only if they held a port back. */
static bool has_faster_host_link(const struct fbw_fold *fold, const struct fbw_gpu *old,
                                 const struct fbw_gpu *new)
{
    FBW_EACH (state, fold->ports, fold->port_count)
        if (is_beside(&state->port, old) && fbw_fact(&state->port.facts, FBW_FACT_RDMA) == 1 &&
            fbw_port_best(&state->port, FBW_HOST_MEMORY).receive >
                port_gain * fbw_port_best(&state->port, FBW_GPU_MEMORY).receive)
            return fbw_figure(&new->results, FBW_HOST_H2D) >
                   host_link_gain * fbw_figure(&old->results, FBW_HOST_H2D);
    return false;
}

static enum repair repair_of_gpu(const struct fbw_fold *fold, const struct fbw_card_state *old,
                                 const struct fbw_gpu *new)
{
    const struct fbw_policy *policy = fold->policy;
    struct fbw_conditions then = fbw_conditions_of(policy, &old->gpu.facts);
    struct fbw_conditions now = fbw_conditions_of(policy, &new->facts);
    if (!fbw_gpu_is_usable(policy, new) || new->status != FBW_STATUS_OK)
        return NO_REPAIR;
    if (old->failure.stands || old->whereabouts == FBW_VANISHED ||
        has_risen(then.nvlinks, now.nvlinks))
        return WAS_BROKEN;
    bool is_faster = has_risen(then.link_rate, now.link_rate) ||
                     (then.restraints & ~now.restraints) ||
                     has_faster_host_link(fold, &old->gpu, new);
    return is_faster ? WAS_SLOW : NO_REPAIR;
}

static bool is_test(const struct fbw_result *result, const void *test)
{
    return result->test == *(const enum fbw_test *)test;
}

static void drop_figure(struct fbw_results *results, enum fbw_test test)
{
    fbw_drop_figures(results, is_test, &test);
}

static void drop_gpu_transfers(struct fbw_port *port, enum repair repair)
{
    size_t kept = 0;
    FBW_EACH (old, port->transfers, port->transfer_count) {
        if (old->memory != FBW_GPU_MEMORY || old->mismatches > 0 ||
            (repair == WAS_SLOW && fbw_transfer_has_failed(old)))
            port->transfers[kept++] = *old;
        else
            fbw_transfer_clear(old);
    }
    port->transfer_count = kept;
    drop_figure(&port->results, FBW_NET_GPU_SEND);
    drop_figure(&port->results, FBW_NET_GPU_RECEIVE);
}

static void drop_all_reduces(struct fbw_node *node, enum repair repair, bool also_within)
{
    size_t kept = 0;
    FBW_EACH (old, node->collectives, node->collective_count) {
        if ((old->scope == FBW_SCOPE_NODE && !also_within) || old->mismatches > 0 ||
            (repair == WAS_SLOW && fbw_collective_has_failed(old)))
            node->collectives[kept++] = *old;
        else
            fbw_collective_clear(old);
    }
    node->collective_count = kept;
    drop_figure(&node->results, FBW_NCCL_FLEET);
    if (also_within)
        drop_figure(&node->results, FBW_NCCL_NODE);
}

static void drop_through_gpu(struct fbw_fold *fold, const struct fbw_gpu *gpu)
{
    FBW_EACH (card, fold->cards, gpu->pci_bus_id ? fold->card_count : 0) {
        bool is_in_its_slot =
            (card->whereabouts == FBW_IN_SLOT || card->whereabouts == FBW_VANISHED) &&
            fbw_same_text(card->gpu.pci_bus_id, gpu->pci_bus_id);
        enum repair repair = is_in_its_slot ? repair_of_gpu(fold, card, gpu) : NO_REPAIR;
        if (repair == NO_REPAIR)
            continue;
        drop_all_reduces(fold->node, repair, true);
        FBW_EACH (state, fold->ports, fold->port_count)
            if (is_beside(&state->port, gpu))
                drop_gpu_transfers(&state->port, repair);
    }
}

static void drop_through_port(struct fbw_fold *fold, const struct fbw_port *port)
{
    FBW_EACH (state, fold->ports, fold->port_count) {
        enum repair repair = fbw_is_same_port(&state->port, port->name, port->pci_bus_id)
                                 ? repair_of_port(fold->policy, &state->port, port)
                                 : NO_REPAIR;
        if (repair == NO_REPAIR)
            continue;
        drop_all_reduces(fold->node, repair, false);
        drop_gpu_transfers(&state->port, repair);
    }
}

void fbw_drop_mended_traffic(struct fbw_fold *fold, const struct fbw_attempt *attempt)
{
    const struct fbw_node *record = attempt->record;
    if (!record || attempt->cards || attempt->join != FBW_NEW_RUN)
        return;
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        drop_through_gpu(fold, gpu);
    FBW_EACH (port, record->ports, record->port_count)
        drop_through_port(fold, port);
}
