#include "agent/facts/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

void *fbw_nvml_find(const struct fbw_nvml *nvml, const char *name)
{
    return nvml->library ? dlsym(nvml->library, name) : NULL;
}

bool fbw_nvml_went_well(struct fbw_nvml *nvml, nvmlReturn_t status)
{
    nvml->status = status;
    nvml->is_lost |= status == NVML_ERROR_GPU_IS_LOST;
    nvml->needs_reset |= status == NVML_ERROR_RESET_REQUIRED;
    return status == NVML_SUCCESS;
}

int fbw_nvml_fail(const struct fbw_nvml *nvml, struct fbw_error *err)
{
    __typeof__(nvmlErrorString) *describe = fbw_nvml_find(nvml, "nvmlErrorString");
    return fbw_fail(err, "%s (NVML error %d)", describe ? describe(nvml->status) : "failed",
                    nvml->status);
}

/* The driver's own word, such as `reboot`, is more exact than the error. */
void fbw_nvml_note_reset(const struct fbw_nvml *nvml, struct fbw_facts *facts)
{
    const char *action = fbw_fact_text(facts, FBW_FACT_RECOVERY_ACTION);
    if (nvml->needs_reset && (!action || strcmp(action, "none") == 0))
        fbw_set_fact_text(facts, FBW_FACT_RECOVERY_ACTION, "reset");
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
    nvml->is_lost = nvml->needs_reset = false;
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

/* Types that are newer than the header are no wider than an unsigned int. */
static double value_of(const nvmlFieldValue_t *field)
{
    enum { SIGNED_INT = 5, UNSIGNED_SHORT = 6 };
    switch ((int)field->valueType) {
    case NVML_VALUE_TYPE_DOUBLE:
        return field->value.dVal;
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
        return (double)field->value.ulVal;
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
        return (double)field->value.ullVal;
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG:
        return (double)field->value.sllVal;
    case SIGNED_INT:
        return (int)field->value.uiVal;
    case UNSIGNED_SHORT:
        return (unsigned short)field->value.uiVal;
    default:
        return field->value.uiVal;
    }
}

double fbw_nvml_field_sum(struct fbw_nvml *nvml, enum fbw_nvml_field field, unsigned links)
{
    nvmlFieldValue_t *values = fbw_alloc(links, sizeof *values);
    for (unsigned link = 0; link < links; link++)
        values[link] = (nvmlFieldValue_t){
            .fieldId = field, .scopeId = link, .nvmlReturn = NVML_ERROR_NOT_SUPPORTED};
    double sum = NAN;
    if (FBW_NVML_GPU(nvml, nvmlDeviceGetFieldValues, (int)links, values))
        FBW_EACH (value, values, links)
            if (fbw_nvml_went_well(nvml, value->nvmlReturn))
                sum = (isnan(sum) ? 0 : sum) + value_of(value);
    free(values);
    return sum;
}

double fbw_nvml_field(struct fbw_nvml *nvml, enum fbw_nvml_field field)
{
    return fbw_nvml_field_sum(nvml, field, 1);
}
