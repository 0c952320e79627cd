/* Figures here suit the recorded H100: PCIe 5 x16, 1980 and 2619 MHz, 700 W, 18 NVLinks. Faults
 * that change more than a reading, such as a crash, are in simulator.c. */
#include "agent/sim/faults.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"

struct fact_change {
    enum fbw_fault_kind fault;
    enum fbw_fact fact;
    double number;
    const char *text; /* For a list, its JSON. */
};

static const struct fact_change fact_changes[] = {
    {FBW_FAULT_FABRIC_NOT_READY, FBW_FACT_FABRIC, 0, "not_ready"},
    {FBW_FAULT_RESET_REQUIRED, FBW_FACT_RECOVERY_ACTION, 0, "reset"},
    {FBW_FAULT_RESET_REQUIRED, FBW_FACT_XID_CODES, 0, "[119, 154]"},
    {FBW_FAULT_GPU_BUSY, FBW_FACT_BUSY_PROCESSES, 1, NULL},
    {FBW_FAULT_GPU_BUSY, FBW_FACT_BUSY_UTIL_PERCENT, 97, NULL},
    {FBW_FAULT_GPU_BUSY, FBW_FACT_BUSY_MEMORY_MIB, 40960, NULL},
    {FBW_FAULT_NOT_MEASURED, FBW_FACT_MIG_ENABLED, 1, NULL},
    {FBW_FAULT_PCIE_WIDTH, FBW_FACT_PCIE_WIDTH, 8, NULL},
    {FBW_FAULT_PCIE_GEN, FBW_FACT_PCIE_GEN, 3, NULL},
    /* Among like nodes a slower slot would be a fault, so this is a server of another make. */
    {FBW_FAULT_LINK_LIMITED, FBW_FACT_PLATFORM, 0, "Simulated server with PCIe 4 slots"},
    {FBW_FAULT_LINK_LIMITED, FBW_FACT_PCIE_GEN, 4, NULL},
    {FBW_FAULT_LINK_LIMITED, FBW_FACT_PCIE_GEN_IDLE, 4, NULL},
    {FBW_FAULT_LINK_LIMITED, FBW_FACT_PCIE_PATH_GEN_MAX, 4, NULL},
    {FBW_FAULT_PCIE_REPLAYS, FBW_FACT_PCIE_REPLAYS_TOTAL, 916120, NULL},
    {FBW_FAULT_PCIE_REPLAYS, FBW_FACT_PCIE_AER_CORRECTABLE, 20344, NULL},
    {FBW_FAULT_NUMA_MISPLACED, FBW_FACT_NUMA_LOCAL, 0, NULL},
    {FBW_FAULT_POWER_BRAKE, FBW_FACT_THROTTLE_REASONS, FBW_HW_SLOWDOWN | FBW_HW_POWER_BRAKE, NULL},
    {FBW_FAULT_POWER_BRAKE, FBW_FACT_SM_CLOCK_MHZ, 495, NULL},
    {FBW_FAULT_THERMAL_THROTTLE, FBW_FACT_THROTTLE_REASONS, FBW_SW_THERMAL, NULL},
    {FBW_FAULT_THERMAL_THROTTLE, FBW_FACT_SM_CLOCK_MHZ, 1410, NULL},
    {FBW_FAULT_THERMAL_THROTTLE, FBW_FACT_TEMPERATURE_C, 88, NULL},
    {FBW_FAULT_POWER_LIMIT_LOW, FBW_FACT_POWER_LIMIT_W, 400, NULL},
    {FBW_FAULT_POWER_LIMIT_LOW, FBW_FACT_POWER_LIMIT_REQUESTED_W, 400, NULL},
    {FBW_FAULT_POWER_LIMIT_LOW, FBW_FACT_THROTTLE_REASONS, FBW_SW_POWER_CAP, NULL},
    {FBW_FAULT_POWER_LIMIT_LOW, FBW_FACT_SM_CLOCK_MHZ, 1530, NULL},
    {FBW_FAULT_CLOCK_LOW, FBW_FACT_MEMORY_CLOCK_MHZ, 1593, NULL},
    {FBW_FAULT_CLOCK_LOW, FBW_FACT_THROTTLE_REASONS, FBW_APPLICATIONS_CLOCKS, NULL},
    {FBW_FAULT_ECC_OFF, FBW_FACT_ECC_ENABLED, 0, NULL},
    {FBW_FAULT_ECC_ERRORS, FBW_FACT_ECC_UNCORRECTED_VOLATILE, 2, NULL},
    {FBW_FAULT_ECC_ERRORS, FBW_FACT_ECC_UNCORRECTED_LIFETIME, 2, NULL},
    {FBW_FAULT_ROW_REMAP_FAILED, FBW_FACT_ROW_REMAP_FAILED, 1, NULL},
    {FBW_FAULT_ROW_REMAP_FAILED, FBW_FACT_ROWS_REMAPPED, 9, NULL},
    {FBW_FAULT_ROW_REMAP_PENDING, FBW_FACT_ROW_REMAP_PENDING, 1, NULL},
    {FBW_FAULT_ROW_REMAP_PENDING, FBW_FACT_ROWS_REMAPPED, 1, NULL},
    {FBW_FAULT_MEMORY_WORN, FBW_FACT_ECC_CORRECTED_VOLATILE, 9.6e9, NULL},
    {FBW_FAULT_MEMORY_WORN, FBW_FACT_ROWS_REMAPPED, 8, NULL},
    {FBW_FAULT_INFOROM_CORRUPT, FBW_FACT_INFOROM_VALID, 0, NULL},
    {FBW_FAULT_NVLINK_DOWN, FBW_FACT_NVLINKS_ACTIVE, 12, NULL},
    {FBW_FAULT_NVLINK_ERRORS, FBW_FACT_NVLINK_RECOVERIES, 505, NULL},
    {FBW_FAULT_NVLINK_ERRORS, FBW_FACT_NVLINK_REPLAYS, 18300, NULL},
    {FBW_FAULT_XID_ERROR, FBW_FACT_XID_CODES, 0, "[119]"},
    /* ACS hurts only pairs that go over PCIe. */
    {FBW_FAULT_ACS_REDIRECT, FBW_FACT_PLATFORM, 0, "Simulated server without NVLink"},
    {FBW_FAULT_ACS_REDIRECT, FBW_FACT_NVLINKS_ACTIVE, 0, NULL},
    {FBW_FAULT_ACS_REDIRECT, FBW_FACT_PCIE_ACS_REDIRECT, 1, NULL},
    {FBW_FAULT_PORT_DOWN, FBW_FACT_PORT_STATE, 0, "down"},
    {FBW_FAULT_PORT_DOWN, FBW_FACT_PORT_PHYSICAL_STATE, 0, "polling"},
    {FBW_FAULT_PORT_DOWN, FBW_FACT_RATE_GBIT_PER_S, NAN, NULL},
    {FBW_FAULT_PORT_DOWN, FBW_FACT_LANES, NAN, NULL},
    {FBW_FAULT_PORT_DOWN, FBW_FACT_LINK_DOWNS, 1, NULL},
    {FBW_FAULT_PORT_DEGRADED, FBW_FACT_RATE_GBIT_PER_S, 200, NULL},
    {FBW_FAULT_PORT_DEGRADED, FBW_FACT_LANES, 2, NULL},
    {FBW_FAULT_CONFIG_DRIFT, FBW_FACT_DRIVER_VERSION, 0, "570.172.08"},
};

/* What the monitor finds changed once the GPU has been loaded. */
static const struct fact_change changes_by_load[] = {
    {FBW_FAULT_BUSY_DURING_LOAD, FBW_FACT_BUSY_DURING_LOAD, 1, NULL},
    {FBW_FAULT_XID_UNDER_LOAD, FBW_FACT_XID_CODES_UNDER_LOAD, 0, "[120]"},
    {FBW_FAULT_PCIE_REPLAYS, FBW_FACT_PCIE_REPLAYS_TOTAL, 918260, NULL},
    {FBW_FAULT_PCIE_REPLAYS, FBW_FACT_PCIE_AER_CORRECTABLE, 20401, NULL},
    {FBW_FAULT_NVLINK_ERRORS, FBW_FACT_NVLINK_REPLAYS, 18512, NULL},
};

static const struct rate_change {
    enum fbw_fault_kind fault;
    const char *tests; /* A pattern for fnmatch with FNM_EXTMATCH. */
    double share;
} rate_changes[] = {
#define ON_DEVICE "@(memory|pattern|map|sustained).*"
#define OVER_LINK "@(host.*|overlap.serial|overlap.pipeline)"
    {FBW_FAULT_GPU_BUSY, "*", 0.68},
    {FBW_FAULT_BUSY_DURING_LOAD, "@(pattern|map|overlap|compute).*", 0.52},
    {FBW_FAULT_IMPLAUSIBLE_RESULT, "memory.*", 1.4},
    {FBW_FAULT_PCIE_WIDTH, OVER_LINK, 0.505},
    {FBW_FAULT_PCIE_GEN, OVER_LINK, 0.245},
    {FBW_FAULT_LINK_LIMITED, OVER_LINK, 0.5},
    {FBW_FAULT_PCIE_REPLAYS, OVER_LINK, 0.8},
    {FBW_FAULT_NUMA_MISPLACED, "host.!(h2d_remote)", 0.7},
    {FBW_FAULT_NUMA_MISPLACED, "host.h2d_remote", 1.2},
    {FBW_FAULT_HOST_MEMORY_SLOW, "@(numa.read|host.*_concurrent)", 0.5},
    {FBW_FAULT_HOST_LINK_SLOW, OVER_LINK, 0.55},
    {FBW_FAULT_OVERLAP_LOST, "overlap.@(pipeline|efficiency)", 0.49},
    {FBW_FAULT_POWER_BRAKE, ON_DEVICE, 0.45},
    {FBW_FAULT_POWER_BRAKE, "@(compute|cache).*", 0.25},
    {FBW_FAULT_THERMAL_THROTTLE, ON_DEVICE, 0.9},
    {FBW_FAULT_THERMAL_THROTTLE, "@(compute|cache).*", 0.71},
    {FBW_FAULT_POWER_LIMIT_LOW, ON_DEVICE, 0.93},
    {FBW_FAULT_POWER_LIMIT_LOW, "@(compute|cache).*", 0.77},
    {FBW_FAULT_CLOCK_LOW, ON_DEVICE, 0.62},
    {FBW_FAULT_MEMORY_SLOW, ON_DEVICE, 0.82},
    {FBW_FAULT_PATTERN_SLOW, "pattern.@(stride.*|gather)", 0.8},
    {FBW_FAULT_COMPUTE_SLOW, "compute.*", 0.78},
    {FBW_FAULT_SUSTAINED_SLOW, "sustained.*", 0.8},
    {FBW_FAULT_NVLINK_ERRORS, "peer.*", 0.7},
    {FBW_FAULT_PEER_SLOW, "peer.*", 0.45},
    {FBW_FAULT_REGRESSION, ON_DEVICE, 0.95},
    {FBW_FAULT_RECOVERED, "memory.*", 0.82},
};

static bool is_of_whole_host(enum fbw_fault_kind kind)
{
    return kind == FBW_FAULT_ACS_REDIRECT || kind == FBW_FAULT_HOST_MEMORY_SLOW;
}

bool fbw_is_planted(const struct fbw_plan *plan, enum fbw_fault_kind kind, int index)
{
    /* A retest names its tests, and by then the passing slowness is over. */
    if (kind == FBW_FAULT_RECOVERED && plan->tests.count > 0)
        return false;
    for (size_t i = 0; i < plan->fault_count; i++) {
        int gpu = plan->faults[i].gpu;
        if (gpu < 0 && kind == FBW_FAULT_GPU_MISSING)
            gpu = plan->simulated_gpus - 1;
        if (plan->faults[i].kind == kind &&
            (gpu < 0 || index == FBW_ANY_GPU || gpu == index || is_of_whole_host(kind)))
            return true;
    }
    return false;
}

static void apply(const struct fact_change *changes, size_t count, const struct fbw_plan *plan,
                  enum fbw_fact_owner owner, int index, struct fbw_facts *facts)
{
    FBW_EACH (change, changes, count) {
        if (fbw_fact_table[change->fact].owner != owner ||
            !fbw_is_planted(plan, change->fault, index))
            continue;
        if (fbw_fact_table[change->fact].type == FBW_TYPE_LIST)
            fbw_set_fact_json(facts, change->fact, json_loads(change->text, 0, NULL));
        else if (change->text)
            fbw_set_fact_text(facts, change->fact, change->text);
        else
            fbw_set_fact(facts, change->fact, change->number);
    }
}

void fbw_plant_facts(const struct fbw_plan *plan, int index, struct fbw_facts *facts)
{
    apply(fact_changes, FBW_COUNT(fact_changes), plan,
          index == FBW_ANY_GPU ? FBW_OF_NODE : FBW_OF_GPU, index, facts);
}

void fbw_plant_port_facts(const struct fbw_plan *plan, int index, struct fbw_facts *facts)
{
    apply(fact_changes, FBW_COUNT(fact_changes), plan, FBW_OF_PORT, index, facts);
}

void fbw_plant_changes_by_load(const struct fbw_plan *plan, int index, struct fbw_facts *facts)
{
    apply(changes_by_load, FBW_COUNT(changes_by_load), plan, FBW_OF_GPU, index, facts);
}

double fbw_planted_share(const struct fbw_plan *plan, int index, enum fbw_test test)
{
    double share = 1;
    /* Times, sizes and counts stay as they are. */
    if (!strstr(fbw_tests[test].unit, "/s") && strcmp(fbw_tests[test].unit, "%") != 0)
        return share;
    for (size_t i = 0; i < FBW_COUNT(rate_changes); i++)
        if (fbw_is_planted(plan, rate_changes[i].fault, index) &&
            fnmatch(rate_changes[i].tests, fbw_tests[test].name, FNM_EXTMATCH) == 0)
            share *= rate_changes[i].share;
    return share;
}
