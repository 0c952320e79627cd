#include "agent/worker/enumerate.h"

#include "agent/facts/bus.h"
#include "agent/facts/card.h"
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

static void count_in_nvml(struct fbw_nvml *nvml, struct fbw_reply *reply)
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
    reply->counts.listed = (int)count;
    char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE] = "";
    if (FBW_NVML(nvml, nvmlSystemGetDriverVersion, version, sizeof version))
        fbw_set_fact_text(&reply->node_facts, FBW_FACT_DRIVER_VERSION, version);
    fbw_set_fact(&reply->node_facts, FBW_FACT_CONFIDENTIAL_COMPUTING,
                 fbw_card_is_confidential(nvml));
}

/* NVML comes first, as it loads the kernel module and makes any missing device files. */
void fbw_enumerate_count(struct fbw_nvml *nvml, struct fbw_reply *reply)
{
    count_in_nvml(nvml, reply);
    struct fbw_strings bound = {0};
    fbw_bus_list_gpus(true, &bound);
    reply->counts.bound = (int)bound.count;
    reply->counts.granted = fbw_bus_count_device_files();
    reply->counts.foreign = fbw_bus_list_own_slots(&reply->slots);
    fbw_strings_clear(&bound);
}

/* NVML tells nothing of a lost card, but it counts cards in the order of the bus. */
static void infer_slot(struct fbw_nvml *nvml, int index, struct fbw_gpu *gpu)
{
    struct fbw_strings bound = {0};
    unsigned count = 0;
    fbw_bus_list_gpus(true, &bound);
    if (FBW_NVML(nvml, nvmlDeviceGetCount_v2, &count) && count == bound.count &&
        (size_t)index < bound.count)
        gpu->pci_bus_id = fbw_strdup(fbw_pci_bus_id(bound.items[index]).text);
    fbw_strings_clear(&bound);
}

void fbw_enumerate_identify(struct fbw_nvml *nvml, int index, struct fbw_reply *reply)
{
    struct fbw_error err;
    bool is_found = fbw_nvml_start(nvml, &err) == 0 && fbw_nvml_choose(nvml, index, &err) == 0 &&
                    fbw_card_identify(nvml, &reply->gpu, &err) == 0;
    fbw_nvml_note_reset(nvml, &reply->gpu.facts);
    if (is_found)
        return;
    fail_in_nvml(nvml, &err, reply);
    if (!reply->gpu.pci_bus_id)
        infer_slot(nvml, index, &reply->gpu);
}
