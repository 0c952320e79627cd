#include <stdlib.h>

#include "common/memory.h"
#include "kernels/measure.h"

int fbw_tester_open(const struct fbw_tester_setup *setup, struct fbw_tester **tester,
                    struct fbw_device_error *err)
{
    struct fbw_tester *opened = fbw_alloc(1, sizeof *opened);
    struct fbw_device_options options = setup->options;
    if (options.buffer_bytes == 0)
        options.buffer_bytes = FBW_BUFFER_BYTES_MAX;
    opened->suite = setup->suite;
    opened->headline_samples = setup->suite == FBW_QUICK ? FBW_SAMPLES : 9;
    fbw_hostmem_init(&opened->host, setup->numa_node);
    /* Bound first, so that the driver's threads and staging buffers are near the GPU too. */
    if (fbw_hostmem_bind_process(&opened->host, err) < 0 ||
        fbw_device_open(&opened->device, setup->uuid, options, err) < 0) {
        fbw_tester_close(opened);
        return -1;
    }
    *tester = opened;
    return 0;
}

struct fbw_tester_info fbw_tester_info(const struct fbw_tester *tester)
{
    return (struct fbw_tester_info){
        .sm_count = tester->device.sm_count,
        .memory_bus_bits = tester->device.bus_bits ? (double)tester->device.bus_bits : NAN,
        .numa_local = tester->host.numa_local,
        .cublas_version = tester->cublas.version ? (double)tester->cublas.version : NAN,
        .tensor_limit = *tester->cublas.limit.text ? tester->cublas.limit.text : NULL};
}

void fbw_tester_close(struct fbw_tester *tester)
{
    if (!tester)
        return;
    struct fbw_result unwanted;
    struct fbw_device_error ignored;
    fbw_tester_stop_load(tester);
    fbw_tester_finish_load(tester, &unwanted, &ignored);
    fbw_result_clear(&unwanted);
    fbw_results_clear(&tester->ready);
    fbw_cublas_close(&tester->cublas);
    fbw_hostmem_close(&tester->host);
    fbw_device_close(&tester->device);
    free(tester);
}

static unsigned host_kinds(const struct fbw_binding *binding)
{
    return binding && binding->uses_host ? 1U << binding->host : 0;
}

static void lay_out(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    if (binding->prepare && tester->prepared_for != binding)
        binding->prepare(tester, binding);
    tester->prepared_for = binding;
}

int fbw_tester_prepare(struct fbw_tester *tester, enum fbw_test test, struct fbw_device_error *err)
{
    enum fbw_phase phase = fbw_tests[test].phase;
    unsigned kinds = 0;
    for (enum fbw_test other = 0; other < FBW_TEST_COUNT; other++)
        if (fbw_tests[other].phase == phase &&
            (other == test || fbw_tests[other].suite <= tester->suite))
            kinds |= host_kinds(fbw_binding_of(other));
    cudaSetDevice(tester->device.ordinal);
    if (fbw_hostmem_provide(&tester->host, &tester->device, kinds, err) < 0)
        return -1;
    if (phase == FBW_PHASE_SUSTAINED)
        return fbw_prepare_load(tester, err);
    if (phase == FBW_PHASE_TOGETHER)
        lay_out(tester, fbw_binding_of(test));
    return fbw_device_check(&tester->device, fbw_tests[test].name, err);
}

static int measure(struct fbw_tester *tester, enum fbw_test test, struct fbw_device_error *err)
{
    const struct fbw_binding *binding = fbw_binding_of(test);
    cudaSetDevice(tester->device.ordinal);
    fbw_results_clear(&tester->ready);
    if (!binding) {
        fbw_error_set(&err->error, "%s is not a test of one GPU", fbw_tests[test].name);
        return fbw_device_our_limit(err);
    }
    if (fbw_hostmem_provide(&tester->host, &tester->device, host_kinds(binding), err) < 0)
        return -1;
    lay_out(tester, binding);
    binding->measure(tester, binding);
    tester->prepared_for = NULL;
    return fbw_device_check(&tester->device, fbw_tests[test].name, err);
}

/* A result is handed out once: to ask again is to measure again. */
int fbw_tester_run(struct fbw_tester *tester, enum fbw_test test, struct fbw_result *result,
                   struct fbw_device_error *err)
{
    *result = fbw_result_unknown(test);
    if (isnan(fbw_figure(&tester->ready, test)) && measure(tester, test, err) < 0) {
        fbw_results_clear(&tester->ready);
        return -1;
    }
    const struct fbw_result *found = fbw_results_find(&tester->ready, test);
    if (found) {
        *result = fbw_result_copy(found);
        fbw_round_result(result);
        fbw_results_put(&tester->ready, fbw_result_unknown(test));
    }
    return 0;
}

int fbw_tester_run_node(enum fbw_test test, struct fbw_device_options options,
                        struct fbw_result *result, struct fbw_device_error *err)
{
    hwloc_topology_t topology;
    *result = fbw_result_unknown(test);
    if (fbw_numa_load(&topology, &err->error) < 0)
        return fbw_device_our_limit(err);
    size_t bytes = options.buffer_bytes ? options.buffer_bytes : fbw_numa_read_bytes(topology);
    int status = fbw_numa_read(topology, bytes, options.injects_flips, result, &err->error);
    hwloc_topology_destroy(topology);
    fbw_round_result(result);
    return status < 0 ? fbw_device_our_limit(err) : 0;
}
