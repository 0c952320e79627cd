/* The measurements, and the table that binds one to each test. */
#ifndef FBW_MEASURE_H
#define FBW_MEASURE_H

#include "kernels/cublas.h"
#include "kernels/harness.h"
#include "kernels/hostmem.h"

struct fbw_binding;
struct fbw_load;

struct fbw_tester {
    struct fbw_device device;
    struct fbw_hostmem host;
    struct fbw_cublas cublas;
    enum fbw_suite suite;
    int headline_samples;
    struct fbw_results ready; /* What the last measurement gave, until each result is asked for. */
    const struct fbw_binding *prepared_for; /* The test that `prepared` is laid out for, or NULL. */
    struct fbw_work prepared;
    struct fbw_load *load; /* While one runs. */
};

enum fbw_direction { FBW_UP, FBW_DOWN };

enum { FBW_TUNINGS_MAX = 3 };

/* Adds to `tester->ready` the result of the binding's test, and of those that it finds as well. */
typedef void fbw_measurement(struct fbw_tester *tester, const struct fbw_binding *binding);

/* A measurement reads only the fields that it needs. */
struct fbw_binding {
    enum fbw_test test;
    fbw_measurement *measure;
    fbw_launcher *launch;
    fbw_measurement *prepare; /* If set, lays out `tester->prepared` ahead of `measure`. */
    enum fbw_test with[2];    /* Other tests that the same measurement answers. */

    int reads, writes;                          /* Whole device buffers that one launch moves. */
    enum fbw_form result;                       /* What it leaves in the one that it writes. */
    struct fbw_tuning tunings[FBW_TUNINGS_MAX]; /* The fastest on this card is measured. */
    bool cached;                                /* Its data is to stay in the L2 cache. */
    enum fbw_number number;                     /* That it multiplies. */

    bool uses_host;
    enum fbw_hostmem_kind host;
    enum fbw_direction direction;
};

/* NULL for a test that is not one measurement of one GPU. A test that another's measurement
 * answers has that one's binding. */
const struct fbw_binding *fbw_binding_of(enum fbw_test test);

/* Samples of a figure that is no headline, and of one point of a curve or map. */
enum { FBW_SAMPLES = 5, FBW_POINT_SAMPLES = 3 };

/* load.c: pins the host's buffers, and loads cuBLAS with its kernel. */
int fbw_prepare_load(struct fbw_tester *tester, struct fbw_device_error *err);

/* measure_memory.c */
fbw_measurement fbw_measure_stream, fbw_measure_pattern, fbw_measure_warps;

/* measure_inside.c */
fbw_measurement fbw_measure_l2, fbw_measure_latency, fbw_measure_fma, fbw_measure_tensor;

/* measure_map.c */
fbw_measurement fbw_measure_sm_map, fbw_measure_tensor_map, fbw_measure_memory_map;

/* measure_memtest.c */
fbw_measurement fbw_measure_memtest;

/* measure_link.c */
fbw_measurement fbw_prepare_one_way, fbw_measure_one_way, fbw_measure_duplex, fbw_measure_sizes;

/* measure_overlap.c */
fbw_measurement fbw_measure_serial, fbw_measure_pipeline, fbw_measure_efficiency,
    fbw_measure_timeline;

#endif
