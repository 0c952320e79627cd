/* What NVIDIA's data sheets say of each model's NVLinks, and what we measured of its rates. */
#ifndef FBW_DATASHEETS_H
#define FBW_DATASHEETS_H

#include "common/record.h"

enum fbw_wiring {
    FBW_WIRED_BY_BOARD, /* The board decides how many of its links are used. */
    FBW_WIRED_ALWAYS,   /* Every board uses all of them: SXM modules from the A100 on. */
    FBW_WIRED_BY_BRIDGE,
    FBW_WIRED_NEVER,
};

struct fbw_datasheet {
    const char *pci_device_id;
    enum fbw_wiring wiring;
    double nvlinks;
    double nvlink_gb_per_s; /* Of one link, one way. */
};

/* For a model that is not listed both numbers are NAN. It takes a bridge if its name is that of a
 * plug-in card, and otherwise the board decides. */
const struct fbw_datasheet *fbw_datasheet_of(const struct fbw_gpu *gpu);

/* What a healthy card of the model gave for a result like this one, or NAN. */
double fbw_shipped_reference(const struct fbw_gpu *gpu, const struct fbw_result *result);

#endif
