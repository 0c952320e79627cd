#include "coordinator/judge/rules.h"

enum {
    ALL_REDUCES = FBW_SLOW_ALL_REDUCE | FBW_FAILED_ALL_REDUCE,
    FAILED_GPUS = FBW_GPU_LOST | FBW_GPU_FAILS | ALL_REDUCES,
    SLOW_PCIE_PAIRS = FBW_SLOW_PCIE_PAIR | FBW_SLOW_SWITCH | FBW_SLOW_ALL_REDUCE,
    SLOW_PAIRS = FBW_SLOW_NVLINK_PAIR | FBW_SLOW_PCIE_PAIR,
    XIDS = FBW_XID_ECC | FBW_XID_REMAP | FBW_XID_NVLINK | FBW_XID_OTHER,
    LINKS = FBW_NVLINKS_DOWN | FBW_PAIR_REWIRED | FBW_PAIR_FAILS | SLOW_PAIRS | ALL_REDUCES,
    SLOW_MEMORY = FBW_SLOW_MEMORY | FBW_SLOW_PATTERNS | FBW_SLOW_SUSTAINED,
    CLOCKS = FBW_LOW_CLOCKS | FBW_SLOW_COMPUTE | FBW_SLOW_ALL_REDUCE,
    ANY_SLOWNESS =
        FBW_SLOW_HOST_LINK | SLOW_MEMORY | FBW_SLOW_COMPUTE | SLOW_PAIRS | FBW_SLOW_SWITCH,
};

/* A `*_slow` rule explains its own symptom too: the same loss seen against the card's past. */
/* clang-format off */
const struct fbw_rule fbw_rules[FBW_CODE_COUNT] = {
    [FBW_CODE_NODE_SILENT] = {FBW_DEGRADED, FBW_CRITICAL, .of_node = fbw_rule_node_silent,
        .explains = FBW_GPUS_MISSING | FBW_GPU_LOST | FBW_IN_DOUBT | ALL_REDUCES,
        .action = "Check the node's console, power and kernel log, and reboot it."},
    [FBW_CODE_RECORD_UNREADABLE] = {FBW_UNMEASURED, FBW_UNKNOWN,
        .of_node = fbw_rule_record_unreadable, .explains = FBW_IN_DOUBT,
        .action = "Mend or remove the file, or measure the node again."},
    [FBW_CODE_DRIVER_ERROR] = {FBW_MISCONFIGURED, FBW_CRITICAL, .of_node = fbw_rule_driver_error,
        .explains = FBW_GPUS_MISSING | FAILED_GPUS | FBW_IN_DOUBT,
        .action = "Run nvidia-smi on the node and read its kernel log; reload the driver or reboot."},
    [FBW_CODE_FABRIC_NOT_READY] = {FBW_MISCONFIGURED, FBW_CRITICAL,
        .of_node = fbw_rule_fabric_not_ready, .explains = FAILED_GPUS | LINKS | FBW_IN_DOUBT,
        .action = "Start nvidia-fabricmanager, in the driver's version, and read its log."},
    [FBW_CODE_RESET_REQUIRED] = {FBW_DEGRADED, FBW_CRITICAL, .of_card = fbw_rule_reset_required,
        .explains = FAILED_GPUS | XIDS | FBW_IN_DOUBT,
        .action = "Drain the node and reset the GPU with nvidia-smi -r, or reboot."},
    [FBW_CODE_GPU_BUSY] = {FBW_UNMEASURED, FBW_UNKNOWN, .of_card = fbw_rule_gpu_busy,
        .explains = ANY_SLOWNESS | FBW_FAR_MEMORY_WINS | FBW_NO_OVERLAP | FBW_NO_RESULTS |
                    FBW_UNDER_FLOOR | FBW_IN_DOUBT | ALL_REDUCES,
        .action = "Measure again when the GPU is free; if no job holds it, end the stray process."},
    [FBW_CODE_NOT_MEASURED] = {FBW_UNMEASURED, FBW_UNKNOWN, .of_node = fbw_rule_node_not_measured,
        .of_card = fbw_rule_gpu_not_measured,
        .action = "Remove the stated obstacle, if there is one, and measure again."},
    [FBW_CODE_GPU_MISSING] = {FBW_DEGRADED, FBW_CRITICAL, .of_node = fbw_rule_gpu_missing,
        .symptom = FBW_GPUS_MISSING, .explains = LINKS,
        .action = "Look for Xid 79 in the kernel log and power-cycle the node; if the GPU stays "
                  "away, reseat or replace it."},
    [FBW_CODE_GPU_FAILED] = {FBW_DEGRADED, FBW_CRITICAL, .of_card = fbw_rule_gpu_failed,
        .symptom = FBW_GPU_FAILS, .explains = XIDS | FBW_PAIR_FAILS | ALL_REDUCES,
        .under_load = true,
        .action = "Drain the node, read its Xid messages and reset the GPU; if it fails again, "
                  "replace it."},
    [FBW_CODE_PEER_FAILED] = {FBW_DEGRADED, FBW_CRITICAL, .of_node = fbw_rule_node_peer_failed,
        .of_pair = fbw_rule_peer_failed, .symptom = FBW_PAIR_FAILS, .explains = ALL_REDUCES,
        .action = "Over PCIe, set the IOMMU to passthrough and turn ACS off; over NVLink, reset the "
                  "GPUs and check the fabric."},
    [FBW_CODE_STALE] = {FBW_UNMEASURED, FBW_UNKNOWN, .of_node = fbw_rule_stale,
        .action = "Measure the node again; fleetbw sweep does so as nodes come free."},
    [FBW_CODE_IMPLAUSIBLE_RESULT] = {FBW_UNMEASURED, FBW_UNKNOWN,
        .of_card = fbw_rule_implausible_gpu, .of_pair = fbw_rule_implausible_pair,
        .explains = FBW_IN_DOUBT, .under_load = true,
        .action = "Free the GPU's memory, so that the buffers outgrow its cache, and measure again."},
    [FBW_CODE_DATA_CORRUPTION] = {FBW_DEGRADED, FBW_CRITICAL, .of_node = fbw_rule_node_corruption,
        .of_card = fbw_rule_card_corruption, .of_pair = fbw_rule_pair_corruption,
        .of_port = fbw_rule_port_corruption,
        .action = "Drain the node now and distrust its recent jobs. Replace the card; or, if you "
                  "find and mend another cause, end this with fleetbw resolve."},
    [FBW_CODE_PCIE_WIDTH] = {FBW_DEGRADED, FBW_CRITICAL, .of_card = fbw_rule_pcie_width,
        .explains = FBW_SLOW_HOST_LINK | SLOW_PCIE_PAIRS, .under_load = true,
        .action = "Power-cycle the node; if the link stays narrow, reseat the card and its riser."},
    [FBW_CODE_PCIE_GEN] = {FBW_DEGRADED, FBW_CRITICAL, .of_card = fbw_rule_pcie_gen,
        .explains = FBW_SLOW_HOST_LINK | SLOW_PCIE_PAIRS, .under_load = true,
        .action = "Power-cycle the node; if the link stays slow, reseat the card and check its "
                  "riser, cable and retimer."},
    [FBW_CODE_LINK_LIMITED] = {FBW_MISCONFIGURED, FBW_NOTE, .of_card = fbw_rule_link_limited,
        .under_load = true,
        .action = "Nothing, if the host is built that way; else move the card to a faster slot."},
    [FBW_CODE_PCIE_REPLAYS] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_pcie_replays,
        .explains = FBW_SLOW_HOST_LINK, .under_load = true,
        .action = "Reseat the card, and check its riser and cable: the link's signal is poor."},
    [FBW_CODE_NUMA_MISPLACED] = {FBW_MISCONFIGURED, FBW_WARNING, .of_card = fbw_rule_numa_misplaced,
        .symptom = FBW_FAR_MEMORY_WINS, .explains = FBW_SLOW_HOST_LINK, .on_rates = true,
        .action = "Let jobs use the cores and memory next to the GPU (gres.conf, cgroups), and check "
                  "the firmware's NUMA map and that socket's DIMMs."},
    [FBW_CODE_HOST_MEMORY_SLOW] = {FBW_DEGRADED, FBW_WARNING, .of_node = fbw_rule_host_memory_slow,
        .explains = FBW_SLOW_HOST_LINK | FBW_SLOW_HOST_MEMORY, .on_rates = true,
        .action = "Compare the node's DIMMs, their speed and the BIOS's memory settings with a "
                  "healthy node's."},
    [FBW_CODE_HOST_LINK_SLOW] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_host_link_slow,
        .symptom = FBW_SLOW_HOST_LINK, .explains = FBW_SLOW_HOST_LINK | FBW_SLOW_ALL_REDUCE,
        .on_rates = true, .action = "Compare the node's BIOS, IOMMU and DIMMs with a healthy one's; then reseat the "
                  "card."},
    [FBW_CODE_OVERLAP_LOST] = {FBW_MISCONFIGURED, FBW_WARNING, .of_card = fbw_rule_overlap_lost,
        .symptom = FBW_NO_OVERLAP, .on_rates = true,
        .action = "Look for a profiler, a debugger or a CUDA variable that serialises launches."},
    [FBW_CODE_POWER_BRAKE] = {FBW_DEGRADED, FBW_CRITICAL, .of_card = fbw_rule_power_brake,
        .explains = CLOCKS | FBW_STALLED_CLOCK | ANY_SLOWNESS, .under_load = true,
        .action = "Check the node's power supplies and cables, and its BMC's event log."},
    [FBW_CODE_THERMAL_THROTTLE] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_thermal_throttle,
        .explains = CLOCKS | FBW_STALLED_CLOCK | SLOW_MEMORY, .bounded = true, .under_load = true,
        .action = "Check the fans or coolant, the inlet temperature and the heat sink."},
    [FBW_CODE_POWER_LIMIT_LOW] = {FBW_MISCONFIGURED, FBW_WARNING,
        .of_card = fbw_rule_power_limit_low, .explains = CLOCKS | SLOW_MEMORY,
        .bounded = true,
        .action = "Restore the limit with nvidia-smi -pl, or state the cap in the policy."},
    [FBW_CODE_CLOCK_LOW] = {FBW_MISCONFIGURED, FBW_WARNING, .of_card = fbw_rule_clock_low,
        .symptom = FBW_LOW_CLOCKS, .explains = SLOW_MEMORY | FBW_SLOW_ALL_REDUCE, .bounded = true,
        .under_load = true,
        .action = "Unlock the clocks with nvidia-smi -rgc, -rmc and -rac."},
    [FBW_CODE_MEMORY_SLOW] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_memory_slow,
        .symptom = FBW_SLOW_MEMORY, .explains = SLOW_MEMORY, .on_rates = true,
        .action = "Reset the GPU and run the deep suite; if it stays slow, return the card."},
    [FBW_CODE_PATTERN_SLOW] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_pattern_slow,
        .symptom = FBW_SLOW_PATTERNS, .explains = FBW_SLOW_PATTERNS, .on_rates = true,
        .action = "Compare its driver and VBIOS with its peers' and reset it; if it stays slow, "
                  "return the card."},
    [FBW_CODE_COMPUTE_SLOW] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_compute_slow,
        .symptom = FBW_SLOW_COMPUTE, .explains = FBW_SLOW_COMPUTE | FBW_SLOW_SUSTAINED,
        .on_rates = true,
        .action = "Run the deep suite and watch the clocks; if it stays slow, return the card."},
    [FBW_CODE_SUSTAINED_SLOW] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_sustained_slow,
        .symptom = FBW_SLOW_SUSTAINED, .explains = FBW_SLOW_SUSTAINED, .on_rates = true,
        .action = "Check the card's cooling and power cables; if it stays slow, return the card."},
    [FBW_CODE_ECC_OFF] = {FBW_MISCONFIGURED, FBW_WARNING, .of_card = fbw_rule_ecc_off,
        .action = "Turn ECC on with nvidia-smi -e 1, and reboot."},
    [FBW_CODE_ECC_ERRORS] = {FBW_DEGRADED, FBW_CRITICAL, .of_card = fbw_rule_ecc_errors,
        .explains = FBW_XID_ECC,
        .action = "Drain the node and reset the GPU; if errors come back, replace it."},
    [FBW_CODE_ROW_REMAP_FAILED] = {FBW_DEGRADED, FBW_CRITICAL, .of_card = fbw_rule_row_remap_failed,
        .explains = FBW_REMAP_PENDING | FBW_XID_REMAP,
        .action = "Replace the card; fleetbw report --gpu gives the evidence for the vendor."},
    [FBW_CODE_ROW_REMAP_PENDING] = {FBW_DEGRADED, FBW_WARNING,
        .of_card = fbw_rule_row_remap_pending, .symptom = FBW_REMAP_PENDING,
        .action = "Reset the GPU with nvidia-smi -r once it is idle, or reboot."},
    [FBW_CODE_MEMORY_WORN] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_memory_worn,
        .action = "Plan to replace the card; fleetbw report --gpu gives the evidence for the vendor."},
    [FBW_CODE_INFOROM_CORRUPT] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_inforom_corrupt,
        .action = "Ask the vendor to restore the infoROM, or to replace the card."},
    [FBW_CODE_NVLINK_DOWN] = {FBW_DEGRADED, FBW_CRITICAL, .of_card = fbw_rule_nvlink_down,
        .symptom = FBW_NVLINKS_DOWN,
        .explains = SLOW_PAIRS | FBW_PAIR_REWIRED | FBW_PAIR_FAILS | FBW_XID_NVLINK | ALL_REDUCES,
        .action = "Find the links with nvidia-smi nvlink -s and reset the GPUs; if they stay down, "
                  "reseat the module or bridge."},
    [FBW_CODE_NVLINK_ERRORS] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_nvlink_errors,
        .explains = FBW_SLOW_NVLINK_PAIR | FBW_XID_NVLINK | FBW_SLOW_ALL_REDUCE,
        .action = "Find the link with nvidia-smi nvlink -e and reset the GPUs; if errors come back, "
                  "reseat the module or bridge."},
    [FBW_CODE_XID_ERROR] = {FBW_DEGRADED, FBW_WARNING, .of_card = fbw_rule_xid_error,
        .action = "Read the Xid messages in the kernel log and reset the GPU, or reboot; if they come "
                  "back, replace the card."},
    [FBW_CODE_ACS_REDIRECT] = {FBW_MISCONFIGURED, FBW_WARNING, .of_pair = fbw_rule_acs_redirect,
        .symptom = FBW_SLOW_SWITCH, .explains = FBW_SLOW_PCIE_PAIR | FBW_SLOW_ALL_REDUCE,
        .on_rates = true,
        .action = "As root, read ACSCtl in lspci -vvv; unless virtual machines need ACS, turn it "
                  "off in the BIOS."},
    [FBW_CODE_PEER_SLOW] = {FBW_DEGRADED, FBW_WARNING, .of_node = fbw_rule_peer_slow,
        .on_rates = true,
        .action = "Read the links' error counters and reset the GPUs; if it stays slow, reseat the "
                  "card or bridge."},
    [FBW_CODE_PORT_DOWN] = {FBW_DEGRADED, FBW_CRITICAL, .of_node = fbw_rule_port_down,
        .explains = FBW_SLOW_PORT | ALL_REDUCES,
        .action = "Check the port's cable, its transceiver and the switch's side of the link."},
    [FBW_CODE_PORT_DEGRADED] = {FBW_DEGRADED, FBW_CRITICAL, .of_port = fbw_rule_port_degraded,
        .explains = FBW_SLOW_PORT | FBW_SLOW_ALL_REDUCE,
        .action = "Reseat or replace the cable, and compare the port's settings on the switch with "
                  "a healthy one's."},
    [FBW_CODE_PORT_ERRORS] = {FBW_DEGRADED, FBW_WARNING, .of_port = fbw_rule_port_errors,
        .explains = FBW_SLOW_PORT | FBW_SLOW_ALL_REDUCE,
        .action = "Clean and reseat the cable; if errors come back, replace it."},
    [FBW_CODE_PORT_UNREACHABLE] = {FBW_DEGRADED, FBW_CRITICAL,
        .of_port = fbw_rule_port_unreachable, .explains = ALL_REDUCES,
        .action = "Check the port's address, routes, partition key or VLAN, the firewall, and where "
                  "its cable leads."},
    [FBW_CODE_RDMA_UNUSED] = {FBW_MISCONFIGURED, FBW_WARNING, .of_port = fbw_rule_rdma_unused,
        .explains = FBW_SLOW_ALL_REDUCE,
        .action = "Check that libibverbs and its providers are installed, that jobs can open "
                  "/dev/infiniband, and that no UCX, OMPI or NCCL variable forbids RDMA."},
    [FBW_CODE_PORT_SLOW] = {FBW_DEGRADED, FBW_WARNING, .of_port = fbw_rule_port_slow,
        .symptom = FBW_SLOW_PORT, .explains = FBW_SLOW_PORT | FBW_SLOW_ALL_REDUCE,
        .action = "Read the port's counters at both ends and reseat its cable; if it stays slow, "
                  "power-cycle the node, and then replace the adapter."},
    [FBW_CODE_GPUDIRECT_OFF] = {FBW_MISCONFIGURED, FBW_WARNING, .of_port = fbw_rule_gpudirect_off,
        .explains = FBW_SLOW_ALL_REDUCE,
        .action = "As root, read ACSCtl in lspci -vvv and turn ACS off; then look for an NCCL "
                  "variable, or an old NCCL, that forbids GPUDirect."},
    [FBW_CODE_COLLECTIVE_FAILED] = {FBW_DEGRADED, FBW_CRITICAL,
        .of_node = fbw_rule_collective_failed, .symptom = FBW_FAILED_ALL_REDUCE,
        .action = "Run it again with NCCL_DEBUG=INFO, and read the kernel log for Xids."},
    [FBW_CODE_COLLECTIVE_SLOW] = {FBW_DEGRADED, FBW_WARNING, .of_node = fbw_rule_collective_slow,
        .symptom = FBW_SLOW_ALL_REDUCE, .explains = FBW_SLOW_ALL_REDUCE,
        .action = "Compare NCCL's version, its variables and nvidia-smi topo -m with a healthy "
                  "node's."},
    [FBW_CODE_SWITCH_SLOW] = {FBW_DEGRADED, FBW_WARNING,
        .action = "Check the state, rate and errors of the switch's uplinks."},
    [FBW_CODE_PATH_SLOW] = {FBW_DEGRADED, FBW_WARNING,
        .action = "Trace the route between the two ports, and check the links on it."},
    [FBW_CODE_UNDER_FLOOR] = {FBW_DEGRADED, FBW_WARNING, .of_node = fbw_rule_node_under_floor,
        .of_card = fbw_rule_gpu_under_floor, .of_pair = fbw_rule_pair_under_floor,
        .of_port = fbw_rule_port_under_floor, .symptom = FBW_UNDER_FLOOR, .on_rates = true,
        .action = "Mend any other finding of this node first; if the figure stays short, take it up "
                  "with the vendor."},
    [FBW_CODE_CONFIG_DRIFT] = {FBW_MISCONFIGURED, FBW_WARNING, .of_node = fbw_rule_driver_drift,
        .of_card = fbw_rule_card_drift, .of_port = fbw_rule_port_drift,
        .action = "Bring the node into line with the others, or waive the difference."},
    [FBW_CODE_REGRESSION] = {FBW_DEGRADED, FBW_WARNING, .of_node = fbw_rule_node_regression,
        .of_card = fbw_rule_gpu_regression, .of_port = fbw_rule_port_regression, .on_rates = true,
        .action = "See with fleetbw diff what changed, such as the driver or firmware."},
    [FBW_CODE_RECOVERED] = {FBW_DEGRADED, FBW_NOTE, .event = true,
        .action = "Nothing, unless it keeps happening to this GPU."},
    [FBW_CODE_CARD_SWAPPED] = {FBW_MISCONFIGURED, FBW_NOTE, .of_card = fbw_rule_card_swapped,
        .event = true,
        .action = "Nothing, if the card was meant to be replaced."},
};
/* clang-format on */

void fbw_apply_rule(struct fbw_node_context *context, enum fbw_code code)
{
    const struct fbw_rule *rule = &fbw_rules[code];
    context->code = code;
    context->rule = rule;
    if (rule->of_node)
        rule->of_node(context);
    for (size_t i = 0; rule->of_card && i < context->node->gpu_count; i++)
        rule->of_card(context, &context->judged->cards[i]);
    for (size_t i = 0; rule->of_pair && i < context->judged->pair_count; i++)
        rule->of_pair(context, &context->judged->pairs[i]);
    for (size_t i = 0; rule->of_port && i < context->node->port_count; i++)
        rule->of_port(context, &context->judged->ports[i]);
}
