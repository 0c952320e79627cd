/* What the stand-in for cuBLAS asks of the stand-ins for kernels/tensor.cu. */
#ifndef STANDIN_TENSOR_H
#define STANDIN_TENSOR_H

#include "tests/machines/work.h"

/* Queues a product of this type, shape and scale. Its seed is that of what the operands hold. */
void standin_multiply(struct fbw_product product, void *to, const void *first, const void *second,
                      cudaStream_t stream);

#endif
