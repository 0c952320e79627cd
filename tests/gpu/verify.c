/* Runs every test on a real GPU at small sizes: once as it is, where verification must pass, and
 * once with a bit flipped, where it must not. The pairs have one card at both ends, and then two
 * cards if there are two, both directly and staged through the host. It is small enough to run
 * under compute-sanitizer. Without an argument it also shows that full-sized products are exact.
 *
 * Usage: verify [clean|spoiled]. Exits with 77 where there is no GPU. */
#include <stdlib.h>

#include "common/memory.h"
#include "kernels/measure.h"
#include "kernels/products.h"

enum { SKIPPED = 77 };
#define BUFFER_BYTES (8 * FBW_MIB) /* Room for the products of 256 SMs. */

static bool is_whole(const struct fbw_result *result)
{
    struct fbw_result_detail detail = fbw_detail_of(result);
    bool is_pattern = fbw_starts_with(fbw_tests[result->test].name, "pattern.");
    bool is_curve =
        fbw_tests[result->test].axis && fbw_tests[result->test].phase != FBW_PHASE_SUSTAINED;
    return detail.min > 0 && detail.min <= result->median && result->median <= detail.max &&
           isfinite(detail.max) && detail.samples > 0 && result->buffer_mib > 0 &&
           detail.revision == fbw_tests[result->test].revision &&
           is_pattern == (detail.predicted_percent > 0) && is_curve == (detail.axis != NULL);
}

/* Whether the tests that name a place name that of the flip, and no other. */
static bool names_the_flip(const struct fbw_result *result)
{
    const struct fbw_wrong_places *places = fbw_detail_of(result).wrong_at;
    struct fbw_wrong_place due = {-1, 0x100, BUFFER_BYTES + FBW_FLIPPED_WORD * sizeof(uint32_t)};
    if (result->test == FBW_MAP_TENSOR)
        due = (struct fbw_wrong_place){.sm = FBW_FLIPPED_SM};
    else if (result->test != FBW_MEMTEST_COVERAGE)
        return !places;
    return places && places->count == 1 && memcmp(places->items, &due, sizeof due) == 0;
}

/* Returns 1 for a failure, and clears the result. */
static int judge(int status, struct fbw_result *result, bool injects_flips,
                 const struct fbw_device_error *err)
{
    const char *fault = NULL;
    if (status < 0)
        fault = err->error.text;
    else if (!is_whole(result))
        fault = "the result is incomplete";
    else if (injects_flips ? !(result->mismatches > 0) : result->mismatches != 0)
        fault = injects_flips ? "a flipped bit went unnoticed" : "the output is wrong";
    else if (injects_flips ? !names_the_flip(result) : fbw_detail_of(result).wrong_at != NULL)
        fault = "the wrong place is named";
    if (fault)
        printf("FAIL %s: %s\n", fbw_tests[result->test].name, fault);
    fbw_result_clear(result);
    return fault != NULL;
}

static int refused(const struct fbw_device_error *err)
{
    printf("FAIL %s\n", err->error.text);
    return 1;
}

static int check_load(struct fbw_tester *tester, struct fbw_load_setup setup, bool injects_flips)
{
    struct fbw_device_error err;
    struct fbw_result result = fbw_result_unknown(FBW_SUSTAINED_BANDWIDTH);
    int status = fbw_tester_start_load(tester, setup, &err);
    if (status == 0)
        status = fbw_tester_finish_load(tester, &result, &err);
    if (status == 0 && isnan(result.median) && (result.mismatches > 0) == injects_flips &&
        !fbw_multiplies(&tester->device, FBW_BF16))
        return 0;
    return judge(status, &result, injects_flips, &err);
}

/* Why the test may have no result here, or NULL. */
static const char *excuse_for(const struct fbw_tester *tester, enum fbw_test test)
{
    if (test == FBW_HOST_H2D_REMOTE)
        return "there is no other NUMA node";
    if (!fbw_tests[test].uses_cublas)
        return NULL;
    return fbw_multiplies(&tester->device, fbw_binding_of(test)->number)
               ? fbw_tester_info(tester).tensor_limit
               : "the card lacks this type";
}

static int check_one_gpu(const char *uuid, struct fbw_device_options options)
{
    struct fbw_tester_setup setup = {
        .uuid = uuid, .numa_node = 0, .suite = FBW_QUICK, .options = options};
    struct fbw_tester *tester;
    struct fbw_device_error err;
    if (fbw_tester_open(&setup, &tester, &err) < 0)
        return refused(&err);
    static const struct fbw_load_setup loads[] = {
        {FBW_LOAD_MIXED, .duration_s = 0.02},
        {FBW_LOAD_COPIES, .duration_s = 0.02},
        {FBW_LOAD_PRODUCTS, .duration_s = 0.02},
        {FBW_LOAD_PRODUCTS, .duration_s = 0.2, .period_s = 0.1},
    };
    int failures = 0;
    FBW_EACH (load, loads, FBW_COUNT(loads))
        failures += check_load(tester, *load, options.injects_flips);
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (fbw_tests[test].phase > FBW_PHASE_NODE)
            continue;
        struct fbw_result result;
        int status = fbw_tests[test].phase == FBW_PHASE_NODE
                         ? fbw_tester_run_node(test, options, &result, &err)
                         : fbw_tester_run(tester, test, &result, &err);
        if (status == 0 && isnan(result.median) && excuse_for(tester, test))
            printf("skip %s: %s\n", fbw_tests[test].name, excuse_for(tester, test));
        else
            failures += judge(status, &result, options.injects_flips, &err);
    }
    fbw_tester_close(tester);
    return failures;
}

static int check_pair(struct fbw_peers *peers, size_t from, size_t to, bool injects_flips)
{
    int failures = 0;
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (fbw_tests[test].phase != FBW_PHASE_PEER)
            continue;
        struct fbw_device_error err;
        struct fbw_result result;
        bool direct = false;
        if (fbw_peers_connect(peers, from, to, &direct, &err) < 0)
            return refused(&err);
        int status = fbw_peers_run(peers, from, to, test, &result, &err);
        if (status == 0 && !direct && isnan(result.median))
            printf("skip %s: there is no peer access\n", fbw_tests[test].name);
        else
            failures += judge(status, &result, injects_flips, &err);
    }
    return failures;
}

static int check_ends(const char *first, const char *second, struct fbw_device_options options)
{
    struct fbw_tester_setup setups[] = {{.uuid = first, .options = options},
                                        {.uuid = second, .options = options}};
    struct fbw_peers *peers = fbw_peers_create(2);
    struct fbw_device_error err;
    int failures;
    if (fbw_peers_open(peers, 0, &setups[0], &err) < 0 ||
        fbw_peers_open(peers, 1, &setups[1], &err) < 0)
        failures = refused(&err);
    else
        failures = check_pair(peers, 0, 1, options.injects_flips) +
                   check_pair(peers, 1, 0, options.injects_flips);
    fbw_peers_destroy(peers);
    return failures;
}

/* The GPU both computes and checks the arithmetic, so here the host has a say. */
static int check_arithmetic_on_host(const char *uuid)
{
    enum { WORDS = 1024 };
    struct fbw_device device = {0};
    struct fbw_device_error err;
    uint32_t words[WORDS] = {0};
    int wrong = 0;
    int status = fbw_device_open(
        &device, uuid, (struct fbw_device_options){.buffer_bytes = FBW_BUFFER_BYTES_MIN}, &err);
    if (status == 0) {
        struct fbw_image input = fbw_fresh_image(&device, FBW_FORM_FLOATS);
        struct fbw_work work = fbw_fma_work(&device, device.buffers[1], device.buffers[0]);
        fbw_fill(&device, device.buffers[0], work.bytes, input);
        fbw_time(&device, &work, 1);
        cudaMemcpy(words, work.to, sizeof words, cudaMemcpyDeviceToHost);
        status = fbw_device_check(&device, "arithmetic", &err);
        for (uint32_t i = 0; i < WORDS; i++)
            wrong += words[i] != fbw_image_word(fbw_fma_image(&work, input), i);
    }
    fbw_device_close(&device);
    if (status == 0 && wrong)
        status = fbw_fail(&err.error, "%d results differ from the host's arithmetic", wrong);
    return status < 0 ? refused(&err) : 0;
}

static double element_at(const void *column, enum fbw_number number, uint32_t i)
{
    return number == FBW_FP64 ? ((const double *)column)[i] : ((const float *)column)[i];
}

/* How many elements of a few columns differ from the host's integer arithmetic. */
static int count_inexact(const struct fbw_work *work)
{
    struct fbw_product product = work->product;
    size_t column_bytes = work->bytes / product.side;
    void *column = fbw_alloc(1, column_bytes);
    int inexact = 0;
    for (uint32_t j = 0; j < product.side; j += product.side - 1) {
        cudaMemcpy(column, (char *)work->to + j * column_bytes, column_bytes,
                   cudaMemcpyDeviceToHost);
        for (uint32_t i = 0; i < product.side; i += 7)
            inexact += element_at(column, product.number, i) != fbw_product_element(product, i, j);
    }
    free(column);
    return inexact;
}

/* How many of one element's bits can be flipped without the check finding exactly that column. The
 * sign of a zero changes no number. */
static int count_missed_bits(struct fbw_device *device, const struct fbw_work *work)
{
    size_t bytes = work->bytes / work->product.side / work->product.side;
    uint32_t row = 0;
    while (fbw_product_element(work->product, row, 0) == 0)
        row++;
    char *element = (char *)work->to + row * bytes;
    uint64_t right = 0;
    int missed = 0;
    cudaMemcpy(&right, element, bytes, cudaMemcpyDeviceToHost);
    for (size_t bit = 0; bit < 8 * bytes; bit++) {
        uint64_t flipped = right ^ (uint64_t)1 << bit;
        cudaMemcpyAsync(element, &flipped, bytes, cudaMemcpyHostToDevice,
                        device->streams[0].handle);
        fbw_clear_counters(device);
        fbw_queue_product_check(work, device->streams[0].handle);
        missed += fbw_read_counters(device)->wrong_words != 1;
    }
    return missed;
}

static int check_product(struct fbw_device *device, const struct fbw_work *work)
{
    static const char *const names[FBW_NUMBER_COUNT] = {"BF16", "FP16", "TF32", "FP8", "FP64"};
    struct fbw_device_error err;
    fbw_time(device, work, 1);
    fbw_queue_product_check(work, device->streams[0].handle);
    unsigned long long wrong = fbw_read_counters(device)->wrong_words;
    int inexact = count_inexact(work), missed = count_missed_bits(device, work);
    if (fbw_device_check(device, "a product", &err) < 0)
        return refused(&err);
    bool fails = wrong || inexact || missed;
    printf("%s %s, %u by %u: %llu wrong columns, %d elements unlike the host's, %d flips missed\n",
           fails ? "FAIL" : "exact", names[work->product.number], work->product.side,
           work->product.depth, wrong, inexact, missed);
    return fails;
}

/* Whether sums are exact depends on their length, so these products have their full size. */
static int check_products_on_host(const char *uuid)
{
    struct fbw_device device = {0};
    struct fbw_cublas cublas = {0};
    struct fbw_device_error err;
    struct fbw_work work;
    int failures = 0;
    if (fbw_device_open(&device, uuid, (struct fbw_device_options){.buffer_bytes = FBW_GIB}, &err) <
        0)
        failures = refused(&err);
    for (enum fbw_number number = 0; number < FBW_NUMBER_COUNT && device.buffer_bytes; number++)
        for (int use = FBW_FOR_BURST; use <= (number <= FBW_FP16 ? FBW_FOR_LOAD : FBW_FOR_BURST);
             use++)
            if (fbw_multiplies(&device, number) &&
                fbw_lay_out_product(&device, &cublas, number, use, &work) == 0)
                failures += check_product(&device, &work);
    fbw_cublas_close(&cublas);
    fbw_device_close(&device);
    return failures;
}

static int check_all(const struct fbw_strings *uuids, bool injects_flips)
{
    struct fbw_device_options options = {.buffer_bytes = BUFFER_BYTES,
                                         .injects_flips = injects_flips};
    int failures = check_one_gpu(uuids->items[0], options);
    for (size_t other = 0; other < fbw_smaller(uuids->count, 2); other++) {
        struct fbw_device_options staged = options;
        staged.shuns_peer_access = true;
        failures += check_ends(uuids->items[0], uuids->items[other], options);
        failures += check_ends(uuids->items[0], uuids->items[other], staged);
    }
    printf("%s: %d failures\n", injects_flips ? "spoiled" : "clean", failures);
    return failures;
}

int main(int argc, char **argv)
{
    struct fbw_strings uuids = {0};
    struct fbw_device_error err = {.error.text = "CUDA shows no GPU"};
    if (fbw_device_list(&uuids, &err) < 0 || uuids.count == 0) {
        printf("skipped: %s\n", err.error.text);
        fbw_strings_clear(&uuids);
        return SKIPPED;
    }
    const char *only = argc > 1 ? argv[1] : NULL;
    int failures = check_arithmetic_on_host(uuids.items[0]);
    if (!only)
        failures += check_products_on_host(uuids.items[0]);
    if (!fbw_same_text(only, "spoiled"))
        failures += check_all(&uuids, false);
    if (!fbw_same_text(only, "clean"))
        failures += check_all(&uuids, true);
    fbw_strings_clear(&uuids);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
