#include "coordinator/judge/network/gpudirect.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/network/port_evidence.h"
#include "coordinator/judge/network/rail_cohorts.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

static const struct fbw_judged_gpu *nearest_gpu(const struct fbw_judged_node *judged,
                                                const struct fbw_judged_port *port)
{
    const char *pci_bus_id = fbw_fact_text(port->facts, FBW_FACT_NEAREST_GPU);
    FBW_EACH (card, judged->cards, judged->node->gpu_count)
        if (pci_bus_id && fbw_same_text(card->gpu->pci_bus_id, pci_bus_id))
            return card;
    return NULL;
}

bool fbw_nearest_gpu_is_at_fault(const struct fbw_node_context *context,
                                 const struct fbw_judged_port *port)
{
    const struct fbw_judged_gpu *card = nearest_gpu(context->judged, port);
    FBW_EACH (candidate, context->candidates, card ? context->candidate_count : 0)
        if ((candidate->explains & FBW_SLOW_HOST_LINK ||
             candidate->symptom & (FBW_GPU_FAILS | FBW_GPU_LOST)) &&
            candidate->severity != FBW_NOTE && fbw_candidate_involves(candidate, card->gpu->index))
            return true;
    return false;
}

/* The direction in which GPU memory does worst. Its target is NAN if neither falls short. */
struct shortfall {
    enum fbw_test test;
    double measured, expected;
};

/* The other end of a transfer that gave figures from GPU memory, if the rail has it; else NULL. */
static const struct fbw_rail_port *partner_in(const struct fbw_judged_port *port,
                                              const struct fbw_transfer *transfer)
{
    if (transfer->memory != FBW_GPU_MEMORY || !fbw_transfer_has_figures(transfer))
        return NULL;
    return fbw_rail_port_on(port->rail->rail, transfer->partner);
}

/* The most that a port of the rail can move from GPU memory, for its GPU's link and its own rate.
 */
static double capacity_of(const struct fbw_node_context *context, const struct fbw_rail_port *end,
                          enum fbw_port_figure figure)
{
    const char *pci_bus_id = fbw_fact_text(&end->port->facts, FBW_FACT_NEAREST_GPU);
    double rate =
        fmin(INFINITY, fbw_port_figure(fbw_port_best(end->port, FBW_HOST_MEMORY), figure));
    FBW_EACH (gpu, end->node->gpus, end->node->gpu_count)
        if (pci_bus_id && fbw_same_text(gpu->pci_bus_id, pci_bus_id))
            rate = fmin(rate, fbw_host_link_rate(&gpu->facts) *
                                  context->thresholds->host_expected_percent / 100);
    return rate;
}

/* What the best of its partners could take or give; NAN if the rail has none of them. Nodes with a
 * busy or failed GPU stay out of NCCL, so there may have been no better one to meet. */
static double best_partners_rate(const struct fbw_node_context *context,
                                 const struct fbw_judged_port *port, enum fbw_port_figure figure)
{
    double best = NAN;
    FBW_EACH (transfer, port->port->transfers, port->port->transfer_count) {
        const struct fbw_rail_port *end = partner_in(port, transfer);
        if (end)
            best =
                fmax(best, capacity_of(context, end, figure == FBW_SEND ? FBW_RECEIVE : FBW_SEND));
    }
    return best;
}

/* A GPU on a slower link than the port's, at either end, cannot fill it even with GPUDirect. */
static struct shortfall find_shortfall(const struct fbw_node_context *context,
                                       const struct fbw_judged_port *port)
{
    double loss_percent = context->thresholds->gpudirect_loss_percent;
    struct shortfall worst = {.measured = NAN, .expected = NAN};
    if (fbw_fact(port->facts, FBW_FACT_RDMA) != 1 || port->verdicts[FBW_GPU_MEMORY]->partners == 0)
        return worst;
    const struct fbw_judged_gpu *card = nearest_gpu(context->judged, port);
    double link_rate = card ? fbw_link_ceiling(context, card).target.expected : NAN;
    FBW_EACH (row, fbw_port_tests, FBW_PORT_TEST_COUNT) {
        double measured = fbw_port_figure(port->verdicts[FBW_GPU_MEMORY]->best, row->figure);
        double from_host = fbw_port_figure(port->verdicts[FBW_HOST_MEMORY]->best, row->figure);
        double expected = link_rate < from_host ? link_rate : from_host;
        if (row->memory != FBW_GPU_MEMORY || !fbw_under_by(measured, expected, loss_percent))
            continue;
        expected = fmin(expected, best_partners_rate(context, port, row->figure));
        if (fbw_under_by(measured, expected, loss_percent) &&
            !(worst.measured / worst.expected <= measured / expected))
            worst = (struct shortfall){row->test, measured, expected};
    }
    return worst;
}

bool fbw_gpudirect_falls_short(const struct fbw_node_context *context,
                               const struct fbw_judged_port *port)
{
    return !isnan(find_shortfall(context, port).expected);
}

struct likely_cause {
    const char *words, *action;
};

/* What the facts show to be in the way of GPUDirect RDMA, or NULL. Only root can read ACS. */
static const struct likely_cause *visible_cause(const struct fbw_node *node,
                                                const struct fbw_port *port)
{
    static const struct likely_cause
        no_module = {"the node has neither nvidia_peermem nor dma-buf",
                     "Load nvidia_peermem, or use the open driver on a kernel from 5.12 on."},
        acs = {"ACS diverts the adapter's traffic through the root",
               "Unless virtual machines need ACS, turn it off in the BIOS."},
        iommu = {"the IOMMU translates, which sends the traffic through the root",
                 "Boot with iommu=pt, and turn ACS off."},
        far = {"no GPU shares a PCIe switch with the adapter, so NCCL goes through host memory",
               "Move the adapter beside a GPU, or try NCCL_NET_GDR_LEVEL=SYS; waive this if the "
               "node is built so."};
    const char *path = fbw_fact_text(&port->facts, FBW_FACT_NEAREST_GPU_PATH);
    if (fbw_fact(&node->facts, FBW_FACT_PEERMEM_LOADED) == 0 &&
        fbw_fact(&node->facts, FBW_FACT_DMA_BUF_SUPPORTED) != 1)
        return &no_module;
    if (fbw_fact(&port->facts, FBW_FACT_PCIE_ACS_REDIRECT) == 1)
        return &acs;
    if (fbw_same_text(fbw_fact_text(&node->facts, FBW_FACT_IOMMU), "translating"))
        return &iommu;
    return path && !fbw_same_text(path, "switch") ? &far : NULL;
}

static bool has_every_partner_a_cause(const struct fbw_judged_port *port)
{
    bool has_partner = false;
    FBW_EACH (transfer, port->port->transfers, port->port->transfer_count) {
        const struct fbw_rail_port *end = partner_in(port, transfer);
        if (!end)
            continue;
        if (!visible_cause(end->node, end->port))
            return false;
        has_partner = true;
    }
    return has_partner;
}

/* A transfer is slow if either end lacks GPUDirect. Where others on the rail are fast, good
 * partners have settled whose fault it is. Where none is, it is everyone's, but for a port
 * that shows no cause and met only partners that do. */
static bool is_own_fault(const struct fbw_node_context *context, const struct fbw_judged_port *port,
                         struct shortfall shortfall)
{
    const struct fbw_port_verdict *verdict = port->verdicts[FBW_GPU_MEMORY];
    if (verdict->slow[FBW_SEND] || verdict->slow[FBW_RECEIVE] ||
        visible_cause(context->node, port->port))
        return true;
    if (has_every_partner_a_cause(port))
        return false;
    return shortfall.measured >= port->rail->blame[FBW_GPU_MEMORY].floor ||
           fbw_under_by(port->rail->blame[FBW_GPU_MEMORY].reference.send, shortfall.expected,
                        context->thresholds->gpudirect_loss_percent);
}

void fbw_rule_gpudirect_off(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    struct shortfall shortfall = find_shortfall(context, port);
    bool fails = port->verdicts[FBW_GPU_MEMORY]->unreachable &&
                 !port->verdicts[FBW_HOST_MEMORY]->unreachable && port->is_active;
    if ((!fails && (isnan(shortfall.expected) || !is_own_fault(context, port, shortfall))) ||
        fbw_nearest_gpu_is_at_fault(context, port))
        return;
    struct fbw_candidate *candidate =
        fbw_raise_for_port(context, port,
                           fails ? "Nothing comes through the port from GPU memory"
                                 : "The port is slow from GPU memory");
    if (!fails) {
        struct fbw_result result = fbw_result_unknown(shortfall.test);
        struct fbw_slowness slowness = {0};
        fbw_falls_short(context, &slowness, &result, shortfall.measured,
                        (struct fbw_target){shortfall.expected, .basis = FBW_FROM_HOST_MEMORY});
        fbw_describe_slowness(candidate, &slowness);
    }
    const struct likely_cause *cause = visible_cause(context->node, port->port);
    fbw_say(candidate, "; %s", cause ? cause->words : "ACS is the likeliest cause");
    candidate->action = cause ? cause->action : candidate->action;
    fbw_cite_transfers(context->node, candidate, port->port, FBW_GPU_MEMORY);
    fbw_cite_fact(candidate, port->facts, FBW_FACT_NEAREST_GPU);
    fbw_cite_fact(candidate, port->facts, FBW_FACT_NEAREST_GPU_PATH);
    fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_PEERMEM_LOADED);
    fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_DMA_BUF_SUPPORTED);
    fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_IOMMU);
    fbw_cite_fact(candidate, &context->node->facts, FBW_FACT_NCCL_VERSION);
}
