#include "agent/worker/cuda_error.h"

#include "agent/facts/card.h"
#include "agent/facts/processes.h"

enum { CUDA_UNAVAILABLE = 46, CUDA_NOT_READY = 802, CUDA_DRIVER_MISMATCH = 803 };

/* The functions below give a remedy, or NULL if the GPU or its driver is at fault. */

/* In the default mode and with nobody on it, a GPU is unavailable only if it is broken. */
static const char *explain_unavailable(struct fbw_nvml *nvml)
{
    struct fbw_facts facts = {0};
    fbw_processes_read_users(nvml, &facts);
    bool has_server = fbw_fact(&facts, FBW_FACT_MPS_SERVER) > 0;
    bool has_user = fbw_gpu_was_busy(&facts);
    fbw_facts_clear(&facts);

    const char *mode = fbw_card_compute_mode(nvml);
    bool is_exclusive = fbw_same_text(mode, "exclusive_process");
    if (nvml->needs_reset || nvml->is_lost)
        return NULL;
    if (fbw_same_text(mode, "prohibited"))
        return "the GPU's compute mode prohibits all use; allow it with `nvidia-smi -c DEFAULT`";
    if (has_server && !has_user)
        return "an MPS server holds the GPU; stop it, or set CUDA_MPS_PIPE_DIRECTORY to use it";
    if (has_user)
        return is_exclusive ? "another process holds the GPU in exclusive mode; stop it"
                            : "another process is using the GPU; stop it";
    if (is_exclusive)
        return "the GPU is in exclusive mode, and a process that we cannot see may hold it";
    return mode ? NULL : "see with nvidia-smi whether another process holds the GPU";
}

static const char *explain_not_ready(struct fbw_nvml *nvml)
{
    unsigned is_ready = 0;
    bool is_known = FBW_NVML_LIKE(nvml, nvmlDeviceGetCount_v2,
                                  "nvmlSystemGetConfComputeGpusReadyState", &is_ready);
    return fbw_card_is_confidential(nvml) > 0 && !(is_known && is_ready)
               ? "in confidential computing mode a GPU takes no work until it is attested; attest "
                 "it, or run `nvidia-smi conf-compute -srs 1`"
               : NULL;
}

static const char *explain(int code, int index)
{
    struct fbw_nvml nvml = {0};
    struct fbw_error ignored;
    bool has_nvml = fbw_nvml_start(&nvml, &ignored) == 0;
    if (has_nvml && index >= 0)
        fbw_nvml_choose(&nvml, index, &ignored);

    const char *remedy = NULL;
    if (code == CUDA_UNAVAILABLE)
        remedy = explain_unavailable(&nvml);
    else if (code == CUDA_NOT_READY)
        remedy = explain_not_ready(&nvml);
    else if (has_nvml) /* So the installed libraries do match the kernel module. */
        remedy = "the job loads a libcuda.so.1 that is not the driver's; take it out of "
                 "LD_LIBRARY_PATH or the container's image";
    fbw_nvml_stop(&nvml);
    return remedy;
}

void fbw_cuda_error_report(const struct fbw_device_error *err, int index, struct fbw_reply *reply)
{
    int code = err->cuda_code;
    bool is_ambiguous =
        code == CUDA_UNAVAILABLE || code == CUDA_NOT_READY || code == CUDA_DRIVER_MISMATCH;
    const char *remedy = is_ambiguous ? explain(code, index) : NULL;
    if (remedy)
        fbw_reply_fail(reply, FBW_STATUS_SKIPPED, "%s; %s", err->error.text, remedy);
    else
        fbw_reply_fail(reply, err->is_our_limit ? FBW_STATUS_SKIPPED : FBW_STATUS_FAILED, "%s",
                       err->error.text);
}
