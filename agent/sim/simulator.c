/* The simulated side of the seam: it answers each order from a simulated server, as late as a real
 * card would know the answer, and misbehaves where a fault says so. */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/sim/faults.h"
#include "agent/sim/server.h"
#include "agent/sim/sustained.h"
#include "agent/worker/backend.h"
#include "common/clock.h"
#include "common/memory.h"

enum { TESTS_BEFORE_FAILING = 2, WRONG_WORDS = 37 };
enum { NVML_VERSION_MISMATCH = 18, CUDA_NOT_READY = 802, CUDA_DRIVER_MISMATCH = 803 };
static const double hot_after_s = 60;

static const enum fbw_fact read_under_load[] = {
    FBW_FACT_PCIE_GEN,          FBW_FACT_PCIE_WIDTH,
    FBW_FACT_PCIE_BOTTLENECK,   FBW_FACT_SM_CLOCK_MHZ,
    FBW_FACT_MEMORY_CLOCK_MHZ,  FBW_FACT_TEMPERATURE_C,
    FBW_FACT_THROTTLE_REASONS,  FBW_FACT_NUMA_LOCAL,
    FBW_FACT_PERFORMANCE_STATE, FBW_FACT_MEMORY_TEMPERATURE_C,
};

struct simulator {
    struct fbw_sim_server server;
    FILE *channel;
    double delay_s;
    int trace_fd;
    int tests_run;
    double loaded_s;
};

static void *create(const struct fbw_assignment *assignment, FILE *channel)
{
    const char *delay_ms = getenv("FLEETBW_SIM_DELAY_MS");
    const char *trace = getenv("FLEETBW_SIM_TRACE");
    struct simulator *sim = fbw_alloc(1, sizeof *sim);
    fbw_sim_server_build(&sim->server, assignment);
    sim->channel = channel;
    sim->delay_s = delay_ms ? strtod(delay_ms, NULL) / 1e3 : 0;
    sim->trace_fd = trace ? open(trace, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    return sim;
}

static void destroy(void *state)
{
    struct simulator *sim = state;
    fbw_sim_server_clear(&sim->server);
    if (sim->trace_fd >= 0)
        close(sim->trace_fd);
    free(sim);
}

static bool has(const struct simulator *sim, enum fbw_fault_kind fault, int index)
{
    return fbw_is_planted(sim->server.plan, fault, index);
}

static _Noreturn void hang(void)
{
    for (;;)
        pause();
}

static void survey(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)order;
    const struct simulator *sim = state;
    fbw_sim_server_node_facts(&sim->server, &reply->node_facts);
}

static void list(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct simulator *sim = state;
    int count = sim->server.plan->simulated_gpus;
    if (has(sim, FBW_FAULT_DRIVER_HANG, FBW_ANY_GPU))
        hang();
    if (!has(sim, FBW_FAULT_DRIVER_ERROR, FBW_ANY_GPU)) {
        reply->counts = (struct fbw_gpu_counts){.listed = count, .bound = count, .granted = count};
        for (int index = 0; index < count; index++)
            fbw_strings_take(&reply->slots, fbw_sim_server_bus_id(index));
        return;
    }
    if (order->verb == FBW_DO_LIST)
        fbw_set_fact(&reply->node_facts, FBW_FACT_NVML_ERROR, NVML_VERSION_MISMATCH);
    else
        fbw_set_fact(&reply->node_facts, FBW_FACT_CUDA_ERROR, CUDA_DRIVER_MISMATCH);
    fbw_reply_fail(reply, FBW_STATUS_FAILED, "Driver/library version mismatch");
}

static void list_ports(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)order;
    const struct simulator *sim = state;
    reply->network = fbw_node_create(sim->server.host);
    fbw_sim_server_add_ports(&sim->server, reply->network);
}

static void inspect(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct simulator *sim = state;
    if (has(sim, FBW_FAULT_GPU_MISSING, order->gpu))
        return;
    fbw_sim_server_gpu(&sim->server, order->gpu, &reply->gpu);
    fbw_sim_server_place(&sim->server, order->gpu, &reply->location);
    /* Setting no text forgets a fact of any type. */
    for (size_t i = 0; i < FBW_COUNT(read_under_load); i++)
        fbw_set_fact_text(&reply->gpu.facts, read_under_load[i], NULL);
}

static void collect(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct simulator *sim = state;
    struct fbw_facts seen = {0};
    fbw_set_fact(&seen, FBW_FACT_BUSY_DURING_LOAD, false);
    fbw_set_fact_json(&seen, FBW_FACT_XID_CODES_UNDER_LOAD, json_array());
    fbw_plant_changes_by_load(sim->server.plan, order->gpu, &seen);
    struct fbw_facts *facts = &reply->gpu.facts;
    fbw_set_fact(facts, FBW_FACT_BUSY_DURING_LOAD, fbw_fact(&seen, FBW_FACT_BUSY_DURING_LOAD));
    fbw_set_fact_json(facts, FBW_FACT_XID_CODES_UNDER_LOAD,
                      fbw_fact_to_json(&seen, FBW_FACT_XID_CODES_UNDER_LOAD));
    fbw_facts_clear(&seen);
}

static void read_counters(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct simulator *sim = state;
    inspect(state, order, reply);
    fbw_plant_changes_by_load(sim->server.plan, order->gpu, &reply->gpu.facts);
}

static void open_gpu(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    if (has(state, FBW_FAULT_OPEN_HANG, order->gpu))
        hang();
    if (has(state, FBW_FAULT_FABRIC_NOT_READY, order->gpu)) {
        fbw_set_fact(&reply->node_facts, FBW_FACT_CUDA_ERROR, CUDA_NOT_READY);
        fbw_reply_fail(reply, FBW_STATUS_FAILED, "system not yet initialized");
    }
}

/* False if the GPU has failed. */
static bool survive(const struct simulator *sim, int index, struct fbw_reply *reply)
{
    if (has(sim, FBW_FAULT_CRASH, index)) {
        prctl(PR_SET_DUMPABLE, 0);
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    if (has(sim, FBW_FAULT_GARBAGE, index))
        fputs("\x7f\x45LF\x02\xff\xfe{\"results\n", sim->channel);
    if (has(sim, FBW_FAULT_HANG, index))
        hang();
    if (has(sim, FBW_FAULT_GPU_FAILED, index))
        fbw_reply_fail(reply, FBW_STATUS_FAILED, "unspecified launch failure");
    return reply->gpu.status == FBW_STATUS_OK;
}

/* False, with the limit stated, if the test needs a library that the host lacks. */
static bool has_library(const struct simulator *sim, const struct fbw_order *order,
                        struct fbw_reply *reply)
{
    if (!fbw_tests[order->test].uses_cublas || !has(sim, FBW_FAULT_CUBLAS_MISSING, FBW_ANY_GPU))
        return true;
    fbw_set_fact_text(&reply->gpu.facts, FBW_FACT_TENSOR_LIMIT,
                      "cuBLAS was not found; put the folder of libcublasLt.so in LD_LIBRARY_PATH");
    return false;
}

static void measure(const struct simulator *sim, const struct fbw_order *order, double share,
                    struct fbw_reply *reply)
{
    double began_s = fbw_now_s();
    if (sim->delay_s > 0)
        fbw_sleep_s(sim->delay_s);
    struct fbw_result result = fbw_sim_server_result(&sim->server, order, share);
    if (sim->tests_run == 1 && order->verb == FBW_DO_RUN &&
        has(sim, FBW_FAULT_DATA_CORRUPTION, order->gpu))
        result.mismatches = WRONG_WORDS;
    if (order->test == FBW_SUSTAINED_BF16 && sim->loaded_s >= hot_after_s &&
        has(sim, FBW_FAULT_ERRORS_WHEN_HOT, order->gpu))
        result.mismatches = 1;
    fbw_results_put(&reply->gpu.results, result);
    if (sim->trace_fd >= 0)
        dprintf(sim->trace_fd, "%s %s %d %d %.6f %.6f\n", sim->server.host,
                fbw_tests[order->test].name, order->gpu,
                order->verb == FBW_DO_PAIR ? order->peer : order->gpu, began_s, fbw_now_s());
}

static void run(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    struct simulator *sim = state;
    if ((sim->tests_run++ < TESTS_BEFORE_FAILING || survive(sim, order->gpu, reply)) &&
        has_library(sim, order, reply))
        measure(sim, order, 1, reply);
}

static void load(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct simulator *sim = state;
    if (!survive(sim, order->gpu, reply))
        return;
    struct fbw_order copies = *order;
    copies.test = FBW_SUSTAINED_BANDWIDTH;
    measure(sim, &copies, 1, reply);
    fbw_sim_server_gpu(&sim->server, order->gpu, &reply->gpu);
}

static void sustain(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    struct simulator *sim = state;
    if (!survive(sim, order->gpu, reply))
        return;
    fbw_sim_server_gpu(&sim->server, order->gpu, &reply->gpu);
    sim->loaded_s += order->duration_s;
    bool has_figure = has_library(sim, order, reply);
    struct fbw_sustained_turn turn = {has_figure && order->test == FBW_SUSTAINED_BF16,
                                      sim->loaded_s};
    struct fbw_sustained_shares shares =
        fbw_simulate_sustained(sim->server.plan, order->gpu, turn, &reply->gpu.facts);
    if (has_figure)
        measure(sim, order, shares.rate, reply);
    if (turn.multiplies) {
        struct fbw_order power = *order;
        power.test = FBW_SUSTAINED_POWER;
        measure(sim, &power, shares.power, reply);
    }
}

static void step_power(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    if (has(state, FBW_FAULT_WEAK_SUPPLY, order->gpu))
        fbw_reply_fail(reply, FBW_STATUS_LOST, "the GPU has fallen off the bus");
}

/* A GPU's broken pair is the one from it to the next. */
static void run_pair(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct simulator *sim = state;
    bool is_next = order->peer == (order->gpu + 1) % sim->server.plan->simulated_gpus;
    if (is_next && has(sim, FBW_FAULT_PAIR_HANG, order->gpu))
        hang();
    if (is_next && has(sim, FBW_FAULT_PEER_FAILED, order->gpu))
        fbw_reply_fail(reply, FBW_STATUS_FAILED, "uncorrectable NVLink error detected");
    else
        measure(sim, order, 1, reply);
}

static void connect_pair(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)state;
    (void)order;
    reply->direct = true;
}

const struct fbw_backend fbw_simulated_backend = {
    .create = create,
    .destroy = destroy,
    .steps =
        {
            [FBW_DO_SURVEY] = survey,
            [FBW_DO_LIST] = list,
            [FBW_DO_ASK_CUDA] = list,
            [FBW_DO_LIST_PORTS] = list_ports,
            [FBW_DO_IDENTIFY] = inspect,
            [FBW_DO_COLLECT] = collect,
            [FBW_DO_READ_COUNTERS] = read_counters,
            [FBW_DO_INSPECT] = inspect,
            [FBW_DO_OPEN] = open_gpu,
            [FBW_DO_RUN] = run,
            [FBW_DO_LOAD] = load,
            [FBW_DO_SUSTAIN] = sustain,
            [FBW_DO_STEP_POWER] = step_power,
            [FBW_DO_RUN_NODE] = run,
            [FBW_DO_CONNECT] = connect_pair,
            [FBW_DO_PAIR] = run_pair,
        },
};
