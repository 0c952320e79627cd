#include "coordinator/judge/datasheets.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"

/* The IDs are from the list in NVIDIA's open-gpu-kernel-modules. */
static const struct fbw_datasheet datasheets[] = {
    {"1db1", FBW_WIRED_BY_BOARD, 6, 25},     /* V100 SXM2 16GB */
    {"1db5", FBW_WIRED_BY_BOARD, 6, 25},     /* V100 SXM2 32GB */
    {"1db4", FBW_WIRED_NEVER, 0, NAN},       /* V100 PCIe 16GB */
    {"1db6", FBW_WIRED_NEVER, 0, NAN},       /* V100 PCIe 32GB */
    {"1eb8", FBW_WIRED_NEVER, 0, NAN},       /* T4 */
    {"20b0", FBW_WIRED_ALWAYS, 12, 25},      /* A100 SXM4 40GB */
    {"20b2", FBW_WIRED_ALWAYS, 12, 25},      /* A100 SXM4 80GB */
    {"20f1", FBW_WIRED_BY_BRIDGE, 12, 25},   /* A100 PCIe 40GB */
    {"20b5", FBW_WIRED_BY_BRIDGE, 12, 25},   /* A100 PCIe 80GB */
    {"20b7", FBW_WIRED_BY_BRIDGE, 4, 25},    /* A30 */
    {"2236", FBW_WIRED_NEVER, 0, NAN},       /* A10 */
    {"2235", FBW_WIRED_BY_BRIDGE, 4, 14.06}, /* A40 */
    {"2230", FBW_WIRED_BY_BRIDGE, 4, 14.06}, /* RTX A6000 */
    {"2231", FBW_WIRED_BY_BRIDGE, 4, 14.06}, /* RTX A5000 */
    {"2204", FBW_WIRED_BY_BRIDGE, 4, 14.06}, /* GeForce RTX 3090 */
    {"27b8", FBW_WIRED_NEVER, 0, NAN},       /* L4 */
    {"26b9", FBW_WIRED_NEVER, 0, NAN},       /* L40S */
    {"2330", FBW_WIRED_ALWAYS, 18, 25},      /* H100 SXM5 */
    {"2331", FBW_WIRED_BY_BRIDGE, 12, 25},   /* H100 PCIe */
    {"2321", FBW_WIRED_BY_BRIDGE, 12, 25},   /* H100 NVL */
    {"2324", FBW_WIRED_ALWAYS, 8, 25},       /* H800 SXM5 */
    {"2322", FBW_WIRED_BY_BRIDGE, 8, 25},    /* H800 PCIe */
    {"2329", FBW_WIRED_ALWAYS, 18, 25},      /* H20 */
    {"232c", FBW_WIRED_ALWAYS, 18, 25},      /* H20 141GB */
    {"2335", FBW_WIRED_ALWAYS, 18, 25},      /* H200 SXM5 */
    {"233b", FBW_WIRED_BY_BRIDGE, 18, 25},   /* H200 NVL */
    {"2342", FBW_WIRED_BY_BOARD, 18, 25},    /* GH200 96GB */
    {"2348", FBW_WIRED_BY_BOARD, 18, 25},    /* GH200 144GB */
    {"2901", FBW_WIRED_ALWAYS, 18, 50},      /* B200 */
    {"2941", FBW_WIRED_BY_BOARD, 18, 50},    /* GB200 */
    {"3182", FBW_WIRED_ALWAYS, 18, 50},      /* B300 */
};

/* Only models that were really measured. Memory rates are from 4 GiB buffers: 1 GiB loses about 1%
 * against that, and smaller buffers lose too much to compare. Tensor rates are of full-sized
 * products by cuBLAS 13, whose kernels an older one may lack. */
enum { REFERENCE_BUFFER_MIB_MIN = 1024, REFERENCE_PRODUCT_MIB_MIN = 128 };
enum { REFERENCE_FMA_MIB_MIN = 64, REFERENCE_CUBLAS_MIN = 130000 };
/* clang-format off */
static const struct {
    const char *pci_device_id;
    enum fbw_test test;
    double rate;
} references[] = {
    {"2330", FBW_MEMORY_READ, 3238}, {"2330", FBW_MEMORY_WRITE, 3303}, /* H100 80GB HBM3 */
    {"2330", FBW_MEMORY_COPY, 3063}, {"2330", FBW_MEMORY_TRIAD, 3120},
    {"2330", FBW_COMPUTE_BF16, 856e3}, {"2330", FBW_COMPUTE_FP16, 859e3},
    {"2330", FBW_COMPUTE_TF32, 421e3}, {"2330", FBW_COMPUTE_FP8, 1535e3},
    {"2330", FBW_COMPUTE_FP64, 62.8e3}, {"2330", FBW_COMPUTE_FMA, 65.3e3},
    {"2335", FBW_MEMORY_READ, 4618}, {"2335", FBW_MEMORY_WRITE, 4697}, /* H200 */
    {"2335", FBW_MEMORY_COPY, 4287}, {"2335", FBW_MEMORY_TRIAD, 4400},
    {"2335", FBW_COMPUTE_BF16, 854e3}, {"2335", FBW_COMPUTE_FP16, 858e3},
    {"2335", FBW_COMPUTE_TF32, 458e3}, {"2335", FBW_COMPUTE_FP8, 1534e3},
    {"2335", FBW_COMPUTE_FP64, 62.7e3}, {"2335", FBW_COMPUTE_FMA, 65.2e3},
};
/* clang-format on */

static bool is_model(const struct fbw_gpu *gpu, const char *pci_device_id)
{
    const char *id = fbw_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID);
    return id && strcasecmp(id, pci_device_id) == 0;
}

const struct fbw_datasheet *fbw_datasheet_of(const struct fbw_gpu *gpu)
{
    static const struct fbw_datasheet unlisted = {NULL, FBW_WIRED_BY_BOARD, NAN, NAN};
    static const struct fbw_datasheet unlisted_card = {NULL, FBW_WIRED_BY_BRIDGE, NAN, NAN};
    static const char *const card_words[] = {"PCIe", "PCIE", "NVL", "RTX"};
    const char *id = fbw_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID);
    for (size_t i = 0; id && i < FBW_COUNT(datasheets); i++)
        if (strcasecmp(id, datasheets[i].pci_device_id) == 0)
            return &datasheets[i];
    for (size_t i = 0; gpu->model && i < FBW_COUNT(card_words); i++)
        if (strstr(gpu->model, card_words[i]))
            return &unlisted_card;
    return &unlisted;
}

double fbw_shipped_reference(const struct fbw_gpu *gpu, const struct fbw_result *result)
{
    const struct fbw_test_info *test = &fbw_tests[result->test];
    int least_mib = test->family == FBW_FAMILY_MEMORY ? REFERENCE_BUFFER_MIB_MIN
                    : test->uses_cublas               ? REFERENCE_PRODUCT_MIB_MIN
                                                      : REFERENCE_FMA_MIB_MIN;
    if ((result->buffer_mib && result->buffer_mib < least_mib) ||
        (fbw_detail_of(result).revision && fbw_detail_of(result).revision != test->revision) ||
        (test->uses_cublas &&
         fbw_fact(&gpu->facts, FBW_FACT_CUBLAS_VERSION) < REFERENCE_CUBLAS_MIN))
        return NAN;
    for (size_t i = 0; i < FBW_COUNT(references); i++)
        if (references[i].test == result->test && is_model(gpu, references[i].pci_device_id))
            return references[i].rate;
    return NAN;
}
