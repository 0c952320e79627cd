/* The launchers of kernels/tensor.cu without a GPU, and the products that they check. */
#include "tests/machines/tensor.h"

#include "kernels/cublas.h"
#include "kernels/products.h"
#include "tests/machines/contents.h"

/* Every other image of this form has no columns. */
static struct fbw_image image_of(enum fbw_number number, uint32_t seed, int scale)
{
    return (struct fbw_image){FBW_FORM_CONSTANT, seed, (uint32_t)scale, .columns = 1 + number};
}

static void finish_operands(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    standin_contents_write(work->to, work->bytes,
                           image_of(work->product.number, work->product.seed, 0));
    standin_flip_output(operation);
}

void fbw_launch_operands(const struct fbw_work *work, cudaStream_t stream)
{
    standin_set_multiplying(stream->gpu, true);
    standin_queue((struct standin_work){"operands", .bytes = (double)work->bytes,
                                        standin_number(stream->gpu, "rates", "memory.write"),
                                        .finish = finish_operands},
                  work, stream);
}

static void finish_expect(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    standin_contents_write(work->to, work->product.side * sizeof(uint32_t),
                           (struct fbw_image){.seed = work->product.seed});
}

void fbw_launch_expect_product(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue((struct standin_work){"expect_product", .seconds = 3e-4, .finish = finish_expect},
                  work, stream);
}

static void finish_product(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    struct fbw_product product = work->product;
    size_t operand_bytes = fbw_operand_bytes(product.number) * product.side * product.depth;
    struct fbw_image due = image_of(product.number, standin_contents_at(work->from).seed, 0);
    bool fits = work->with == (const char *)work->from + operand_bytes &&
                standin_contents_count_wrong(work->from, 2 * operand_bytes, due) == 0;
    standin_contents_write(work->to, work->bytes,
                           image_of(product.number, due.seed + !fits, product.scale));
    standin_flip_output(operation);
}

/* The deep products are those of the sustained load, which the power cap holds back. */
void standin_multiply(struct fbw_product product, void *to, const void *first, const void *second,
                      cudaStream_t stream)
{
    static const char *const names[FBW_NUMBER_COUNT] = {
        "compute.bf16", "compute.fp16", "compute.tf32", "compute.fp8", "compute.fp64"};
    const char *name = product.depth > product.side ? "sustained.bf16" : names[product.number];
    size_t element_bytes = product.number == FBW_FP64 ? sizeof(double) : sizeof(float);
    double seconds =
        fbw_product_operations(product) / standin_number(stream->gpu, "rates", name) / 1e9;
    standin_queue((struct standin_work){name, .seconds = seconds, .finish = finish_product},
                  &(struct fbw_work){.to = to,
                                     .from = first,
                                     .with = second,
                                     .bytes = element_bytes * product.side * product.side,
                                     .product = product},
                  stream);
}

static void finish_check(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    struct fbw_image due =
        image_of(work->product.number, standin_contents_at(work->with).seed, work->product.scale);
    size_t wrong = standin_contents_count_wrong(work->from, work->bytes, due);
    work->counters->wrong_words += wrong < work->product.side ? wrong : work->product.side;
}

void fbw_launch_check_product(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue((struct standin_work){"check_product", .bytes = (double)work->bytes,
                                        standin_number(stream->gpu, "rates", "memory.read"),
                                        .finish = finish_check},
                  work, stream);
}

static double sm_product_s(int gpu, struct fbw_product product)
{
    return 2.0 * FBW_SM_PRODUCT_WORDS * product.depth * product.scale /
           standin_number(gpu, "rates", "map.tensor") / 1e9;
}

static float *slot_of(const struct fbw_work *work, int sm)
{
    return (float *)work->to + (size_t)work->counters->sm_slot[sm] * FBW_SM_PRODUCT_WORDS;
}

/* The SMs take their tickets in no particular order; here it is from the last. */
static void finish_sm_products(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    struct fbw_product product = work->product;
    double seconds =
        standin_with_time_slices(operation->gpu, sm_product_s(operation->gpu, product));
    for (int sm = work->sm_count; sm-- > 0;) {
        if (work->counters->sm_claimed[sm]++)
            continue;
        struct standin_effect own = standin_part_effect(operation->gpu, "tensor", sm);
        work->counters->sm_slot[sm] = work->counters->tickets++;
        work->counters->sm_elapsed_ns[sm] =
            (uint32_t)(1e9 * seconds / own.speed / operation->effect.speed);
        standin_contents_write(slot_of(work, sm), FBW_SM_PRODUCT_WORDS * sizeof(float),
                               image_of(product.number, product.seed, product.scale));
        if (own.flips)
            standin_contents_erase(slot_of(work, sm), sizeof(float));
    }
}

void fbw_launch_sm_products(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue((struct standin_work){"sm_products",
                                        .seconds = sm_product_s(stream->gpu, work->product),
                                        .finish = finish_sm_products},
                  work, stream);
}

static void finish_sm_check(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    struct fbw_image due = image_of(work->product.number, work->product.seed, work->product.scale);
    for (int sm = 0; sm < work->sm_count; sm++)
        if (work->counters->sm_elapsed_ns[sm])
            work->counters->sm_wrong_words[sm] += standin_contents_count_wrong(
                slot_of(work, sm), FBW_SM_PRODUCT_WORDS * sizeof(float), due);
}

void fbw_launch_check_sm_products(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue(
        (struct standin_work){"check_sm_products", .seconds = 1e-4, .finish = finish_sm_check},
        work, stream);
}
