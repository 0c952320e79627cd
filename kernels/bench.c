#include <stdlib.h>

#include "common/memory.h"
#include "kernels/measure.h"

int fbw_bench_open_with(const struct fbw_bench_setup *setup, struct fbw_card_options options,
                        struct fbw_bench **bench, struct fbw_bench_error *err)
{
    struct fbw_bench *opened = fbw_alloc(1, sizeof *opened);
    opened->suite = setup->suite;
    /* Bound first, so that the driver's threads and staging buffers are near the GPU too. */
    if (fbw_host_open(&opened->host, setup->numa_node, err) < 0 ||
        fbw_card_open(&opened->card, setup->uuid, options, err) < 0) {
        fbw_bench_close(opened);
        return -1;
    }
    *bench = opened;
    return 0;
}

int fbw_bench_open(const struct fbw_bench_setup *setup, struct fbw_bench **bench,
                   struct fbw_bench_error *err)
{
    struct fbw_card_options options = {.buffer_bytes = FBW_BUFFER_BYTES_MAX};
    return fbw_bench_open_with(setup, options, bench, err);
}

struct fbw_bench_info fbw_bench_info(const struct fbw_bench *bench)
{
    return (struct fbw_bench_info){.sm_count = bench->card.sm_count,
                                   .memory_bus_bits =
                                       bench->card.bus_bits ? (double)bench->card.bus_bits : NAN,
                                   .numa_local = bench->host.numa_local};
}

void fbw_bench_close(struct fbw_bench *bench)
{
    if (!bench)
        return;
    struct fbw_result unwanted;
    struct fbw_bench_error ignored;
    if (bench->load)
        fbw_bench_finish_load(bench, &unwanted, &ignored);
    fbw_results_clear(&bench->ready);
    fbw_host_close(&bench->host);
    fbw_card_close(&bench->card);
    free(bench);
}

int fbw_headline_samples(const struct fbw_bench *bench)
{
    return bench->suite == FBW_QUICK ? FBW_SAMPLES : 9;
}

static unsigned host_kinds(const struct fbw_binding *binding)
{
    return binding && binding->uses_host ? 1U << binding->host : 0;
}

int fbw_bench_prepare(struct fbw_bench *bench, enum fbw_phase phase, struct fbw_bench_error *err)
{
    unsigned kinds = 0;
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].phase == phase && fbw_tests[test].suite <= bench->suite)
            kinds |= host_kinds(fbw_binding_of(test));
    cudaSetDevice(bench->card.ordinal);
    return fbw_host_provide(&bench->host, &bench->card, kinds, err);
}

/* Its buffer takes the place of the others, which keeps a worker's host memory down. */
static int read_numa_nodes(struct fbw_bench *bench, struct fbw_bench_error *err)
{
    struct fbw_result result;
    size_t bytes = fbw_smaller(512 * FBW_MIB, bench->card.buffer_bytes);
    fbw_host_release(&bench->host);
    if (fbw_host_load_topology(&bench->host, err) < 0 ||
        fbw_numa_read(bench->host.topology, bytes, bench->card.spoils, &result, &err->error) < 0)
        return fbw_our_limit(err);
    fbw_results_put(&bench->ready, result);
    return 0;
}

static int measure(struct fbw_bench *bench, enum fbw_test test, struct fbw_bench_error *err)
{
    const struct fbw_binding *binding = fbw_binding_of(test);
    cudaSetDevice(bench->card.ordinal);
    fbw_results_clear(&bench->ready);
    if (test == FBW_NUMA_READ)
        return read_numa_nodes(bench, err);
    if (!binding) {
        fbw_error_set(&err->error, "%s is not a test of one GPU", fbw_tests[test].name);
        return fbw_our_limit(err);
    }
    if (fbw_host_provide(&bench->host, &bench->card, host_kinds(binding), err) < 0)
        return -1;
    binding->measure(bench, binding);
    return fbw_card_check(&bench->card, fbw_tests[test].name, err);
}

/* A result is handed out once: to ask again is to measure again. */
int fbw_bench_run(struct fbw_bench *bench, enum fbw_test test, struct fbw_result *result,
                  struct fbw_bench_error *err)
{
    *result = fbw_result_unknown(test);
    if (isnan(fbw_figure(&bench->ready, test)) && measure(bench, test, err) < 0) {
        fbw_results_clear(&bench->ready);
        return -1;
    }
    const struct fbw_result *found = fbw_results_find(&bench->ready, test);
    if (found) {
        *result = fbw_result_copy(found);
        fbw_round_result(result);
        fbw_results_put(&bench->ready, fbw_result_unknown(test));
    }
    return 0;
}
