#include "coordinator/network/participants.h"

#include "common/memory.h"
#include "coordinator/network/evidence.h"

bool fbw_node_may_take_part(const struct fbw_plan *plan, const struct fbw_policy *policy,
                            const struct fbw_node *node, struct fbw_node *addition)
{
    if (node->status != FBW_NODE_OK)
        return false;
    if (plan->gpus.count > 0) {
        fbw_add_network_limit(addition, "a run with --gpus does not have the whole node, so it "
                                        "leaves out the network and NCCL.");
        return false;
    }
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (!plan->load_busy && fbw_policy_gpu_was_busy(policy, &gpu->facts)) {
            fbw_add_network_limit(addition, "something else was using a GPU, so the network and "
                                            "NCCL were left alone; --load-busy measures them.");
            return false;
        }
    return true;
}

bool fbw_node_has_active_port(const struct fbw_node *node, struct fbw_node *addition)
{
    FBW_EACH (port, node->ports, node->port_count)
        if (fbw_port_is_active(port))
            return true;
    fbw_add_network_limit(addition, "no active port was found, so nothing was sent to other nodes; "
                                    "--ports names the ports to use.");
    return false;
}

bool fbw_node_may_run_nccl(const struct fbw_node *node, struct fbw_node *addition)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (gpu->status != FBW_STATUS_OK || fbw_fact(&gpu->facts, FBW_FACT_MIG_ENABLED) > 0 ||
            gpu->facts.known[FBW_FACT_LOAD_STOPPED_AT_C]) {
            fbw_add_network_limit(addition, "NCCL's tests need all of a node's GPUs, and one could "
                                            "not be loaded.");
            return false;
        }
    return node->gpu_count > 0;
}

bool fbw_port_has_gpu(const struct fbw_node *node, const struct fbw_port *port,
                      struct fbw_node *addition)
{
    const char *nearest = fbw_fact_text(&port->facts, FBW_FACT_NEAREST_GPU);
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (!nearest || fbw_same_text(gpu->pci_bus_id, nearest))
            return true;
    fbw_add_network_limit(addition,
                          "the GPU that is nearest to %s is not in this run, so that port was "
                          "measured from host memory alone.",
                          port->name);
    return false;
}
