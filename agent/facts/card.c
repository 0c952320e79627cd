#include "agent/facts/card.h"

#include <math.h>
#include <stdlib.h>

#include "agent/facts/sensors.h"
#include "agent/sysfs.h"
#include "common/memory.h"

static const double bytes_a_mib = 1 << 20;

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
    {FBW_FACT_POWER_LIMIT_REQUESTED_W, "nvmlDeviceGetPowerManagementLimit", 1000},
    {FBW_FACT_POWER_LIMIT_DEFAULT_W, "nvmlDeviceGetPowerManagementDefaultLimit", 1000},
    /* nvmlDeviceGetMaxPcieLinkGeneration would give the lesser of the card's and the slot's. */
    {FBW_FACT_PCIE_GEN_MAX, "nvmlDeviceGetGpuMaxPcieLinkGeneration", 1},
};

int fbw_card_identify(struct fbw_nvml *nvml, struct fbw_gpu *gpu, struct fbw_error *err)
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
    fbw_set_fact(&gpu->facts, FBW_FACT_DEVICE_MINOR,
                 fbw_nvml_number(nvml, "nvmlDeviceGetMinorNumber"));
    gpu->model = fbw_nvml_text(nvml, "nvmlDeviceGetName");
    gpu->uuid = fbw_nvml_text(nvml, "nvmlDeviceGetUUID");
    return gpu->uuid ? 0 : fbw_nvml_fail(nvml, err);
}

/* The getter's struct is one unsigned flag. The first GH200's driver may lack it. */
bool fbw_card_is_c2c(struct fbw_nvml *nvml)
{
    enum { GH200_DEVICE_ID = 0x2342 };
    nvmlPciInfo_t pci = {0};
    double enabled = fbw_nvml_number(nvml, "nvmlDeviceGetC2cModeInfoV");
    return enabled > 0 || (FBW_NVML_GPU(nvml, nvmlDeviceGetPciInfo_v3, &pci) &&
                           pci.pciDeviceId >> 16 == GH200_DEVICE_ID);
}

/* The driver gives a rate only for a link that is active. */
static double c2c_gb_per_s(struct fbw_nvml *nvml)
{
    double links = fbw_nvml_field(nvml, FBW_FIELD_C2C_LINKS);
    double mb_per_s =
        links > 0 ? fbw_nvml_field_sum(nvml, FBW_FIELD_C2C_MB_PER_S, (unsigned)links) : NAN;
    return mb_per_s > 0 ? mb_per_s / 1000 : NAN;
}

static double memory_total_mib(struct fbw_nvml *nvml)
{
    nvmlMemory_v2_t memory = {.version = nvmlMemory_v2};
    nvmlMemory_t first = {0};
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetMemoryInfo_v2, &memory))
        return round((double)memory.total / bytes_a_mib);
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetMemoryInfo, &first))
        return round((double)first.total / bytes_a_mib);
    return NAN;
}

const char *fbw_card_compute_mode(struct fbw_nvml *nvml)
{
    nvmlComputeMode_t mode = NVML_COMPUTEMODE_DEFAULT;
    if (!FBW_NVML_GPU(nvml, nvmlDeviceGetComputeMode, &mode))
        return NULL;
    if (mode == NVML_COMPUTEMODE_PROHIBITED)
        return "prohibited";
    return mode == NVML_COMPUTEMODE_DEFAULT ? "default" : "exclusive_process";
}

static double top_clock_mhz(struct fbw_nvml *nvml, nvmlClockType_t clock)
{
    unsigned mhz = 0;
    return FBW_NVML_GPU(nvml, nvmlDeviceGetMaxClockInfo, clock, &mhz) && mhz ? (double)mhz : NAN;
}

void fbw_card_read(struct fbw_nvml *nvml, struct fbw_facts *facts)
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

    fbw_sensors_read_limits(nvml, facts);
    fbw_set_fact(facts, FBW_FACT_MEMORY_TOTAL_MIB, memory_total_mib(nvml));
    fbw_set_fact_text(facts, FBW_FACT_COMPUTE_MODE, fbw_card_compute_mode(nvml));
    bool is_c2c = fbw_card_is_c2c(nvml);
    fbw_set_fact_text(facts, FBW_FACT_HOST_LINK, is_c2c ? "c2c" : "pcie");
    fbw_set_fact(facts, FBW_FACT_C2C_GB_PER_S, is_c2c ? c2c_gb_per_s(nvml) : NAN);
}

double fbw_card_is_confidential(struct fbw_nvml *nvml)
{
#ifdef NVML_CC_SYSTEM_FEATURE_ENABLED /* Since CUDA 12.2. */
    nvmlConfComputeSystemState_t state = {0};
    if (FBW_NVML(nvml, nvmlSystemGetConfComputeState, &state))
        return state.ccFeature == NVML_CC_SYSTEM_FEATURE_ENABLED;
#endif
    (void)nvml;
    return NAN;
}
