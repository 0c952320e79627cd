/* Times the host's calls on the first GPU, and prints their seconds as JSON. A described machine
 * that is paced spends these. With one GPU, all of CUDA's start is charged to each GPU. */
#include <stdlib.h>

#include "agent/facts/nvml.h"
#include "common/clock.h"
#include "common/json.h"
#include "kernels/numa.h"
#include "kernels/products.h"

enum { SKIPPED = 77, ALLOCATED_GIB = 32 };

struct stopwatch {
    json_t *seconds;
    double start_s;
};

static void restart(struct stopwatch *watch)
{
    watch->start_s = fbw_now_s();
}

/* Notes the time since the last lap, for each of `times` that the call was made. */
static void lap(struct stopwatch *watch, const char *call, double times)
{
    double each_s = (fbw_now_s() - watch->start_s) / times;
    json_object_set_new(watch->seconds, call, json_real(each_s));
    restart(watch);
}

static void time_device_memory(struct stopwatch *watch)
{
    void *gibs[ALLOCATED_GIB];
    int count = 0;
    while (count < ALLOCATED_GIB && cudaMalloc(&gibs[count], FBW_GIB) == cudaSuccess)
        count++;
    cudaGetLastError();
    lap(watch, "allocate_gib", count);
    for (int i = 0; i < count; i++)
        cudaFree(gibs[i]);
    lap(watch, "free_gib", count);
}

static int time_host_memory(struct stopwatch *watch, struct fbw_error *err)
{
    hwloc_topology_t topology;
    struct fbw_numa_memory memory;
    struct fbw_result result = fbw_result_unknown(FBW_NUMA_READ);
    const double gib = 2.0 * FBW_LINK_BYTES_MAX / FBW_GIB;
    if (fbw_numa_load(&topology, err) < 0)
        return -1;
    lap(watch, "load_topology", 1);
    int status = fbw_numa_map(topology, -1, 2 * FBW_LINK_BYTES_MAX, &memory, err);
    if (status == 0) {
        fbw_numa_touch(memory);
        lap(watch, "touch_gib", gib);
        cudaHostRegister(memory.start, memory.bytes, cudaHostRegisterMapped);
        lap(watch, "pin_gib", gib);
        cudaHostUnregister(memory.start);
        fbw_numa_unmap(&memory);
        lap(watch, "unpin_gib", gib);
        status = fbw_numa_read(topology, 2 * FBW_LINK_BYTES_MAX, false, &result, err);
        lap(watch, "numa_read_gib", gib * (double)fbw_detail_of(&result).value_count);
    }
    fbw_result_clear(&result);
    hwloc_topology_destroy(topology);
    return status;
}

/* The first type's time is the library's start, and the others load only their kernels. */
static void time_cublas(struct stopwatch *watch, struct fbw_device *device)
{
    struct fbw_cublas cublas = {0};
    struct fbw_work work;
    for (enum fbw_number number = 0; number < FBW_NUMBER_COUNT; number++) {
        if (fbw_lay_out_product(device, &cublas, number, FBW_FOR_BURST, &work) == 0)
            work.launch(&work, device->streams[0].handle);
        if (number == 0)
            lap(watch, "start_cublas", 1);
    }
    lap(watch, "choose_product", FBW_NUMBER_COUNT - 1);
    cudaDeviceSynchronize();
    fbw_cublas_close(&cublas);
    restart(watch);
}

static int time_context(struct stopwatch *watch, const char *uuid, struct fbw_device_error *err)
{
    struct fbw_device device = {0};
    struct fbw_device_options options = {.buffer_bytes = FBW_LINK_BYTES_MAX};
    int status = fbw_device_open(&device, uuid, options, err);
    lap(watch, "create_context", 1);
    if (status == 0 && (status = time_host_memory(watch, &err->error)) == 0) {
        time_cublas(watch, &device);
        time_device_memory(watch);
        status = fbw_device_check(&device, "timing the calls", err);
    }
    fbw_device_close(&device);
    cudaDeviceReset();
    lap(watch, "destroy_context", 1);
    return status;
}

int main(void)
{
    struct stopwatch watch = {json_object(), fbw_now_s()};
    struct fbw_nvml nvml = {0};
    struct fbw_strings uuids = {0};
    struct fbw_device_error err = {.error.text = "CUDA shows no GPU"};
    int status = fbw_nvml_start(&nvml, &err.error);
    lap(&watch, "start_nvml", 1);
    bool has_gpu = status == 0 && fbw_device_list(&uuids, &err) == 0 && uuids.count > 0;
    lap(&watch, "start_each_gpu", 1);
    status = has_gpu ? time_context(&watch, uuids.items[0], &err) : -1;
    if (status == 0)
        json_dumpf(watch.seconds, stdout, JSON_REAL_PRECISION(3));
    else
        fprintf(stderr, "gpu_calls: %s\n", err.error.text);
    json_decref(watch.seconds);
    fbw_strings_clear(&uuids);
    fbw_nvml_stop(&nvml);
    return status == 0 ? EXIT_SUCCESS : has_gpu ? EXIT_FAILURE : SKIPPED;
}
