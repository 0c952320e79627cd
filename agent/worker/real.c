/* The real side of the seam: facts from NVML and sysfs, tests from kernels/. */
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "agent/facts/card.h"
#include "agent/facts/health.h"
#include "agent/facts/loaded.h"
#include "agent/facts/nvlink.h"
#include "agent/facts/processes.h"
#include "agent/facts/system.h"
#include "agent/facts/watch.h"
#include "agent/worker/backend.h"
#include "agent/worker/cuda_error.h"
#include "agent/worker/enumerate.h"
#include "agent/worker/sustain.h"
#include "common/memory.h"
#include "kernels/tester.h"

enum { CUDA_NO_DEVICE = 100 };
static const double longest_retry_s = 2;

struct real {
    const struct fbw_assignment *assignment;
    struct fbw_nvml nvml;
    struct fbw_pcie_path path;
    double numa_node;
    struct fbw_gpu_watch *watches[FBW_GPUS_MAX]; /* The monitor's, by GPU index. */
    pthread_t starter;                           /* Starts CUDA while the facts are read. */
    bool is_starting;
    struct fbw_tester *tester;
    struct fbw_peers *peers;
};

static void *create(const struct fbw_assignment *assignment, FILE *channel)
{
    (void)channel;
    /* A launcher may have bound the agent to one core, which all its workers would then share. */
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);

    struct real *real = fbw_alloc(1, sizeof *real);
    real->assignment = assignment;
    real->peers = fbw_peers_create(assignment->uuids.count);
    return real;
}

static void await_cuda(struct real *real)
{
    if (real->is_starting)
        pthread_join(real->starter, NULL);
    real->is_starting = false;
}

static void destroy(void *state)
{
    struct real *real = state;
    await_cuda(real);
    if (real->tester)
        fbw_tester_close(real->tester);
    fbw_peers_destroy(real->peers);
    for (size_t i = 0; i < FBW_COUNT(real->watches); i++)
        fbw_gpu_watch_destroy(real->watches[i]);
    fbw_nvml_stop(&real->nvml);
    fbw_pcie_clear_path(&real->path);
    free(real);
}

/* Any of NVML's calls may have been refused with one of these two. */
static void report_nvml_errors(const struct real *real, struct fbw_reply *reply)
{
    fbw_nvml_note_reset(&real->nvml, &reply->gpu.facts);
    if (real->nvml.is_lost)
        fbw_reply_fail(reply, FBW_STATUS_LOST, "the GPU has fallen off the bus");
}

static void survey(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)state;
    (void)order;
    fbw_system_survey(&reply->node_facts);
}

static void list(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)order;
    struct real *real = state;
    fbw_enumerate_count(&real->nvml, reply);
}

static void identify(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    struct real *real = state;
    fbw_enumerate_identify(&real->nvml, order->gpu, reply);
}

static void watch(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)reply;
    struct real *real = state;
    struct fbw_error ignored;
    if (!real->watches[order->gpu] && fbw_nvml_start(&real->nvml, &ignored) == 0 &&
        fbw_nvml_choose(&real->nvml, order->gpu, &ignored) == 0)
        real->watches[order->gpu] = fbw_gpu_watch_create(&real->nvml);
}

static void collect(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    struct real *real = state;
    if (real->watches[order->gpu])
        reply->arrivals = fbw_gpu_watch_collect(real->watches[order->gpu], &reply->gpu.facts);
}

/* Of the GPU that the reply has just identified. */
static void read_health(struct real *real, struct fbw_reply *reply)
{
    fbw_pcie_clear_path(&real->path);
    fbw_pcie_find_path(reply->gpu.pci_bus_id, &real->path);
    fbw_health_read_counters(&real->nvml, &real->path, &reply->gpu.facts);
    fbw_nvlink_read(&real->nvml, &reply->gpu.facts, &reply->location);
    report_nvml_errors(real, reply);
}

static void read_counters(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    identify(state, order, reply);
    if (reply->gpu.status == FBW_STATUS_OK)
        read_health(state, reply);
}

static void ask_cuda(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct fbw_assignment *assignment = ((struct real *)state)->assignment;
    (void)order;
    struct fbw_device_error err = {0};
    if (fbw_device_list(&reply->uuids, &err) == 0)
        return;
    fbw_cuda_error_report(&err, assignment->uuids.count == 1 ? assignment->indices[0] : -1, reply);
    if (reply->gpu.status == FBW_STATUS_FAILED)
        fbw_set_fact(&reply->node_facts, FBW_FACT_CUDA_ERROR, err.cuda_code);
}

/* The runtime remembers how its start went, so open_gpu asks again for the outcome. */
static void *start_cuda(void *unused)
{
    struct fbw_strings uuids = {0};
    struct fbw_device_error ignored = {0};
    fbw_device_list(&uuids, &ignored);
    fbw_strings_clear(&uuids);
    return unused;
}

static bool will_load(const struct fbw_plan *plan, const struct fbw_facts *facts)
{
    return fbw_plan_selects_any(plan) && !fbw_gpu_was_busy(facts) &&
           !(fbw_fact(facts, FBW_FACT_MIG_ENABLED) > 0);
}

/* Where NVML does not start, the listing has said so and CUDA found the GPU. */
static void inspect(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    struct real *real = state;
    struct fbw_facts *facts = &reply->gpu.facts;
    struct fbw_error ignored;
    real->numa_node = NAN;
    if (fbw_nvml_start(&real->nvml, &ignored) < 0)
        return;
    identify(real, order, reply);
    if (reply->gpu.status != FBW_STATUS_OK)
        return;
    if (!fbw_strings_contain(&real->assignment->uuids, reply->gpu.uuid)) {
        fbw_gpu_clear(&reply->gpu);
        fbw_reply_fail(reply, FBW_STATUS_LOST, "NVML no longer lists it");
        return;
    }

    fbw_processes_read_busy(&real->nvml, facts);
    if (will_load(&real->assignment->plan, facts))
        real->is_starting = pthread_create(&real->starter, NULL, start_cuda, NULL) == 0;
    fbw_card_read(&real->nvml, facts);
    fbw_health_check_inforom(&real->nvml, facts);
    read_health(real, reply);
    fbw_pcie_read_path(&real->path, facts, &reply->location);
    real->numa_node = fbw_fact(facts, FBW_FACT_NUMA_NODE);
}

static void read_tester(const struct real *real, struct fbw_facts *facts)
{
    struct fbw_tester_info info = fbw_tester_info(real->tester);
    fbw_set_fact(facts, FBW_FACT_SM_COUNT, info.sm_count);
    fbw_set_fact(facts, FBW_FACT_MEMORY_BUS_BITS, info.memory_bus_bits);
    fbw_set_fact(facts, FBW_FACT_NUMA_LOCAL, isnan(real->numa_node) ? NAN : info.numa_local);
    fbw_set_fact(facts, FBW_FACT_CUBLAS_VERSION, info.cublas_version);
    fbw_set_fact_text(facts, FBW_FACT_TENSOR_LIMIT, info.tensor_limit);
}

static void open_gpu(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    struct real *real = state;
    await_cuda(real);
    ask_cuda(real, order, reply);
    if (reply->gpu.status == FBW_STATUS_OK && reply->uuids.count == 0) {
        fbw_set_fact(&reply->node_facts, FBW_FACT_CUDA_ERROR, CUDA_NO_DEVICE);
        fbw_reply_fail(reply, FBW_STATUS_FAILED, "NVML lists it, but CUDA does not find it");
    }
    if (reply->gpu.status != FBW_STATUS_OK)
        return;

    struct fbw_device_error err = {0};
    struct fbw_tester_setup setup = {.uuid = reply->uuids.items[0],
                                     .numa_node =
                                         isnan(real->numa_node) ? -1 : (int)real->numa_node,
                                     .suite = real->assignment->plan.suite};
    if (fbw_tester_open(&setup, &real->tester, &err) < 0)
        fbw_cuda_error_report(&err, order->gpu, reply);
    else
        read_tester(real, &reply->gpu.facts);
}

/* False if the step failed. */
static bool conclude(const struct real *real, int status, const struct fbw_device_error *err,
                     struct fbw_reply *reply)
{
    if (status < 0)
        fbw_cuda_error_report(err, real->assignment->indices[0], reply);
    return status == 0;
}

static bool is_open(const struct real *real, struct fbw_reply *reply)
{
    if (!real->tester)
        fbw_reply_fail(reply, FBW_STATUS_SKIPPED, "the GPU is not open");
    return real->tester;
}

static void prepare(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    struct real *real = state;
    struct fbw_device_error err = {0};
    if (is_open(real, reply) &&
        conclude(real, fbw_tester_prepare(real->tester, order->test, &err), &err, reply))
        read_tester(real, &reply->gpu.facts);
}

static void run(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    struct real *real = state;
    struct fbw_device_error err = {0};
    struct fbw_result result;
    if (is_open(real, reply) &&
        conclude(real, fbw_tester_run(real->tester, order->test, &result, &err), &err, reply))
        fbw_results_put(&reply->gpu.results, result);
    if (real->tester && fbw_tests[order->test].uses_cublas)
        read_tester(real, &reply->gpu.facts);
}

/* False if it is worth trying again for longer. */
static bool load_once(struct real *real, double duration_s, struct fbw_reply *reply)
{
    struct fbw_device_error err = {0};
    struct fbw_result result;
    struct fbw_load_setup setup = {.kind = FBW_LOAD_MIXED, .duration_s = duration_s};
    if (!conclude(real, fbw_tester_start_load(real->tester, setup, &err), &err, reply))
        return true;
    bool was_read = fbw_read_under_load(&real->nvml, &real->path, duration_s, &reply->gpu.facts);
    if (!conclude(real, fbw_tester_finish_load(real->tester, &result, &err), &err, reply))
        return true;
    fbw_results_put(&reply->gpu.results, result);
    report_nvml_errors(real, reply);
    return was_read || result.mismatches > 0;
}

/* NVML answers slowly while the workers of a large node all ask it. */
static void load(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    double duration_s = order->duration_s;
    while (is_open(state, reply) && !load_once(state, duration_s, reply) &&
           4 * duration_s <= longest_retry_s)
        duration_s *= 4;
}

static void sustain(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    struct real *real = state;
    struct fbw_device_error err = {0};
    if (!is_open(real, reply))
        return;
    conclude(real, fbw_sustain(real->tester, &real->nvml, &real->path, order, &reply->gpu, &err),
             &err, reply);
    read_tester(real, &reply->gpu.facts);
    report_nvml_errors(real, reply);
}

static void run_node(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)state;
    struct fbw_device_error err = {0};
    struct fbw_result result;
    if (fbw_tester_run_node(order->test, (struct fbw_device_options){0}, &result, &err) < 0)
        fbw_cuda_error_report(&err, -1, reply);
    else
        fbw_results_put(&reply->gpu.results, result);
}

static size_t position_of(const struct fbw_assignment *assignment, int index)
{
    size_t at = 0;
    while (at + 1 < assignment->uuids.count && assignment->indices[at] != index)
        at++;
    return at;
}

static void open_peer(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct real *real = state;
    size_t at = position_of(real->assignment, order->gpu);
    struct fbw_tester_setup setup = {.uuid = real->assignment->uuids.items[at],
                                     .numa_node = order->numa_node};
    struct fbw_device_error err = {0};
    if (fbw_peers_open(real->peers, at, &setup, &err) < 0)
        fbw_cuda_error_report(&err, order->gpu, reply);
}

static void connect_pair(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct real *real = state;
    struct fbw_device_error err = {0};
    if (fbw_peers_connect(real->peers, position_of(real->assignment, order->gpu),
                          position_of(real->assignment, order->peer), &reply->direct, &err) < 0)
        fbw_cuda_error_report(&err, order->gpu, reply);
}

static void run_pair(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct real *real = state;
    struct fbw_device_error err = {0};
    struct fbw_result result;
    if (fbw_peers_run(real->peers, position_of(real->assignment, order->gpu),
                      position_of(real->assignment, order->peer), order->test, &result, &err) < 0)
        fbw_cuda_error_report(&err, order->gpu, reply);
    else
        fbw_results_put(&reply->gpu.results, result);
}

const struct fbw_backend fbw_real_backend = {
    .create = create,
    .destroy = destroy,
    .steps =
        {
            [FBW_DO_SURVEY] = survey,
            [FBW_DO_LIST] = list,
            [FBW_DO_IDENTIFY] = identify,
            [FBW_DO_ASK_CUDA] = ask_cuda,
            [FBW_DO_WATCH] = watch,
            [FBW_DO_COLLECT] = collect,
            [FBW_DO_READ_COUNTERS] = read_counters,
            [FBW_DO_INSPECT] = inspect,
            [FBW_DO_OPEN] = open_gpu,
            [FBW_DO_PREPARE] = prepare,
            [FBW_DO_RUN] = run,
            [FBW_DO_LOAD] = load,
            [FBW_DO_SUSTAIN] = sustain,
            [FBW_DO_STEP_POWER] = sustain,
            [FBW_DO_RUN_NODE] = run_node,
            [FBW_DO_OPEN_PEER] = open_peer,
            [FBW_DO_CONNECT] = connect_pair,
            [FBW_DO_PAIR] = run_pair,
        },
};
