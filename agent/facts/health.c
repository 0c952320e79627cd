#include "agent/facts/health.h"

#include <math.h>

#include "common/memory.h"

static double ecc_errors(struct fbw_nvml *nvml, nvmlMemoryErrorType_t type,
                         nvmlEccCounterType_t since)
{
    unsigned long long count = 0;
    bool known = FBW_NVML_GPU(nvml, nvmlDeviceGetTotalEccErrors, type, since, &count);
    return known ? (double)count : NAN;
}

static void read_ecc(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    fbw_set_fact(facts, FBW_FACT_ECC_CORRECTED_VOLATILE,
                 ecc_errors(nvml, NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC));
    fbw_set_fact(facts, FBW_FACT_ECC_UNCORRECTED_VOLATILE,
                 ecc_errors(nvml, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC));
    fbw_set_fact(facts, FBW_FACT_ECC_UNCORRECTED_LIFETIME,
                 ecc_errors(nvml, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_AGGREGATE_ECC));
#ifdef nvmlEccSramErrorStatus_v1 /* Since CUDA 12.4. */
    nvmlEccSramErrorStatus_t sram = {.version = nvmlEccSramErrorStatus_v1};
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetSramEccErrorStatus, &sram))
        fbw_set_fact(facts, FBW_FACT_SRAM_THRESHOLD_EXCEEDED, sram.bThresholdExceeded != 0);
#endif
}

static void read_remapped_rows(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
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

/* Given no room for the pages' addresses, the getter says how many there are. */
static double retired_pages(struct fbw_nvml *nvml, nvmlPageRetirementCause_t cause)
{
    unsigned count = 0;
    unsigned long long address = 0;
    bool known = FBW_NVML_GPU(nvml, nvmlDeviceGetRetiredPages, cause, &count, &address) ||
                 nvml->status == NVML_ERROR_INSUFFICIENT_SIZE;
    return known ? (double)count : NAN;
}

static void read_retired_pages(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    fbw_set_fact(facts, FBW_FACT_PAGES_RETIRED,
                 retired_pages(nvml, NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS) +
                     retired_pages(nvml, NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR));
    fbw_set_fact(facts, FBW_FACT_PAGE_RETIREMENT_PENDING,
                 fbw_nvml_number(nvml, "nvmlDeviceGetRetiredPagesPendingStatus"));
}

/* A guest's kernel has no AER counts, but the card keeps those of its own end. */
static void read_pcie_errors(struct fbw_nvml *nvml, const struct fbw_pcie_path *path,
                             struct fbw_facts *facts)
{
    fbw_set_fact(facts, FBW_FACT_PCIE_REPLAYS_TOTAL,
                 fbw_nvml_number(nvml, "nvmlDeviceGetPcieReplayCounter"));
    if (fbw_pcie_read_errors(path, facts))
        return;
    fbw_set_fact(facts, FBW_FACT_PCIE_AER_CORRECTABLE,
                 fbw_nvml_field(nvml, FBW_FIELD_PCIE_CORRECTABLE));
    fbw_set_fact(facts, FBW_FACT_PCIE_AER_UNCORRECTABLE,
                 fbw_nvml_field(nvml, FBW_FIELD_PCIE_NON_FATAL) +
                     fbw_nvml_field(nvml, FBW_FIELD_PCIE_FATAL));
}

static void read_recovery_action(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    static const char *const names[] = {"none", "reset", "reboot", "drain_p2p", "drain_and_reset"};
    double action = fbw_nvml_field(nvml, FBW_FIELD_RECOVERY_ACTION);
    if (action >= 0)
        fbw_set_fact_text(facts, FBW_FACT_RECOVERY_ACTION,
                          (size_t)action < FBW_COUNT(names) ? names[(size_t)action] : "other");
}

void fbw_health_read_counters(struct fbw_nvml *nvml, const struct fbw_pcie_path *path,
                              struct fbw_facts *facts)
{
    read_recovery_action(nvml, facts);
    read_ecc(nvml, facts);
    read_remapped_rows(nvml, facts);
    read_retired_pages(nvml, facts);
    read_pcie_errors(nvml, path, facts);
}

void fbw_health_check_inforom(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    if (FBW_NVML(nvml, nvmlDeviceValidateInforom, nvml->device) ||
        nvml->status == NVML_ERROR_CORRUPTED_INFOROM)
        fbw_set_fact(facts, FBW_FACT_INFOROM_VALID, nvml->status == NVML_SUCCESS);
}
