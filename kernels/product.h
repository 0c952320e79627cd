/* Matrix products whose answer is known, for host and device alike.
 *
 * The operands are small integers of zero mean, which every number type holds exactly. While no
 * partial sum outgrows the accumulator, nothing is rounded, in whatever order the terms are added.
 * So integer arithmetic, on other units than the tensor cores, says what the product must be. */
#ifndef FBW_PRODUCT_H
#define FBW_PRODUCT_H

#include "kernels/data.h"

/* Of the operands. Sums and the product are FP32, or FP64 for FP64. */
enum fbw_number { FBW_BF16, FBW_FP16, FBW_TF32, FBW_FP8, FBW_FP64, FBW_NUMBER_COUNT };

/* One matrix of 2 x `side` rows of `depth` entries holds both operands. Element i of the product's
 * column j is `scale` times the dot product of its rows i and `side` + j. */
struct fbw_product {
    enum fbw_number number;
    uint32_t seed, side, depth;
    int magnitude; /* Entries lie from minus this to this. */
    int scale;
};

FBW_SHARED int fbw_product_entry(struct fbw_product product, uint32_t index)
{
    uint64_t choices = 2 * (uint64_t)product.magnitude + 1;
    return (int)(fbw_word(product.seed, index) * choices >> 32) - product.magnitude;
}

FBW_SHARED int fbw_product_element(struct fbw_product product, uint32_t i, uint32_t j)
{
    int sum = 0;
    for (uint32_t k = 0; k < product.depth; k++)
        sum += fbw_product_entry(product, i * product.depth + k) *
               fbw_product_entry(product, (product.side + j) * product.depth + k);
    return product.scale * sum;
}

/* An SM's own product is the tiles on the diagonal, one for each warp. */
enum { FBW_TILE = 32, FBW_SM_TILES = 8, FBW_SM_PRODUCT_WORDS = FBW_SM_TILES * FBW_TILE * FBW_TILE };

#endif
