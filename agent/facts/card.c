#include "agent/facts/card.h"

#include <math.h>
#include <stdlib.h>

#include "agent/sysfs.h"
#include "common/clock.h"
#include "common/memory.h"

/* CUDA 13 deprecates the fabric's first getter, which is the one that every driver has. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static const double bytes_a_mib = 1 << 20;
static const double settle_limit_s = 2.2; /* Two of the longest sample periods. */
static const double settle_step_s = 0.02;

static const struct {
    enum fbw_fact fact;
    const char *function;
} texts[] = {
    {FBW_FACT_SERIAL, "nvmlDeviceGetSerial"},
    {FBW_FACT_BOARD_PART_NUMBER, "nvmlDeviceGetBoardPartNumber"},
    {FBW_FACT_VBIOS, "nvmlDeviceGetVbiosVersion"},
};

static const struct {
    enum fbw_fact fact;
    const char *function;
    double divisor;
} numbers[] = {
    {FBW_FACT_MODULE_ID, "nvmlDeviceGetModuleId", 1},
    {FBW_FACT_MEMORY_BUS_BITS, "nvmlDeviceGetMemoryBusWidth", 1},
    {FBW_FACT_PERSISTENCE_MODE, "nvmlDeviceGetPersistenceMode", 1},
    {FBW_FACT_ECC_DEFAULT, "nvmlDeviceGetDefaultEccMode", 1},
    {FBW_FACT_POWER_LIMIT_W, "nvmlDeviceGetEnforcedPowerLimit", 1000},
    {FBW_FACT_POWER_LIMIT_DEFAULT_W, "nvmlDeviceGetPowerManagementDefaultLimit", 1000},
    /* nvmlDeviceGetMaxPcieLinkGeneration would give the lesser of the card's and the slot's. */
    {FBW_FACT_PCIE_GEN_MAX, "nvmlDeviceGetGpuMaxPcieLinkGeneration", 1},
};

int fbw_identify_card(struct fbw_nvml *nvml, struct fbw_gpu *gpu, struct fbw_error *err)
{
    nvmlPciInfo_t pci = {0};
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetPciInfo_v3, &pci)) {
        char device_id[8];
        snprintf(device_id, sizeof device_id, "%04x", pci.pciDeviceId >> 16);
        fbw_set_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID, device_id);
        fbw_set_text(&gpu->pci_bus_id, fbw_pci_bus_id(pci.busId).text);
    }
    unsigned mig = 0;
    unsigned pending = 0;
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetMigMode, &mig, &pending))
        fbw_set_fact(&gpu->facts, FBW_FACT_MIG_ENABLED, mig == NVML_DEVICE_MIG_ENABLE);
    gpu->model = fbw_nvml_text(nvml, "nvmlDeviceGetName");
    gpu->uuid = fbw_nvml_text(nvml, "nvmlDeviceGetUUID");
    return gpu->uuid ? 0 : fbw_nvml_fail(nvml, err);
}

/* The getter's struct is one unsigned flag. The first GH200's driver may lack it. */
static bool is_c2c(struct fbw_nvml *nvml, const struct fbw_facts *facts)
{
    return fbw_nvml_number(nvml, "nvmlDeviceGetC2cModeInfoV") > 0 ||
           fbw_same_text(fbw_fact_text(facts, FBW_FACT_PCI_DEVICE_ID), "2342");
}

/* Drivers differ on whether `used` counts their own reserve, and version 1 cannot tell it. */
static void read_memory(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    nvmlMemory_v2_t memory = {.version = nvmlMemory_v2};
    nvmlMemory_t first = {0};
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetMemoryInfo_v2, &memory)) {
        double used = (double)memory.total - (double)memory.reserved - (double)memory.free;
        fbw_set_fact(facts, FBW_FACT_BUSY_MEMORY_MIB, floor(fmax(used, 0) / bytes_a_mib));
        fbw_set_fact(facts, FBW_FACT_MEMORY_TOTAL_MIB, round((double)memory.total / bytes_a_mib));
    } else if (FBW_NVML_GPU(nvml, nvmlDeviceGetMemoryInfo, &first)) {
        fbw_set_fact(facts, FBW_FACT_MEMORY_TOTAL_MIB, round((double)first.total / bytes_a_mib));
    }
}

static double count_processes(struct fbw_nvml *nvml)
{
    unsigned count = 0;
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetComputeRunningProcesses_v3, &count, NULL))
        return 0;
    return nvml->device && nvml->status == NVML_ERROR_INSUFFICIENT_SIZE ? fmax(count, 1) : NAN;
}

static double utilisation(struct fbw_nvml *nvml)
{
    nvmlUtilization_t rates = {0};
    return FBW_NVML_GPU(nvml, nvmlDeviceGetUtilizationRates, &rates) ? (double)rates.gpu : NAN;
}

void fbw_read_busy(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    fbw_set_fact(facts, FBW_FACT_PCIE_GEN_IDLE,
                 fbw_nvml_number(nvml, "nvmlDeviceGetCurrPcieLinkGeneration"));
    fbw_set_fact(facts, FBW_FACT_BUSY_PROCESSES, count_processes(nvml));
    read_memory(nvml, facts);
    /* Over C2C the card's memory is a NUMA node, where Linux caches files that nobody uses. */
    if (is_c2c(nvml, facts))
        fbw_set_fact(facts, FBW_FACT_BUSY_MEMORY_MIB, NAN);

    /* Utilisation is that of the last sample period, which may hold a job that has ended, our own
     * previous run, or the driver's scrubbing of memory. Where it is the only sign, it must last.
     */
    double percent = utilisation(nvml);
    double deadline_s = fbw_gpu_was_busy(facts) ? 0 : fbw_now_s() + settle_limit_s;
    while (percent >= FBW_BUSY_UTIL_PERCENT && fbw_now_s() < deadline_s) {
        fbw_sleep_s(settle_step_s);
        percent = utilisation(nvml);
    }
    fbw_set_fact(facts, FBW_FACT_BUSY_UTIL_PERCENT, percent);
}

static double top_clock_mhz(struct fbw_nvml *nvml, nvmlClockType_t clock)
{
    unsigned mhz = 0;
    return FBW_NVML_GPU(nvml, nvmlDeviceGetMaxClockInfo, clock, &mhz) && mhz ? (double)mhz : NAN;
}

void fbw_read_card(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    for (size_t i = 0; i < FBW_COUNT(texts); i++) {
        char *text = fbw_nvml_text(nvml, texts[i].function);
        fbw_set_fact_text(facts, texts[i].fact, text);
        free(text);
    }
    for (size_t i = 0; i < FBW_COUNT(numbers); i++)
        fbw_set_fact(facts, numbers[i].fact,
                     fbw_nvml_number(nvml, numbers[i].function) / numbers[i].divisor);
    fbw_set_fact(facts, FBW_FACT_SM_CLOCK_MAX_MHZ, top_clock_mhz(nvml, NVML_CLOCK_SM));
    fbw_set_fact(facts, FBW_FACT_MEMORY_CLOCK_MAX_MHZ, top_clock_mhz(nvml, NVML_CLOCK_MEM));

    nvmlEnableState_t ecc = NVML_FEATURE_DISABLED;
    nvmlEnableState_t pending = NVML_FEATURE_DISABLED;
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetEccMode, &ecc, &pending))
        fbw_set_fact(facts, FBW_FACT_ECC_ENABLED, ecc == NVML_FEATURE_ENABLED);

    if (nvml->device)
        fbw_set_fact_text(facts, FBW_FACT_HOST_LINK, is_c2c(nvml, facts) ? "c2c" : "pcie");
}

static double uncorrected_errors(struct fbw_nvml *nvml, nvmlEccCounterType_t since)
{
    unsigned long long count = 0;
    bool known = FBW_NVML_GPU(nvml, nvmlDeviceGetTotalEccErrors, NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
                              since, &count);
    return known ? (double)count : NAN;
}

void fbw_read_health(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    fbw_set_fact(facts, FBW_FACT_ECC_UNCORRECTED_VOLATILE,
                 uncorrected_errors(nvml, NVML_VOLATILE_ECC));
    fbw_set_fact(facts, FBW_FACT_ECC_UNCORRECTED_LIFETIME,
                 uncorrected_errors(nvml, NVML_AGGREGATE_ECC));
    fbw_set_fact(facts, FBW_FACT_PCIE_REPLAYS_TOTAL,
                 fbw_nvml_number(nvml, "nvmlDeviceGetPcieReplayCounter"));

    unsigned corrected = 0;
    unsigned uncorrected = 0;
    unsigned pending = 0;
    unsigned failed = 0;
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetRemappedRows, &corrected, &uncorrected, &pending,
                     &failed)) {
        fbw_set_fact(facts, FBW_FACT_ROWS_REMAPPED, (double)corrected + uncorrected);
        fbw_set_fact(facts, FBW_FACT_ROW_REMAP_PENDING, pending != 0);
        fbw_set_fact(facts, FBW_FACT_ROW_REMAP_FAILED, failed != 0);
    }
}

static void follow_nvlink(struct fbw_nvml *nvml, unsigned link, struct fbw_location *location)
{
    nvmlIntNvLinkDeviceType_t type = NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
    nvmlPciInfo_t pci = {0};
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetNvLinkRemoteDeviceType, link, &type) &&
        type == NVML_NVLINK_DEVICE_TYPE_SWITCH)
        location->switch_nvlinks++;
    else if (FBW_NVML_GPU(nvml, nvmlDeviceGetNvLinkRemotePciInfo_v2, link, &pci))
        fbw_strings_add(&location->nvlink_peers, fbw_pci_bus_id(pci.busId).text);
}

/* A card that is bridged to its neighbours, or passed through without its NVLinks, never joins a
 * fabric and needs none. */
static void read_fabric(struct fbw_nvml *nvml, const struct fbw_location *location,
                        struct fbw_facts *facts)
{
    nvmlGpuFabricInfo_t fabric = {0};
    if (!FBW_NVML_GPU(nvml, nvmlDeviceGetGpuFabricInfo, &fabric) ||
        fabric.state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED)
        return;
    if (fabric.state == NVML_GPU_FABRIC_STATE_COMPLETED && fabric.status == NVML_SUCCESS)
        fbw_set_fact_text(facts, FBW_FACT_FABRIC, "ready");
    else if (location->switch_nvlinks > 0 && fabric.status != NVML_ERROR_NOT_SUPPORTED)
        fbw_set_fact_text(facts, FBW_FACT_FABRIC, "not_ready");
}

void fbw_read_nvlinks(struct fbw_nvml *nvml, struct fbw_facts *facts, struct fbw_location *location)
{
    int active = 0;
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; link++) {
        nvmlEnableState_t state = NVML_FEATURE_DISABLED;
        if (!FBW_NVML_GPU(nvml, nvmlDeviceGetNvLinkState, link, &state))
            continue;
        if (state != NVML_FEATURE_DISABLED) { /* An idle link may be asleep. */
            active++;
            follow_nvlink(nvml, link, location);
        }
        fbw_set_fact(facts, FBW_FACT_NVLINKS_ACTIVE, active);
    }
    read_fabric(nvml, location, facts);
}
