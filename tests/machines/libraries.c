/* The libraries that our programs open. Each is the program itself, which exports the stand-ins. */
#include <dlfcn.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/machines/machine.h"

STANDIN_ORIGINAL(dlopen, real_dlopen);
STANDIN_REPLACES(dlopen, standin_dlopen);
STANDIN_ORIGINAL(dlsym, real_dlsym);
STANDIN_REPLACES(dlsym, standin_dlsym);

/* A library is installed if the description has its answer. */
static const struct {
    const char *name, *section, *key;
} libraries[] = {
    {"libnvidia-ml.so.", "nvml", "DriverVersion"},
    {"libcuda.so.", "nvml", "DriverVersion"},
    {"libcublasLt.so.", "cuda", "cublas"},
    {"libnccl.so.", "cuda", "nccl"},
};

void *standin_dlopen(const char *name, int flags)
{
    FBW_EACH (library, libraries, FBW_COUNT(libraries))
        if (name && fbw_starts_with(name, library->name))
            return real_dlopen(
                standin_answer(STANDIN_NODE, library->section, library->key) ? NULL : "/missing.so",
                flags);
    return real_dlopen(name, flags);
}

void *standin_dlsym(void *library, const char *name)
{
    return standin_answer(STANDIN_NODE, "nvml_lacks", name) ? NULL : real_dlsym(library, name);
}
