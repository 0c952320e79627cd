/* The library itself, and the getters that only repeat the description. */
#include "tests/machines/nvml.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "tests/machines/clock.h"

nvmlReturn_t standin_nvml_ask(nvmlDevice_t device, const char *key, const json_t **answer)
{
    int gpu = device ? device->gpu : STANDIN_NODE;
    int error = standin_apply(gpu, standin_answer(gpu, "nvml", "*")).error;
    *answer = standin_answer(gpu, "nvml", key);
    if (!error)
        error = *answer ? standin_apply(gpu, *answer).error : NVML_ERROR_NOT_SUPPORTED;
    return error;
}

nvmlReturn_t standin_nvml_numbers(nvmlDevice_t device, const char *key, unsigned *const *outputs)
{
    const json_t *answer;
    nvmlReturn_t status = standin_nvml_ask(device, key, &answer);
    for (size_t i = 0; status == NVML_SUCCESS && outputs[i]; i++)
        *outputs[i] = (unsigned)json_integer_value(json_is_array(answer) ? json_array_get(answer, i)
                                                                         : answer);
    return status;
}

static nvmlReturn_t wide_number(nvmlDevice_t device, const char *key, unsigned long long *output)
{
    const json_t *answer;
    nvmlReturn_t status = standin_nvml_ask(device, key, &answer);
    *output = json_integer_value(answer);
    return status;
}

static nvmlReturn_t text(nvmlDevice_t device, const char *key, char *output, unsigned room)
{
    const json_t *answer;
    nvmlReturn_t status = standin_nvml_ask(device, key, &answer);
    if (status == NVML_SUCCESS &&
        snprintf(output, room, "%s", json_string_value(answer)) >= (int)room)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    return status;
}

#define NUMBER_GETTER(name, type)                                                                  \
    nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, __typeof__(type) *output)                \
    {                                                                                              \
        return STANDIN_NUMBERS(device, #name, (unsigned *)output);                                 \
    }
#define TEXT_GETTER(name)                                                                          \
    nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, char *output, unsigned room)             \
    {                                                                                              \
        return text(device, #name, output, room);                                                  \
    }

/* Defines a function whose struct older headers lack, so that it can take a plainer type. */
#define NEWER_FUNCTION(name, ...)                                                                  \
    nvmlReturn_t standin_##name(__VA_ARGS__) __asm__(#name);                                       \
    nvmlReturn_t standin_##name(__VA_ARGS__)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are NVIDIA's names. */
TEXT_GETTER(UUID)
TEXT_GETTER(Name)
TEXT_GETTER(Serial)
TEXT_GETTER(BoardPartNumber)
TEXT_GETTER(VbiosVersion)
NUMBER_GETTER(ComputeMode, nvmlComputeMode_t)
NUMBER_GETTER(CurrPcieLinkGeneration, unsigned)
NUMBER_GETTER(CurrPcieLinkWidth, unsigned)
NUMBER_GETTER(DefaultEccMode, nvmlEnableState_t)
NUMBER_GETTER(DisplayActive, nvmlEnableState_t)
NUMBER_GETTER(EnforcedPowerLimit, unsigned)
NUMBER_GETTER(GpuMaxPcieLinkGeneration, unsigned)
NUMBER_GETTER(MemoryBusWidth, unsigned)
NUMBER_GETTER(MinorNumber, unsigned)
NUMBER_GETTER(ModuleId, unsigned)
NUMBER_GETTER(PcieReplayCounter, unsigned)
NUMBER_GETTER(PerformanceState, nvmlPstates_t)
NUMBER_GETTER(PersistenceMode, nvmlEnableState_t)
NUMBER_GETTER(PowerManagementDefaultLimit, unsigned)
NUMBER_GETTER(PowerManagementLimit, unsigned)
NUMBER_GETTER(PowerUsage, unsigned)
NUMBER_GETTER(RetiredPagesPendingStatus, nvmlEnableState_t)

nvmlReturn_t nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    puts("A banner on standard output, as NVIDIA's stub library prints.");
    fflush(stdout);
    standin_spend("start_nvml", 1);
    const json_t *answer;
    return standin_nvml_ask(NULL, "Init", &answer);
}

nvmlReturn_t nvmlShutdown(void)
{
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "A described error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    return text(NULL, "DriverVersion", version, length);
}

NEWER_FUNCTION(nvmlSystemGetConfComputeState, unsigned state[3])
{
    return STANDIN_NUMBERS(NULL, "ConfComputeState", &state[0], &state[1], &state[2]);
}

NEWER_FUNCTION(nvmlSystemGetConfComputeGpusReadyState, unsigned *is_ready)
{
    return STANDIN_NUMBERS(NULL, "ConfComputeGpusReadyState", is_ready);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 0;
    for (int gpu = 0; gpu < standin_gpu_count(); gpu++)
        *count += standin_number(gpu, NULL, "in_nvml") > 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    static struct nvmlDevice_st devices[STANDIN_GPUS_MAX];
    const json_t *answer;
    for (int gpu = 0; gpu < standin_gpu_count(); gpu++) {
        if (standin_number(gpu, NULL, "in_nvml") > 0 && index-- == 0) {
            devices[gpu].gpu = gpu;
            *device = &devices[gpu];
            return standin_nvml_ask(*device, "Handle", &answer);
        }
    }
    return NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    STANDIN_NUMBERS(device, "PciDeviceId", &pci->pciDeviceId);
    return text(device, "BusId", pci->busId, sizeof pci->busId);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending)
{
    return STANDIN_NUMBERS(device, "MigMode", current, pending);
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *current,
                                  nvmlEnableState_t *pending)
{
    return STANDIN_NUMBERS(device, "EccMode", current, pending);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *corrected,
                                       unsigned *uncorrected, unsigned *pending, unsigned *failed)
{
    return STANDIN_NUMBERS(device, "RemappedRows", corrected, uncorrected, pending, failed);
}

/* The answer has the counts for single-bit and for double-bit errors. */
nvmlReturn_t nvmlDeviceGetRetiredPages(nvmlDevice_t device, nvmlPageRetirementCause_t cause,
                                       unsigned *count, unsigned long long *addresses)
{
    unsigned counts[2] = {0}, room = *count;
    nvmlReturn_t status = STANDIN_NUMBERS(device, "RetiredPages", &counts[0], &counts[1]);
    if (status != NVML_SUCCESS)
        return status;
    *count = counts[cause == NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR];
    for (unsigned i = 0; i < *count && i < room; i++)
        addresses[i] = i;
    return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

struct sram_status {
    unsigned version;
    unsigned long long counts[11];
    unsigned threshold_exceeded;
};

NEWER_FUNCTION(nvmlDeviceGetSramEccErrorStatus, nvmlDevice_t device, struct sram_status *status)
{
    if (status->version != (sizeof *status | 1U << 24))
        return NVML_ERROR_INVALID_ARGUMENT;
    return STANDIN_NUMBERS(device, "SramThresholdExceeded", &status->threshold_exceeded);
}

nvmlReturn_t nvmlDeviceValidateInforom(nvmlDevice_t device)
{
    const json_t *answer;
    return standin_nvml_ask(device, "ValidateInforom", &answer);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned *celsius)
{
    return STANDIN_NUMBERS(device, sensor == NVML_TEMPERATURE_GPU ? "Temperature" : "", celsius);
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device,
                                               nvmlTemperatureThresholds_t threshold,
                                               unsigned *celsius)
{
    char key[32];
    snprintf(key, sizeof key, "Threshold %d", (int)threshold);
    return STANDIN_NUMBERS(device, key, celsius);
}

NEWER_FUNCTION(nvmlDeviceGetMarginTemperature, nvmlDevice_t device, unsigned version_and_margin[2])
{
    return STANDIN_NUMBERS(device, "MarginTemperature", &version_and_margin[1]);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    return STANDIN_NUMBERS(device, type == NVML_CLOCK_MEM ? "MemoryClock" : "SmClock", mhz);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    return STANDIN_NUMBERS(device, type == NVML_CLOCK_MEM ? "MaxMemoryClock" : "MaxSmClock", mhz);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t since, unsigned long long *count)
{
    static const char *const keys[2][2] = {{"AggregateCorrected", "VolatileCorrected"},
                                           {"AggregateUncorrected", "VolatileUncorrected"}};
    return wide_number(device,
                       keys[type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED][since == NVML_VOLATILE_ECC],
                       count);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long *reasons)
{
    return wide_number(device, "Reasons", reasons);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long *reasons)
{
    return wide_number(device, "Reasons", reasons);
}

/* The key is "Field N". Its answer is a number, or a list with one for each scope, such as a link.
 */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields)
{
    const nvmlValueType_t signed_int = (nvmlValueType_t)5;
    const json_t *answer;
    nvmlReturn_t status = standin_nvml_ask(device, "Handle", &answer);
    for (nvmlFieldValue_t *field = fields; !status && field < fields + count; field++) {
        char key[32];
        snprintf(key, sizeof key, "Field %u", field->fieldId);
        field->nvmlReturn = standin_nvml_ask(device, key, &answer);
        if (json_is_array(answer) && !(answer = json_array_get(answer, field->scopeId)))
            field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
        field->value.sllVal = json_integer_value(answer);
        field->valueType =
            field->value.sllVal < 0 ? signed_int : NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    }
    return status;
}

NEWER_FUNCTION(nvmlDeviceGetC2cModeInfoV, nvmlDevice_t device, unsigned *is_enabled)
{
    return STANDIN_NUMBERS(device, "C2cModeInfoV", is_enabled);
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *fabric)
{
    unsigned state = 0;
    nvmlReturn_t status = STANDIN_NUMBERS(device, "Fabric", &state, &fabric->status);
    fabric->state = (nvmlGpuFabricState_t)state;
    return status;
}

/* "NvLinks" has for each link "down", "switch" or the bus ID of a GPU. */
static nvmlReturn_t far_end(nvmlDevice_t device, unsigned link, const char **end)
{
    const json_t *answer;
    nvmlReturn_t status = standin_nvml_ask(device, "NvLinks", &answer);
    *end = json_string_value(json_array_get(answer, link));
    return status || *end ? status : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *state)
{
    const char *end;
    nvmlReturn_t status = far_end(device, link, &end);
    if (status == NVML_SUCCESS)
        *state = strcmp(end, "down") != 0;
    return status;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link,
                                                 nvmlPciInfo_t *pci)
{
    const char *end;
    nvmlReturn_t status = far_end(device, link, &end);
    if (status == NVML_SUCCESS)
        snprintf(pci->busId, sizeof pci->busId, "%s", strchr(end, ':') ? end : "FFFFFFFF:FF:FF.0");
    return status;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t *type)
{
    const char *end;
    nvmlReturn_t status = far_end(device, link, &end);
    if (status == NVML_SUCCESS)
        *type = strcmp(end, "switch") == 0 ? NVML_NVLINK_DEVICE_TYPE_SWITCH
                : strcmp(end, "down") == 0 ? NVML_NVLINK_DEVICE_TYPE_UNKNOWN
                                           : NVML_NVLINK_DEVICE_TYPE_GPU;
    return status;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
