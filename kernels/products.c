#include "kernels/products.h"

#include "kernels/harness.h"

#define WORKSPACE_BYTES (32 * FBW_MIB)

enum { EXACT_SUM_MAX = 1 << 24 }; /* FP32 holds every integer up to this. */

/* Some cards keep only about 14 bits of a sum of FP8 products. With entries up to 3 a sum's
 * standard deviation is 362, so those bits hold twenty of them. */
static const struct {
    uint32_t side;
    int magnitude;
    int least_capability;
} numbers[FBW_NUMBER_COUNT] = {
    [FBW_BF16] = {8192, 31, 80}, [FBW_FP16] = {8192, 31, 70}, [FBW_TF32] = {8192, 31, 80},
    [FBW_FP8] = {8192, 3, 89},   [FBW_FP64] = {4096, 31, 80},
};

/* FP64 is only in the largest chip of a generation, up to Blackwell's first. */
bool fbw_multiplies(const struct fbw_device *device, enum fbw_number number)
{
    bool is_largest = device->capability % 10 == 0 && device->capability <= 100;
    return device->capability >= numbers[number].least_capability &&
           (number != FBW_FP64 || is_largest);
}

static size_t operands_bytes(struct fbw_product product)
{
    return 2 * fbw_operand_bytes(product.number) * product.side * product.depth;
}

static size_t product_bytes(struct fbw_product product)
{
    size_t element_bytes = product.number == FBW_FP64 ? sizeof(double) : sizeof(float);
    return element_bytes * product.side * product.side;
}

static struct fbw_product fit_product(struct fbw_device *device, enum fbw_number number,
                                      enum fbw_product_use use)
{
    uint32_t side = numbers[number].side;
    struct fbw_product product = {.number = number,
                                  .seed = fbw_fresh_image(device, FBW_FORM_WORDS).seed,
                                  .side = use == FBW_FOR_LOAD ? side / 2 : side,
                                  .depth = use == FBW_FOR_LOAD ? 4 * side : side,
                                  .magnitude = numbers[number].magnitude,
                                  .scale = 1};
    while (operands_bytes(product) > device->buffer_bytes ||
           product_bytes(product) > device->buffer_bytes) {
        product.side /= 2;
        product.depth /= 2;
    }
    product.magnitude = (int)fmin(product.magnitude, sqrt((double)EXACT_SUM_MAX / product.depth));
    return product;
}

int fbw_lay_out_product(struct fbw_device *device, struct fbw_cublas *cublas,
                        enum fbw_number number, enum fbw_product_use use, struct fbw_work *work)
{
    struct fbw_product product = fit_product(device, number, use);
    size_t half_bytes = device->buffer_bytes / 2;
    char *operands = device->buffers[0], *sums = device->buffers[2];
    if (fbw_cublas_prepare(cublas, product, sums + half_bytes,
                           fbw_smaller(half_bytes, WORKSPACE_BYTES)) < 0)
        return -1;
    fbw_launch_operands(
        &(struct fbw_work){.to = operands, .bytes = operands_bytes(product), .product = product},
        device->streams[0].handle);
    fbw_launch_expect_product(&(struct fbw_work){.to = sums, .product = product},
                              device->streams[0].handle);
    *work = (struct fbw_work){.launch = fbw_launch_product,
                              .to = device->buffers[1],
                              .from = operands,
                              .with = sums,
                              .bytes = product_bytes(product),
                              .counters = device->counters,
                              .product = product,
                              .context = cublas};
    return 0;
}

void fbw_queue_product_check(const struct fbw_work *work, cudaStream_t stream)
{
    struct fbw_work check = *work;
    check.from = work->to;
    check.to = NULL;
    fbw_launch_check_product(&check, stream);
}

double fbw_product_operations(struct fbw_product product)
{
    return 2.0 * product.side * product.side * product.depth;
}
