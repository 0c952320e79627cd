#include "agent/facts/nvlink.h"

#include <math.h>

#include "agent/facts/bus.h"
#include "agent/sysfs.h"

/* CUDA 13 deprecates the fabric's first getter, which is the one that every driver has. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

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
 * fabric and needs none. One whose links are all down shows that it needs one by trying to join,
 * or by the switches on its bus. */
static bool needs_fabric(const nvmlGpuFabricInfo_t *fabric, const struct fbw_facts *facts,
                         const struct fbw_location *location)
{
    double active = fbw_fact(facts, FBW_FACT_NVLINKS_ACTIVE);
    if (active > 0)
        return location->switch_nvlinks > 0;
    return (active == 0 && fabric->state != NVML_GPU_FABRIC_STATE_NOT_STARTED) ||
           fbw_bus_has_nvswitch();
}

static void read_fabric(struct fbw_nvml *nvml, const struct fbw_location *location,
                        struct fbw_facts *facts)
{
    nvmlGpuFabricInfo_t fabric = {0};
    if (!FBW_NVML_GPU(nvml, nvmlDeviceGetGpuFabricInfo, &fabric) ||
        fabric.state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED)
        return;
    if (fabric.state == NVML_GPU_FABRIC_STATE_COMPLETED && fabric.status == NVML_SUCCESS)
        fbw_set_fact_text(facts, FBW_FACT_FABRIC, "ready");
    else if (fabric.status != NVML_ERROR_NOT_SUPPORTED && needs_fabric(&fabric, facts, location))
        fbw_set_fact_text(facts, FBW_FACT_FABRIC, "not_ready");
}

/* Blackwell counts only recoveries, and under another name. Older drivers have only totals. */
static void read_errors(struct fbw_nvml *nvml, unsigned links, struct fbw_facts *facts)
{
    double replays = fbw_nvml_field_sum(nvml, FBW_FIELD_NVLINK_REPLAYS, links);
    if (isnan(replays))
        replays = fbw_nvml_field(nvml, FBW_FIELD_NVLINK_REPLAYS_TOTAL);
    double recoveries = fbw_nvml_field_sum(nvml, FBW_FIELD_NVLINK_RECOVERIES, links);
    if (isnan(recoveries))
        recoveries = fbw_nvml_field_sum(nvml, FBW_FIELD_NVLINK5_RECOVERIES, links);
    if (isnan(recoveries))
        recoveries = fbw_nvml_field(nvml, FBW_FIELD_NVLINK_RECOVERIES_TOTAL);
    fbw_set_fact(facts, FBW_FACT_NVLINK_REPLAYS, replays);
    fbw_set_fact(facts, FBW_FACT_NVLINK_RECOVERIES, recoveries);
}

void fbw_nvlink_read(struct fbw_nvml *nvml, struct fbw_facts *facts, struct fbw_location *location)
{
    unsigned links = 0;
    int active = 0;
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; link++) {
        nvmlEnableState_t state = NVML_FEATURE_DISABLED;
        if (!FBW_NVML_GPU(nvml, nvmlDeviceGetNvLinkState, link, &state))
            continue;
        links = link + 1;
        if (state != NVML_FEATURE_DISABLED) { /* An idle link may be asleep. */
            active++;
            follow_nvlink(nvml, link, location);
        }
    }
    if (links > 0) {
        fbw_set_fact(facts, FBW_FACT_NVLINKS_ACTIVE, active);
        read_errors(nvml, links, facts);
    }
    read_fabric(nvml, location, facts);
}
