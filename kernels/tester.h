/* Runs the tests on real GPUs. Any call can hang in the driver, so only a worker makes them. */
#ifndef FBW_TESTER_H
#define FBW_TESTER_H

#include "common/error.h"
#include "common/result.h"
#include "common/text.h"

struct fbw_device_error {
    struct fbw_error error;
    int cuda_code;     /* The cudaError_t behind it, or 0. */
    bool is_our_limit; /* No kernel image, too little memory, or the job's environment. */
};

/* The UUIDs ("GPU-...") of the GPUs that CUDA shows this process, if any. Creates no context. */
int fbw_device_list(struct fbw_strings *uuids, struct fbw_device_error *err);

/* One GPU with its context and buffers. */
struct fbw_tester;

/* How the project's own tests open a GPU. A worker leaves it all zero. */
struct fbw_device_options {
    size_t buffer_bytes;    /* At most. */
    bool injects_flips;     /* Flips one bit in every measurement, which verification must find. */
    bool shuns_peer_access; /* Stages copies between GPUs through the host. */
};

struct fbw_tester_setup {
    const char *uuid;
    int numa_node;        /* Its host buffers are bound here; -1 if unknown. */
    enum fbw_suite suite; /* FBW_QUICK trades samples for time. */
    struct fbw_device_options options;
};

/* What is known only once the GPU is open; NAN if unknown. */
struct fbw_tester_info {
    double sm_count, memory_bus_bits;
    double numa_local; /* 1 if the host buffers made so far are really on `numa_node`, else 0. */
    double cublas_version;
    const char *tensor_limit; /* Why cuBLAS did not multiply, or NULL. It is the tester's. */
};

/* It also binds the process to the GPU's NUMA node. */
int fbw_tester_open(const struct fbw_tester_setup *setup, struct fbw_tester **tester,
                    struct fbw_device_error *err);
struct fbw_tester_info fbw_tester_info(const struct fbw_tester *tester);
void fbw_tester_close(struct fbw_tester *tester);

/* Does the slow set-up of the test's phase, such as pinning host memory, ahead of this GPU's turn.
 * A test of the together phase that is run next starts to copy at once. Optional. */
int fbw_tester_prepare(struct fbw_tester *tester, enum fbw_test test, struct fbw_device_error *err);

/* Runs and verifies any one test of the device, host or together phase, in any order, though
 * the table's is quickest. The result is the caller's; its median is NAN where the test does not
 * apply to this machine. After map.memory the GPU's memory stays taken until it is closed. */
int fbw_tester_run(struct fbw_tester *tester, enum fbw_test test, struct fbw_result *result,
                   struct fbw_device_error *err);

/* The same for a test of the node phase, which opens no GPU. */
int fbw_tester_run_node(enum fbw_test test, struct fbw_device_options options,
                        struct fbw_result *result, struct fbw_device_error *err);

enum fbw_load_kind {
    FBW_LOAD_MIXED,    /* Copies and arithmetic in turn, with the host link busy both ways. */
    FBW_LOAD_COPIES,   /* Heats the memory: each copy is checked, in place of the arithmetic. */
    FBW_LOAD_PRODUCTS, /* Heats the chip: checked matrix products. Without cuBLAS it is mixed. */
};

struct fbw_load_setup {
    enum fbw_load_kind kind;
    double start_s; /* By fbw_now_s; 0 for as soon as it is laid out. */
    double duration_s;
    double period_s; /* If not 0, the GPU idles in the second half of each. */
};

/* Starts a load and returns at once, so that the caller can read links and clocks under it.
 * Stopping cuts it short. Finishing waits, verifies, and gives the rate as a result of
 * FBW_SUSTAINED_BANDWIDTH or FBW_SUSTAINED_BF16; products on a card without BF16 give mismatches
 * alone. No test may run between. */
int fbw_tester_start_load(struct fbw_tester *tester, struct fbw_load_setup setup,
                          struct fbw_device_error *err);
void fbw_tester_stop_load(struct fbw_tester *tester);
int fbw_tester_finish_load(struct fbw_tester *tester, struct fbw_result *result,
                           struct fbw_device_error *err);

/* The GPUs between which copies are measured, by their positions from 0 to `count` - 1. */
struct fbw_peers;

struct fbw_peers *fbw_peers_create(size_t count);
void fbw_peers_destroy(struct fbw_peers *peers);

/* Different positions may be opened on different threads. A UUID may repeat, which puts one card at
 * both ends of a pair. */
int fbw_peers_open(struct fbw_peers *peers, size_t at, const struct fbw_tester_setup *setup,
                   struct fbw_device_error *err);

/* Enables peer access between two open GPUs, or else makes buffers to stage their copies in. It
 * holds up the whole process's CUDA calls, so nothing else may run meanwhile. */
int fbw_peers_connect(struct fbw_peers *peers, size_t from, size_t to, bool *direct,
                      struct fbw_device_error *err);

/* Runs a test of the peer phase between two GPUs that were last connected to each other. Pairs that
 * share no GPU may run on different threads. The median is NAN for a kernel-driven test without
 * peer access. */
int fbw_peers_run(struct fbw_peers *peers, size_t from, size_t to, enum fbw_test test,
                  struct fbw_result *result, struct fbw_device_error *err);

#endif
