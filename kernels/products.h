/* Large matrix products on a card's buffers, ready to be launched and checked. */
#ifndef FBW_PRODUCTS_H
#define FBW_PRODUCTS_H

#include "kernels/cublas.h"
#include "kernels/device.h"

/* The deeper a product, the less of its time goes to writing and checking it. */
enum fbw_product_use { FBW_FOR_BURST, FBW_FOR_LOAD };

/* Whether the card's tensor cores multiply this type. */
bool fbw_multiplies(const struct fbw_device *device, enum fbw_number number);

/* Queues fresh operands and what their product must add up to, in all three buffers. It fails only
 * for a limit of the library, which `cublas` then states. */
int fbw_lay_out_product(struct fbw_device *device, struct fbw_cublas *cublas,
                        enum fbw_number number, enum fbw_product_use use, struct fbw_work *work);

/* Queues the check of what `work` left. Each wrong column counts as one of the wrong words. */
void fbw_queue_product_check(const struct fbw_work *work, cudaStream_t stream);

double fbw_product_operations(struct fbw_product product);

#endif
