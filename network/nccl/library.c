#include "network/nccl/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define QUOTED(name) #name

static void *find(void *library, const char *name, const char **missing)
{
    void *function = dlsym(library, name);
    if (!function)
        *missing = name;
    return function;
}

int fbw_nccl_load(struct fbw_nccl *nccl)
{
    nccl->status = FBW_STATUS_SKIPPED;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return fbw_fail(&nccl->reason, "the CUDA driver did not load: %s", dlerror());
    void *library = dlopen("libnccl.so.2", RTLD_NOW);
    if (!library)
        return fbw_fail(&nccl->reason, "NCCL did not load; put its folder in LD_LIBRARY_PATH (%s)",
                        dlerror());

    const char *missing = NULL;
#define FIND_IN_DRIVER(name) *(void **)&nccl->name = find(driver, QUOTED(name), &missing);
#define FIND_IN_NCCL(name) *(void **)&nccl->name = find(library, QUOTED(name), &missing);
    FBW_CUDA_CALLS(FIND_IN_DRIVER)
    FBW_NCCL_CALLS(FIND_IN_NCCL)
    *(void **)&nccl->last_error = dlsym(library, "ncclGetLastError");
    if (missing)
        return fbw_fail(&nccl->reason, "NCCL or the CUDA driver is too old to have %s", missing);
    nccl->status = FBW_STATUS_OK;
    return 0;
}

int fbw_nccl_check(struct fbw_nccl *nccl, const char *step, ncclResult_t result)
{
    if (result == ncclSuccess)
        return 0;
    /* Only NCCL's last warning tells a /dev/shm that is too small from other system errors. */
    const char *warning = nccl->last_error ? nccl->last_error(NULL) : "";
    bool lacks_shm = result == ncclSystemError && strstr(warning, "shared memory segment");
    bool is_ours = lacks_shm || result == ncclInvalidArgument || result == ncclInvalidUsage;
    nccl->status = is_ours ? FBW_STATUS_SKIPPED : FBW_STATUS_FAILED;
    return fbw_fail(&nccl->reason, "NCCL could not %s: %s", step,
                    lacks_shm ? "it got no shared memory; give the job 1 GiB of /dev/shm"
                              : nccl->ncclGetErrorString(result));
}

int fbw_nccl_check_cuda(struct fbw_nccl *nccl, const char *step, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return 0;
    const char *name = NULL;
    nccl->cuGetErrorName(result, &name);
    bool is_ours = result == CUDA_ERROR_OUT_OF_MEMORY || result == CUDA_ERROR_NO_DEVICE ||
                   result == CUDA_ERROR_INVALID_DEVICE || result == CUDA_ERROR_DEVICE_UNAVAILABLE;
    nccl->status = is_ours ? FBW_STATUS_SKIPPED : FBW_STATUS_FAILED;
    return fbw_fail(&nccl->reason, "CUDA could not %s: %s", step, name ? name : "an unknown error");
}
