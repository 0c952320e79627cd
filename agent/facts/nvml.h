/* NVML, loaded at run time so that a node without a driver can still say so. Any call may hang. */
#ifndef FBW_AGENT_NVML_H
#define FBW_AGENT_NVML_H

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdbool.h>

#include "common/error.h"

/* The library, and the one GPU that we ask it about. Start with it zeroed. */
struct fbw_nvml {
    void *library;
    nvmlDevice_t device; /* NULL before one is chosen: then no call about it is made. */
    nvmlReturn_t status; /* Of the last call. */
    bool is_lost;        /* A call has found the GPU gone from the bus. */
};

/* Does nothing the second time. A failure leaves its code in `status`. */
int fbw_nvml_start(struct fbw_nvml *nvml, struct fbw_error *err);
int fbw_nvml_choose(struct fbw_nvml *nvml, int index, struct fbw_error *err);
void fbw_nvml_stop(struct fbw_nvml *nvml);

/* Puts the last call's failure into words, and is worth -1. */
int fbw_nvml_fail(const struct fbw_nvml *nvml, struct fbw_error *err);

/* For the macros. The first is NULL if this driver lacks the function. */
void *fbw_nvml_find(const struct fbw_nvml *nvml, const char *name);
bool fbw_nvml_went_well(struct fbw_nvml *nvml, nvmlReturn_t status);

/* Calls `name`, which has the type that nvml.h gives `like`; true on success. The two differ for
 * functions that the oldest nvml.h that we build with lacks, or that the newest deprecates. */
#define FBW_NVML_LIKE(nvml, like, name, ...)                                                       \
    fbw_nvml_went_well((nvml),                                                                     \
                       fbw_nvml_find((nvml), (name))                                               \
                           ? ((__typeof__(like) *)fbw_nvml_find((nvml), (name)))(__VA_ARGS__)      \
                           : NVML_ERROR_FUNCTION_NOT_FOUND)
#define FBW_NVML(nvml, function, ...) FBW_NVML_LIKE(nvml, function, #function, __VA_ARGS__)

/* The same about the chosen GPU, which comes as the first argument. */
#define FBW_NVML_GPU_LIKE(nvml, like, name, ...)                                                   \
    ((nvml)->device && FBW_NVML_LIKE(nvml, like, name, (nvml)->device, __VA_ARGS__))
#define FBW_NVML_GPU(nvml, function, ...) FBW_NVML_GPU_LIKE(nvml, function, #function, __VA_ARGS__)

/* What a function of a GPU and one unsigned output gives, or NAN. */
double fbw_nvml_number(struct fbw_nvml *nvml, const char *name);

/* The same for one that fills a buffer: text for the caller, or NULL. */
char *fbw_nvml_text(struct fbw_nvml *nvml, const char *name);

#endif
