#include "agent/worker/enumerate.h"

#include "agent/facts/card.h"
#include "agent/facts/system.h"
#include "agent/sysfs.h"

static bool is_denied(nvmlReturn_t status)
{
    return status == NVML_ERROR_NO_PERMISSION || status == NVML_ERROR_OPERATING_SYSTEM;
}

static void fail_in_nvml(const struct fbw_nvml *nvml, const struct fbw_error *err,
                         struct fbw_reply *reply)
{
    if (is_denied(nvml->status))
        fbw_reply_fail(reply, FBW_STATUS_SKIPPED, "%s; run where /dev/nvidia* may be opened",
                       err->text);
    else
        fbw_reply_fail(reply, nvml->is_lost ? FBW_STATUS_LOST : FBW_STATUS_FAILED, "%s", err->text);
}

void fbw_enumerate_count(struct fbw_nvml *nvml, struct fbw_reply *reply)
{
    struct fbw_error err;
    unsigned count = 0;
    if (fbw_nvml_start(nvml, &err) < 0 ||
        (!FBW_NVML(nvml, nvmlDeviceGetCount_v2, &count) && fbw_nvml_fail(nvml, &err))) {
        fail_in_nvml(nvml, &err, reply);
        if (!is_denied(nvml->status))
            fbw_set_fact(&reply->node_facts, FBW_FACT_NVML_ERROR, nvml->status);
        return;
    }
    char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE] = "";
    if (FBW_NVML(nvml, nvmlSystemGetDriverVersion, version, sizeof version))
        fbw_set_fact_text(&reply->node_facts, FBW_FACT_DRIVER_VERSION, version);

    /* Not before: it is NVML that makes missing device files. */
    struct fbw_strings bound = {0};
    fbw_gpus_on_bus(true, &bound);
    reply->counts = (struct fbw_gpu_counts){
        .listed = (int)count, .bound = (int)bound.count, .granted = fbw_count_device_files()};
    fbw_strings_clear(&bound);
}

/* NVML tells nothing of a lost card, but it counts cards in the order of the bus. */
static void infer_slot(struct fbw_nvml *nvml, int index, struct fbw_gpu *gpu)
{
    struct fbw_strings bound = {0};
    unsigned count = 0;
    fbw_gpus_on_bus(true, &bound);
    if (FBW_NVML(nvml, nvmlDeviceGetCount_v2, &count) && count == bound.count &&
        (size_t)index < bound.count)
        gpu->pci_bus_id = fbw_strdup(fbw_pci_bus_id(bound.items[index]).text);
    fbw_strings_clear(&bound);
}

void fbw_enumerate_identify(struct fbw_nvml *nvml, int index, struct fbw_reply *reply)
{
    struct fbw_error err;
    if (fbw_nvml_start(nvml, &err) == 0 && fbw_nvml_choose(nvml, index, &err) == 0 &&
        fbw_identify_card(nvml, &reply->gpu, &err) == 0)
        return;
    fail_in_nvml(nvml, &err, reply);
    if (!reply->gpu.pci_bus_id)
        infer_slot(nvml, index, &reply->gpu);
}
