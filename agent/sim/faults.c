/* Figures here suit the recorded H100: PCIe 5 x16, 1980 and 2619 MHz, 700 W, 18 NVLinks. Faults
 * that change more than a reading, such as a crash, are in simulator.c, and those of cooling in
 * sustained.c. The traffic between nodes is the coordinator's. */
#include "agent/sim/faults.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"

struct fact_change {
    enum fbw_fault_kind fault;
    enum fbw_fact fact;
    double number;
    const char *text; /* For a list or an object, its JSON. */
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
    {FBW_FAULT_POWER_CAPPED_OUTSIDE, FBW_FACT_POWER_LIMIT_W, 400, NULL},
    {FBW_FAULT_POWER_CAPPED_OUTSIDE, FBW_FACT_THROTTLE_REASONS, FBW_SW_POWER_CAP, NULL},
    {FBW_FAULT_POWER_CAPPED_OUTSIDE, FBW_FACT_SM_CLOCK_MHZ, 1530, NULL},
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
    {FBW_FAULT_SRAM_ERRORS, FBW_FACT_SRAM_THRESHOLD_EXCEEDED, 1, NULL},
    {FBW_FAULT_OLD_VBIOS, FBW_FACT_VBIOS, 0, "96.00.74.00.01"},
    {FBW_FAULT_INFOROM_CORRUPT, FBW_FACT_INFOROM_VALID, 0, NULL},
    {FBW_FAULT_NVLINK_DOWN, FBW_FACT_NVLINKS_ACTIVE, 12, NULL},
    {FBW_FAULT_NVLINK_ERRORS, FBW_FACT_NVLINK_RECOVERIES, 505, NULL},
    {FBW_FAULT_NVLINK_ERRORS, FBW_FACT_NVLINK_REPLAYS, 18300, NULL},
    {FBW_FAULT_XID_ERROR, FBW_FACT_XID_CODES, 0, "[119]"},
    /* ACS hurts only pairs that go over PCIe, so these are PCIe cards without bridges. */
    {FBW_FAULT_ACS_REDIRECT, FBW_FACT_PCI_DEVICE_ID, 0, "2331"},
    {FBW_FAULT_ACS_REDIRECT, FBW_FACT_PLATFORM, 0, "Simulated server without NVLink"},
    {FBW_FAULT_ACS_REDIRECT, FBW_FACT_NVLINKS_ACTIVE, 0, NULL},
    {FBW_FAULT_ACS_REDIRECT, FBW_FACT_PCIE_ACS_REDIRECT, 1, NULL},
    {FBW_FAULT_RDMA_UNUSED, FBW_FACT_MEMLOCK_LIMIT_MIB, 0.0625, NULL},
    {FBW_FAULT_GPUDIRECT_OFF, FBW_FACT_PEERMEM_LOADED, 0, NULL},
    {FBW_FAULT_CONFIG_DRIFT, FBW_FACT_DRIVER_VERSION, 0, "570.172.08"},
};

static const struct fact_change port_changes[] = {
    {FBW_FAULT_PORT_DOWN, FBW_FACT_PORT_STATE, 0, "down"},
    {FBW_FAULT_PORT_DOWN, FBW_FACT_PORT_PHYSICAL_STATE, 0, "polling"},
    {FBW_FAULT_PORT_DOWN, FBW_FACT_RATE_GBIT_PER_S, NAN, NULL},
    {FBW_FAULT_PORT_DOWN, FBW_FACT_LANES, NAN, NULL},
    {FBW_FAULT_PORT_DOWN, FBW_FACT_LINK_DOWNS, 1, NULL},
    {FBW_FAULT_PORT_DEGRADED, FBW_FACT_RATE_GBIT_PER_S, 200, NULL},
    {FBW_FAULT_PORT_DEGRADED, FBW_FACT_LANES, 2, NULL},
    {FBW_FAULT_PORT_PCIE_WIDTH, FBW_FACT_PCIE_WIDTH, 8, NULL},
    {FBW_FAULT_PORT_MTU, FBW_FACT_MTU, 2044, NULL},
    {FBW_FAULT_PORT_FLAPPING, FBW_FACT_LINK_DOWNS, 37, NULL},
    {FBW_FAULT_PORT_ERRORS, FBW_FACT_PORT_ERRORS, 0,
     "{\"symbol_error\": 9214, \"port_rcv_errors\": 1380}"},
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
#define ON_DEVICE "@(memory.*|pattern.*|map.memory|map.sm|sustained.bandwidth)"
#define IN_CORES "@(compute.*|cache.*|map.tensor)"
#define TENSOR_CORES "@(compute.!(fma)|map.tensor|sustained.bf16)"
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
    {FBW_FAULT_POWER_BRAKE, IN_CORES, 0.25},
    {FBW_FAULT_THERMAL_THROTTLE, ON_DEVICE, 0.9},
    {FBW_FAULT_THERMAL_THROTTLE, IN_CORES, 0.71},
    {FBW_FAULT_POWER_LIMIT_LOW, ON_DEVICE, 0.93},
    {FBW_FAULT_POWER_LIMIT_LOW, IN_CORES, 0.77},
    {FBW_FAULT_CLOCK_LOW, ON_DEVICE, 0.62},
    {FBW_FAULT_MEMORY_SLOW, ON_DEVICE, 0.82},
    {FBW_FAULT_PATTERN_SLOW, "pattern.@(stride.*|gather)", 0.8},
    {FBW_FAULT_COMPUTE_SLOW, "compute.*", 0.78},
    {FBW_FAULT_SUSTAINED_SLOW, "sustained.*", 0.8},
    {FBW_FAULT_NVLINK_ERRORS, "peer.*", 0.7},
    {FBW_FAULT_PEER_SLOW, "peer.*", 0.45},
    {FBW_FAULT_TENSOR_SLOW, TENSOR_CORES, 0.86},
    {FBW_FAULT_POWER_CAPPED_OUTSIDE, ON_DEVICE, 0.93},
    {FBW_FAULT_POWER_CAPPED_OUTSIDE, IN_CORES, 0.77},
    {FBW_FAULT_UNDER_FLOOR, OVER_LINK, 0.93},
    {FBW_FAULT_REGRESSION, ON_DEVICE, 0.95},
    {FBW_FAULT_RECOVERED, "memory.*", 0.82},
};

static const struct fbw_wrong_place wrong_sm = {.sm = 17};
static const struct fbw_wrong_place stuck_bit = {.sm = -1, .bits = 1 << 18, .address = 0xa40001234};

static const struct {
    enum fbw_fault_kind fault;
    const char *tests;
    double count;
    const struct fbw_wrong_place *place;
} wrong_data[] = {
    {FBW_FAULT_TENSOR_ERRORS, "map.tensor", 5, &wrong_sm},
    {FBW_FAULT_TENSOR_ERRORS, "@(compute|sustained).bf16", 31, NULL},
    {FBW_FAULT_STUCK_BIT, "memtest.coverage", 6, &stuck_bit},
};

static void apply(const struct fact_change *changes, size_t count, const struct fbw_plan *plan,
                  enum fbw_fact_owner owner, int index, struct fbw_facts *facts)
{
    FBW_EACH (change, changes, count) {
        const struct fbw_fact_info *info = &fbw_fact_table[change->fact];
        if (!fbw_fact_is_of(change->fact, owner) || !fbw_is_planted(plan, change->fault, index))
            continue;
        if (info->type == FBW_TYPE_LIST || info->type == FBW_TYPE_OBJECT)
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
    apply(port_changes, FBW_COUNT(port_changes), plan, FBW_OF_PORT, index, facts);
}

void fbw_plant_changes_by_load(const struct fbw_plan *plan, int index, struct fbw_facts *facts)
{
    apply(changes_by_load, FBW_COUNT(changes_by_load), plan, FBW_OF_GPU, index, facts);
}

static bool is_hit(const struct fbw_plan *plan, int index, enum fbw_fault_kind fault,
                   const char *tests, enum fbw_test test)
{
    return fbw_is_planted(plan, fault, index) &&
           fnmatch(tests, fbw_tests[test].name, FNM_EXTMATCH) == 0;
}

double fbw_planted_share(const struct fbw_plan *plan, int index, enum fbw_test test)
{
    double share = 1;
    /* Times, sizes and counts stay as they are. */
    if (!strstr(fbw_tests[test].unit, "/s") && test != FBW_OVERLAP_EFFICIENCY)
        return share;
    FBW_EACH (change, rate_changes, FBW_COUNT(rate_changes))
        if (is_hit(plan, index, change->fault, change->tests, test))
            share *= change->share;
    return share;
}

void fbw_plant_in_result(const struct fbw_plan *plan, int index, struct fbw_result *result)
{
    enum { SLOW_SM = 93 };
    FBW_EACH (wrong, wrong_data, FBW_COUNT(wrong_data)) {
        if (!is_hit(plan, index, wrong->fault, wrong->tests, result->test))
            continue;
        result->mismatches = wrong->count;
        if (wrong->place)
            fbw_result_add_wrong(result, *wrong->place);
    }
    struct fbw_result_detail map = fbw_detail_of(result);
    if (is_hit(plan, index, FBW_FAULT_TENSOR_SM_SLOW, "map.tensor", result->test) &&
        map.value_count > SLOW_SM) {
        map.values[SLOW_SM] *= 0.75; /* One of its four tensor cores. */
        map.min = map.values[SLOW_SM];
        fbw_result_set_detail(result, map);
    }
}
