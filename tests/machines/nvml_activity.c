/* What NVML says of processes, memory and Xid events, which follows from the workers' own doings.
 */
#include <math.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/memory.h"
#include "kernels/sizing.h"
#include "tests/machines/clock.h"
#include "tests/machines/nvml.h"

struct nvmlEventSet_st {
    nvmlDevice_t devices[STANDIN_GPUS_MAX];
    size_t delivered[STANDIN_GPUS_MAX];
};

STANDIN_ORIGINAL(sem_timedwait, real_sem_timedwait);
STANDIN_REPLACES(sem_timedwait, standin_sem_timedwait);

static _Thread_local bool is_poller;

/* Workers wait for the thread that polls the processes, so it must keep up with modelled time. */
int standin_sem_timedwait(sem_t *semaphore, const struct timespec *until)
{
    if (!is_poller || standin_is_paced())
        return real_sem_timedwait(semaphore, until);
    usleep(4000);
    return sem_trywait(semaphore);
}

static nvmlReturn_t reach(nvmlDevice_t device)
{
    const json_t *answer;
    return standin_nvml_ask(device, "Handle", &answer);
}

/* NVML gives the host's process IDs, which are not those of a container. */
static unsigned host_pid(int pid)
{
    return pid + (unsigned)standin_number(STANDIN_NODE, NULL, "pid_offset");
}

static nvmlReturn_t list_processes(nvmlDevice_t device, const char *kind, bool with_workers,
                                   unsigned *count, nvmlProcessInfo_t *infos)
{
    nvmlReturn_t status = reach(device);
    if (status != NVML_SUCCESS)
        return status;
    struct standin_process found[2 * STANDIN_PROCESSES_MAX];
    size_t ours = with_workers ? standin_workers(device->gpu, found) : 0, all = ours, room = *count;
    const json_t *others = standin_answer(device->gpu, NULL, "others");
    for (size_t i = 0; i < json_array_size(others); i++) {
        const json_t *other = json_array_get(others, i);
        if (json_number_value(json_object_get(other, kind)) > 0)
            found[all++] = (struct standin_process){
                (int)json_integer_value(json_object_get(other, "pid")),
                (size_t)json_integer_value(json_object_get(other, "memory_mib")) << 20};
    }
    *count = all;
    for (size_t i = 0; i < all && all <= room; i++)
        infos[i] =
            (nvmlProcessInfo_t){.pid = i < ours ? host_pid(found[i].pid) : (unsigned)found[i].pid,
                                .usedGpuMemory = found[i].bytes,
                                .gpuInstanceId = ~0U,
                                .computeInstanceId = ~0U};
    return all > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

static const char *name_on(int gpu, unsigned pid)
{
    struct standin_process workers[STANDIN_PROCESSES_MAX];
    for (size_t left = standin_workers(gpu, workers); left > 0; left--)
        if (host_pid(workers[left - 1].pid) == pid)
            return "fleetbw-worker";
    const json_t *others = standin_answer(gpu, NULL, "others");
    for (size_t i = 0; i < json_array_size(others); i++)
        if (json_integer_value(json_object_get(json_array_get(others, i), "pid")) == pid)
            return json_string_value(json_object_get(json_array_get(others, i), "name"));
    return NULL;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are NVIDIA's names. */
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_t *infos)
{
    is_poller = gettid() != getpid();
    if (is_poller)
        standin_count_poll(device->gpu);
    return list_processes(device, "compute", true, count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                      nvmlProcessInfo_t *infos)
{
    return list_processes(device, "graphics", false, count, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                        nvmlProcessInfo_t *infos)
{
    return list_processes(device, "mps_client", false, count, infos);
}

/* NVML reads the name from /proc, where a container has none of the host's processes. */
nvmlReturn_t nvmlSystemGetProcessName(unsigned pid, char *name, unsigned length)
{
    for (int gpu = 0; host_pid(0) == 0 && gpu < standin_gpu_count(); gpu++) {
        const char *found = name_on(gpu, pid);
        if (found) {
            snprintf(name, length, "%s", found);
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates)
{
    nvmlReturn_t status = STANDIN_NUMBERS(device, "Utilization", &rates->gpu);
    rates->gpu = (unsigned)fmin(100, rates->gpu + standin_others_total(device->gpu, "utilization"));
    return status;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_INVALID_ARGUMENT;
    memory->total = (size_t)standin_number(device->gpu, "memory", "total_mib") << 20;
    memory->reserved = (size_t)standin_number(device->gpu, "memory", "reserved_mib") << 20;
    memory->used = fbw_smaller(standin_used_bytes(device->gpu), memory->total - memory->reserved);
    memory->free = memory->total - memory->reserved - memory->used;
    return reach(device);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    nvmlMemory_v2_t newer = {.version = nvmlMemory_v2};
    nvmlReturn_t status = nvmlDeviceGetMemoryInfo_v2(device, &newer);
    *memory = (nvmlMemory_t){newer.total, newer.free, newer.reserved + newer.used};
    return status;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
    *set = fbw_alloc(1, sizeof **set);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set)
{
    free(set);
    return NVML_SUCCESS;
}

/* A set hears only of what happens after it has registered. */
nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types,
                                      nvmlEventSet_t set)
{
    const json_t *answer;
    nvmlReturn_t status = standin_nvml_ask(device, "RegisterEvents", &answer);
    if (status != NVML_SUCCESS || !(types & nvmlEventTypeXidCriticalError))
        return status;
    set->devices[device->gpu] = device;
    while (standin_xid(device->gpu, set->delivered[device->gpu]))
        set->delivered[device->gpu]++;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *data, unsigned timeout_ms)
{
    for (int gpu = 0; gpu < STANDIN_GPUS_MAX; gpu++) {
        unsigned code = set->devices[gpu] ? standin_xid(gpu, set->delivered[gpu]) : 0;
        if (code) {
            set->delivered[gpu]++;
            *data =
                (nvmlEventData_t){set->devices[gpu], nvmlEventTypeXidCriticalError, code, ~0U, ~0U};
            return NVML_SUCCESS;
        }
    }
    fbw_sleep_s(timeout_ms / 1e3);
    return NVML_ERROR_TIMEOUT;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
