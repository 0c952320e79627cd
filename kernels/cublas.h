/* Matrix products by cuBLASLt, which is loaded when it is first needed. Whatever goes wrong in the
 * library is a limit of ours; a fault of the GPU shows in fbw_device_check. */
#ifndef FBW_CUBLAS_H
#define FBW_CUBLAS_H

#include "common/error.h"
#include "kernels/launch.h"

struct fbw_cublas_state;

/* Start with it zeroed. */
struct fbw_cublas {
    struct fbw_cublas_state *state;
    size_t version;         /* As the library gives it, such as 130100; 0 until it has started. */
    bool has_failed;        /* Since the last fbw_cublas_prepare began. */
    struct fbw_error limit; /* The latest failure and its remedy; empty if there was none. */
};

/* Chooses a kernel for products of this shape and type, in place of any earlier ones. */
int fbw_cublas_prepare(struct fbw_cublas *cublas, struct fbw_product product, void *workspace,
                       size_t workspace_bytes);

/* `product` of the operands in `from`, to `to`. The context is a prepared struct fbw_cublas. */
fbw_launcher fbw_launch_product;

void fbw_cublas_close(struct fbw_cublas *cublas);

size_t fbw_operand_bytes(enum fbw_number number);

#endif
