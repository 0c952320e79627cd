#include "agent/facts/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

#include "common/text.h"

void *fbw_nvml_find(const struct fbw_nvml *nvml, const char *name)
{
    return nvml->library ? dlsym(nvml->library, name) : NULL;
}

bool fbw_nvml_went_well(struct fbw_nvml *nvml, nvmlReturn_t status)
{
    nvml->status = status;
    nvml->is_lost |= status == NVML_ERROR_GPU_IS_LOST;
    return status == NVML_SUCCESS;
}

int fbw_nvml_fail(const struct fbw_nvml *nvml, struct fbw_error *err)
{
    __typeof__(nvmlErrorString) *describe = fbw_nvml_find(nvml, "nvmlErrorString");
    return fbw_fail(err, "%s (NVML error %d)", describe ? describe(nvml->status) : "failed",
                    nvml->status);
}

int fbw_nvml_start(struct fbw_nvml *nvml, struct fbw_error *err)
{
    if (nvml->library)
        return 0;
    nvml->library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!nvml->library) {
        nvml->status = NVML_ERROR_LIBRARY_NOT_FOUND;
        return fbw_fail(err, "no NVIDIA driver was found (%s)", dlerror());
    }
    if (FBW_NVML(nvml, nvmlInitWithFlags, 0))
        return 0;
    fbw_nvml_fail(nvml, err);
    dlclose(nvml->library);
    nvml->library = NULL;
    return -1;
}

/* By index, since a search by UUID may wake the other GPUs, broken ones among them. */
int fbw_nvml_choose(struct fbw_nvml *nvml, int index, struct fbw_error *err)
{
    nvmlDevice_t device = NULL;
    nvml->is_lost = false;
    bool found = FBW_NVML(nvml, nvmlDeviceGetHandleByIndex_v2, (unsigned)index, &device);
    nvml->device = found ? device : NULL;
    return found ? 0 : fbw_nvml_fail(nvml, err);
}

void fbw_nvml_stop(struct fbw_nvml *nvml)
{
    __typeof__(nvmlShutdown) *shut_down = fbw_nvml_find(nvml, "nvmlShutdown");
    if (shut_down)
        shut_down();
    if (nvml->library)
        dlclose(nvml->library);
    *nvml = (struct fbw_nvml){0};
}

double fbw_nvml_number(struct fbw_nvml *nvml, const char *name)
{
    unsigned number = 0;
    return FBW_NVML_GPU_LIKE(nvml, nvmlDeviceGetMemoryBusWidth, name, &number) ? (double)number
                                                                               : NAN;
}

char *fbw_nvml_text(struct fbw_nvml *nvml, const char *name)
{
    char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE + 1] = ""; /* The longest that we ask for. */
    bool known = FBW_NVML_GPU_LIKE(nvml, nvmlDeviceGetSerial, name, text, sizeof text - 1);
    return known && *text && strcmp(text, "N/A") != 0 ? fbw_strdup(text) : NULL;
}
