/* NVML on a described machine. A getter answers from the GPU's "nvml" member that has its name
 * after "nvmlDeviceGet", and one that the description lacks is not supported. */
#ifndef STANDIN_NVML_H
#define STANDIN_NVML_H

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "tests/machines/machine.h"

/* Not every nvml.h declares all that a driver has. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

struct nvmlDevice_st {
    int gpu;
};

/* A NULL device asks about the machine. The member "*" holds a fault of every getter. */
nvmlReturn_t standin_nvml_ask(nvmlDevice_t device, const char *key, const json_t **answer);

/* Fills a NULL-terminated list of outputs from a number, or from a list of them. */
nvmlReturn_t standin_nvml_numbers(nvmlDevice_t device, const char *key, unsigned *const *outputs);
#define STANDIN_NUMBERS(device, key, ...)                                                          \
    standin_nvml_numbers(device, key, (unsigned *const[]){__VA_ARGS__, NULL})

#endif
