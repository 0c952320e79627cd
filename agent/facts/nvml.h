/* NVML, loaded at run time so that a node without a driver can still say so. Any call may hang. */
#ifndef FBW_AGENT_NVML_H
#define FBW_AGENT_NVML_H

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdbool.h>

#include "common/facts.h"

/* The library, and the one GPU that we ask it about. Start with it zeroed. */
struct fbw_nvml {
    void *library;
    nvmlDevice_t device; /* NULL before one is chosen: then no call about it is made. */
    nvmlReturn_t status; /* Of the last call. */
    bool is_lost;        /* A call has found the GPU gone from the bus. */
    bool needs_reset;    /* A call has been refused until the GPU is reset. */
};

/* Does nothing the second time. A failure leaves its code in `status`. */
int fbw_nvml_start(struct fbw_nvml *nvml, struct fbw_error *err);
int fbw_nvml_choose(struct fbw_nvml *nvml, int index, struct fbw_error *err);
void fbw_nvml_stop(struct fbw_nvml *nvml);

/* Describes the last call's failure in `err`, and returns -1. */
int fbw_nvml_fail(const struct fbw_nvml *nvml, struct fbw_error *err);

/* Sets `recovery_action` if any call has been refused because the GPU needs a reset. */
void fbw_nvml_note_reset(const struct fbw_nvml *nvml, struct fbw_facts *facts);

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

/* The same for one that fills a buffer: text that the caller frees, or NULL. */
char *fbw_nvml_text(struct fbw_nvml *nvml, const char *name);

/* NVML's NVML_FI_DEV_ numbers. They never change, but older headers lack most of these. */
enum fbw_nvml_field {
    FBW_FIELD_NVLINK_REPLAYS_TOTAL = 52,
    FBW_FIELD_NVLINK_RECOVERIES_TOTAL = 59,
    FBW_FIELD_MEMORY_TEMPERATURE = 82,
    FBW_FIELD_NVLINK_REPLAYS = 161,
    FBW_FIELD_NVLINK_RECOVERIES = 162,
    FBW_FIELD_C2C_LINKS = 170,
    FBW_FIELD_C2C_MB_PER_S = 172,
    FBW_FIELD_PCIE_CORRECTABLE = 173,
    FBW_FIELD_PCIE_NON_FATAL = 179,
    FBW_FIELD_PCIE_FATAL = 180,
    FBW_FIELD_SHUTDOWN_MARGIN = 193,
    FBW_FIELD_SLOWDOWN_MARGIN = 194,
    FBW_FIELD_NVLINK5_RECOVERIES = 215,
    FBW_FIELD_RECOVERY_ACTION = 230,
};

/* A field of the chosen GPU, or NAN. */
double fbw_nvml_field(struct fbw_nvml *nvml, enum fbw_nvml_field field);

/* The sum of a field over those of the first `links` links that have it; NAN if none has. */
double fbw_nvml_field_sum(struct fbw_nvml *nvml, enum fbw_nvml_field field, unsigned links);

#endif
