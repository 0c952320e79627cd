#include "agent/facts/processes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/facts/card.h"
#include "common/clock.h"
#include "common/memory.h"

enum { LISTED_MAX = 256 }; /* Of one kind on one GPU. */
static const double bytes_a_mib = 1 << 20;
/* An MPS server holds about 30 MiB, and a display server 4 MiB of each GPU that it does not use.
 * The smallest CUDA context takes more than this. */
static const double small_mib = 48;
static const double settle_limit_s = 2.2; /* Two of the longest sample periods. */
static const double settle_step_s = 0.02;

/* A process may be in several of the driver's lists. Sandboxes give every process the same ID, so
 * an ID that one list repeats stands for as many processes. */
static struct fbw_gpu_process *find_or_add(struct fbw_gpu_processes *list, size_t earlier,
                                           unsigned pid)
{
    for (size_t i = 0; i < earlier; i++)
        if (list->items[i].pid == pid)
            return &list->items[i];
    struct fbw_gpu_process *process = FBW_APPEND(list->items, list->count);
    *process = (struct fbw_gpu_process){.pid = pid, .memory_mib = NAN};
    return process;
}

static bool add_listed(struct fbw_nvml *nvml, const char *getter, bool draws,
                       struct fbw_gpu_processes *list)
{
    nvmlProcessInfo_t listed[LISTED_MAX] = {0};
    unsigned count = LISTED_MAX;
    if (!FBW_NVML_GPU_LIKE(nvml, nvmlDeviceGetComputeRunningProcesses_v3, getter, &count, listed))
        return false;
    size_t earlier = list->count;
    for (unsigned i = 0; i < count; i++) {
        struct fbw_gpu_process *process = find_or_add(list, earlier, listed[i].pid);
        process->draws |= draws;
        process->computes |= !draws;
        if (listed[i].usedGpuMemory != (unsigned long long)NVML_VALUE_NOT_AVAILABLE)
            process->memory_mib = (double)listed[i].usedGpuMemory / bytes_a_mib;
    }
    return true;
}

/* A container cannot read the name of a process outside it, and must go by the size. */
static bool is_mps_server(struct fbw_nvml *nvml, const struct fbw_gpu_process *process)
{
    char name[256] = "";
    if (FBW_NVML(nvml, nvmlSystemGetProcessName, process->pid, name, sizeof name - 1) && *name)
        return strstr(name, "nvidia-cuda-mps");
    return process->memory_mib < small_mib;
}

static double drives_display(struct fbw_nvml *nvml)
{
    return fbw_nvml_number(nvml, "nvmlDeviceGetDisplayActive");
}

bool fbw_processes_list(struct fbw_nvml *nvml, struct fbw_gpu_processes *list)
{
    if (!add_listed(nvml, "nvmlDeviceGetComputeRunningProcesses_v3", false, list))
        return false;
    add_listed(nvml, "nvmlDeviceGetMPSComputeRunningProcesses_v3", false, list);
    size_t computing = list->count;
    add_listed(nvml, "nvmlDeviceGetGraphicsRunningProcesses_v3", true, list);

    double display = NAN;
    for (size_t i = 0; i < list->count; i++) {
        struct fbw_gpu_process *process = &list->items[i];
        if (process->draws && isnan(display))
            display = drives_display(nvml) > 0;
        process->is_mps_server = i < computing && !process->draws && is_mps_server(nvml, process);
        process->is_background =
            process->is_mps_server ||
            (process->draws && (display > 0 || process->memory_mib < small_mib));
    }
    return true;
}

/* Drivers differ on whether `used` counts their own reserve, and version 1 cannot tell it. Over
 * C2C the card's memory is a NUMA node, where Linux caches files that nobody uses. */
double fbw_processes_memory_mib(struct fbw_nvml *nvml)
{
    nvmlMemory_v2_t memory = {.version = nvmlMemory_v2};
    if (fbw_card_is_c2c(nvml) || !FBW_NVML_GPU(nvml, nvmlDeviceGetMemoryInfo_v2, &memory))
        return NAN;
    return fmax((double)memory.total - (double)memory.reserved - (double)memory.free, 0) /
           bytes_a_mib;
}

void fbw_processes_read_users(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    struct fbw_gpu_processes list = {0};
    bool is_listed = fbw_processes_list(nvml, &list);
    double jobs = is_listed ? 0 : nvml->status == NVML_ERROR_INSUFFICIENT_SIZE ? LISTED_MAX : NAN;
    double background_mib = 0;
    bool has_server = false;
    FBW_EACH (process, list.items, list.count) {
        jobs += process->computes && !process->is_background;
        has_server |= process->is_mps_server;
        if (process->is_background)
            background_mib += fmax(process->memory_mib, 0);
    }
    free(list.items);

    double jobs_mib = floor(fbw_processes_memory_mib(nvml) - background_mib);
    fbw_set_fact(facts, FBW_FACT_BUSY_PROCESSES, jobs);
    fbw_set_fact(facts, FBW_FACT_BUSY_MEMORY_MIB, jobs_mib < 0 ? 0 : jobs_mib);
    fbw_set_fact(facts, FBW_FACT_DISPLAY_ACTIVE, drives_display(nvml));
    fbw_set_fact(facts, FBW_FACT_MPS_SERVER, is_listed ? (double)has_server : NAN);
    fbw_set_fact(facts, FBW_FACT_BACKGROUND_MEMORY_MIB, is_listed ? round(background_mib) : NAN);
}

static double utilisation(struct fbw_nvml *nvml)
{
    nvmlUtilization_t rates = {0};
    return FBW_NVML_GPU(nvml, nvmlDeviceGetUtilizationRates, &rates) ? (double)rates.gpu : NAN;
}

void fbw_processes_read_busy(struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    fbw_set_fact(facts, FBW_FACT_PCIE_GEN_IDLE,
                 fbw_nvml_number(nvml, "nvmlDeviceGetCurrPcieLinkGeneration"));
    fbw_processes_read_users(nvml, facts);

    /* Utilisation is that of the last sample period, which may hold a job that has ended, our own
     * previous run, or the driver's scrubbing of memory. So if nothing else says that the GPU is
     * busy, wait to see whether the utilisation falls. */
    double percent = utilisation(nvml);
    double deadline_s = fbw_gpu_was_busy(facts) ? 0 : fbw_now_s() + settle_limit_s;
    while (percent >= FBW_BUSY_UTIL_PERCENT && fbw_now_s() < deadline_s) {
        fbw_sleep_s(settle_step_s);
        percent = utilisation(nvml);
    }
    fbw_set_fact(facts, FBW_FACT_BUSY_UTIL_PERCENT, percent);
}
