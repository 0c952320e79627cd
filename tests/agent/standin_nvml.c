/* A stand-in for libnvidia-ml.so.1, compiled against the real nvml.h. It answers from the JSON in
 * STANDIN_NVML: {"init": ANSWER, "gpus": [{KEY: ANSWER}]}, where a key is a function's name after
 * "nvmlDeviceGet". An answer is a value; "hang"; {"error": code}; {"series": [...]}, whose last
 * entry repeats; or {"idle": ..., "loaded": ...}. An absent key is not supported.
 * With OLD_DRIVER defined, the library lacks the newer functions. */
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

/* Not every nvml.h declares these. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static json_t *machine;

static nvmlReturn_t look_up(void *object, const char *key, json_t **answer)
{
    json_t *value = json_object_get(object, key);
    if (json_object_get(value, "loaded"))
        value = json_object_get(value, getenv("STANDIN_LOADED") ? "loaded" : "idle");
    json_t *series = json_object_get(value, "series");
    if (series) {
        size_t at = (size_t)json_integer_value(json_object_get(value, "at"));
        json_object_set_new(value, "at",
                            json_integer((json_int_t)at + (at + 1 < json_array_size(series))));
        value = json_array_get(series, at);
    }
    while (json_is_string(value) && strcmp(json_string_value(value), "hang") == 0)
        pause();
    *answer = value;
    json_t *error = json_object_get(value, "error");
    if (error)
        return (nvmlReturn_t)json_integer_value(error);
    return value ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

/* Fills outputs from a number, or from a list of them. */
static nvmlReturn_t numbers(void *device, const char *key, unsigned *const *outputs)
{
    json_t *answer;
    nvmlReturn_t status = look_up(device, key, &answer);
    for (size_t i = 0; status == NVML_SUCCESS && outputs[i]; i++)
        *outputs[i] = (unsigned)json_integer_value(json_is_array(answer) ? json_array_get(answer, i)
                                                                         : answer);
    return status;
}
#define NUMBERS(device, key, ...) numbers(device, key, (unsigned *const[]){__VA_ARGS__, NULL})

static nvmlReturn_t wide_number(void *device, const char *key, unsigned long long *output)
{
    unsigned number = 0;
    nvmlReturn_t status = NUMBERS(device, key, &number);
    *output = number;
    return status;
}

static nvmlReturn_t text(void *device, const char *key, char *output, unsigned room)
{
    json_t *answer;
    nvmlReturn_t status = look_up(device, key, &answer);
    if (status == NVML_SUCCESS &&
        snprintf(output, room, "%s", json_string_value(answer)) >= (int)room)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    return status;
}

#define NUMBER_GETTER(name, type)                                                                  \
    nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, __typeof__(type) *output)                \
    {                                                                                              \
        return NUMBERS(device, #name, (unsigned *)output);                                         \
    }
#define TEXT_GETTER(name)                                                                          \
    nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, char *output, unsigned room)             \
    {                                                                                              \
        return text(device, #name, output, room);                                                  \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are nvml.h's. */
TEXT_GETTER(UUID)
TEXT_GETTER(Name)
TEXT_GETTER(Serial)
TEXT_GETTER(BoardPartNumber)
TEXT_GETTER(VbiosVersion)
NUMBER_GETTER(PersistenceMode, nvmlEnableState_t)
NUMBER_GETTER(DefaultEccMode, nvmlEnableState_t)
NUMBER_GETTER(EnforcedPowerLimit, unsigned)
NUMBER_GETTER(PowerManagementDefaultLimit, unsigned)
NUMBER_GETTER(CurrPcieLinkGeneration, unsigned)
NUMBER_GETTER(CurrPcieLinkWidth, unsigned)
NUMBER_GETTER(PcieReplayCounter, unsigned)
NUMBER_GETTER(PerformanceState, nvmlPstates_t)

nvmlReturn_t nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    puts("A banner on standard output, as NVIDIA's stub library prints.");
    fflush(stdout);
    machine = json_loads(getenv("STANDIN_NVML"), 0, NULL);
    json_t *answer;
    return look_up(machine, "init", &answer);
}

nvmlReturn_t nvmlShutdown(void)
{
    json_decref(machine);
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Stand-in error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    return text(machine, "driver", version, length);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = (unsigned)json_array_size(json_object_get(machine, "gpus"));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    json_t *answer;
    *device = (nvmlDevice_t)json_array_get(json_object_get(machine, "gpus"), index);
    return *device ? look_up(*device, "Handle", &answer) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    NUMBERS(device, "PciDeviceId", &pci->pciDeviceId);
    return text(device, "BusId", pci->busId, sizeof pci->busId);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending)
{
    return NUMBERS(device, "MigMode", current, pending);
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *current,
                                  nvmlEnableState_t *pending)
{
    return NUMBERS(device, "EccMode", current, pending);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *corrected,
                                       unsigned *uncorrected, unsigned *pending, unsigned *failed)
{
    return NUMBERS(device, "RemappedRows", corrected, uncorrected, pending, failed);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates)
{
    return NUMBERS(device, "Utilization", &rates->gpu);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned *celsius)
{
    return NUMBERS(device, sensor == NVML_TEMPERATURE_GPU ? "Temperature" : "", celsius);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    return NUMBERS(device, type == NVML_CLOCK_MEM ? "MemoryClock" : "SmClock", mhz);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    return NUMBERS(device, type == NVML_CLOCK_MEM ? "MaxMemoryClock" : "MaxSmClock", mhz);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t since, unsigned long long *count)
{
    const char *key = since == NVML_VOLATILE_ECC ? "VolatileEcc" : "AggregateEcc";
    return wide_number(device, type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? key : "", count);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long *reasons)
{
    return wide_number(device, "Reasons", reasons);
}

/* "Memory" is the total, reserved and used MiB. */
nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    unsigned mib[3] = {0};
    nvmlReturn_t status = NUMBERS(device, "Memory", &mib[0], &mib[1], &mib[2]);
    memory->total = (unsigned long long)mib[0] << 20;
    memory->used = (unsigned long long)(mib[1] + mib[2]) << 20;
    memory->free = memory->total - memory->used;
    return status;
}

/* "NvLinks" has for each link "down", "switch" or the bus ID of a GPU. */
static const char *far_end(void *device, unsigned link)
{
    return json_string_value(json_array_get(json_object_get(device, "NvLinks"), link));
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *state)
{
    if (!far_end(device, link))
        return NVML_ERROR_NOT_SUPPORTED;
    *state = strcmp(far_end(device, link), "down") != 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link,
                                                 nvmlPciInfo_t *pci)
{
    snprintf(pci->busId, sizeof pci->busId, "%s", far_end(device, link));
    return NVML_SUCCESS;
}

#ifndef OLD_DRIVER
NUMBER_GETTER(ModuleId, unsigned)
NUMBER_GETTER(MemoryBusWidth, unsigned)
NUMBER_GETTER(GpuMaxPcieLinkGeneration, unsigned)
#ifdef nvmlC2cModeInfo_v1
NUMBER_GETTER(C2cModeInfoV, nvmlC2cModeInfo_v1_t)
#else
NUMBER_GETTER(C2cModeInfoV, unsigned)
#endif

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long *reasons)
{
    return wide_number(device, "Reasons", reasons);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_INVALID_ARGUMENT;
    unsigned mib[3] = {0};
    nvmlReturn_t status = NUMBERS(device, "Memory", &mib[0], &mib[1], &mib[2]);
    memory->total = (unsigned long long)mib[0] << 20;
    memory->reserved = (unsigned long long)mib[1] << 20;
    memory->used = (unsigned long long)mib[2] << 20;
    memory->free = memory->total - memory->reserved - memory->used;
    return status;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_t *infos)
{
    nvmlReturn_t status = NUMBERS(device, "Processes", count);
    return status == NVML_SUCCESS && *count && !infos ? NVML_ERROR_INSUFFICIENT_SIZE : status;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t *type)
{
    bool is_switch = strcmp(far_end(device, link), "switch") == 0;
    *type = is_switch ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *fabric)
{
    unsigned state = 0;
    nvmlReturn_t status = NUMBERS(device, "Fabric", &state, &fabric->status);
    fabric->state = (nvmlGpuFabricState_t)state;
    return status;
}
#endif
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
