/* The real side of the seam: facts from NVML and sysfs, tests from kernels/. */
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "agent/facts/card.h"
#include "agent/facts/loaded.h"
#include "agent/facts/system.h"
#include "agent/worker/backend.h"
#include "agent/worker/enumerate.h"
#include "common/memory.h"
#include "kernels/tester.h"

enum { CUDA_NO_DEVICE = 100 };
static const double longest_retry_s = 2;

struct real {
    const struct fbw_assignment *assignment;
    struct fbw_nvml nvml;
    struct fbw_pcie_path path;
    double numa_node, replays_before;
    pthread_t starter; /* Starts CUDA while the facts are read. */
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
    fbw_nvml_stop(&real->nvml);
    fbw_pcie_clear_path(&real->path);
    free(real);
}

static void fail_in_cuda(const struct fbw_device_error *err, struct fbw_reply *reply)
{
    fbw_reply_fail(reply, err->is_our_limit ? FBW_STATUS_SKIPPED : FBW_STATUS_FAILED, "%s",
                   err->error.text);
}

static void notice_loss(const struct real *real, struct fbw_reply *reply)
{
    if (real->nvml.is_lost)
        fbw_reply_fail(reply, FBW_STATUS_LOST, "the GPU has fallen off the bus");
}

static void survey(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)state;
    (void)order;
    fbw_survey_system(&reply->node_facts);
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

static void ask_cuda(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)state;
    (void)order;
    struct fbw_device_error err = {0};
    if (fbw_device_list(&reply->uuids, &err) == 0)
        return;
    fail_in_cuda(&err, reply);
    if (!err.is_our_limit)
        fbw_set_fact(&reply->node_facts, FBW_FACT_CUDA_ERROR, err.cuda_code);
}

/* The runtime remembers how its start went, so open_gpu asks again for the outcome. */
static void *start_cuda(void *unused)
{
    struct fbw_reply reply = {0};
    ask_cuda(unused, NULL, &reply);
    fbw_reply_clear(&reply);
    return NULL;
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
    real->numa_node = real->replays_before = NAN;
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

    fbw_read_busy(&real->nvml, facts);
    if (will_load(&real->assignment->plan, facts))
        real->is_starting = pthread_create(&real->starter, NULL, start_cuda, NULL) == 0;
    fbw_read_card(&real->nvml, facts);
    fbw_read_health(&real->nvml, facts);
    fbw_read_nvlinks(&real->nvml, facts, &reply->location);
    fbw_pcie_find_path(reply->gpu.pci_bus_id, &real->path);
    fbw_pcie_read_path(&real->path, facts, &reply->location);
    real->numa_node = fbw_fact(facts, FBW_FACT_NUMA_NODE);
    real->replays_before = fbw_fact(facts, FBW_FACT_PCIE_REPLAYS_TOTAL);
    notice_loss(real, reply);
}

static void read_tester(const struct real *real, struct fbw_facts *facts)
{
    struct fbw_tester_info info = fbw_tester_info(real->tester);
    fbw_set_fact(facts, FBW_FACT_SM_COUNT, info.sm_count);
    fbw_set_fact(facts, FBW_FACT_MEMORY_BUS_BITS, info.memory_bus_bits);
    fbw_set_fact(facts, FBW_FACT_NUMA_LOCAL, isnan(real->numa_node) ? NAN : info.numa_local);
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
        fail_in_cuda(&err, reply);
    else
        read_tester(real, &reply->gpu.facts);
}

static void review(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)order;
    struct real *real = state;
    struct fbw_facts *facts = &reply->gpu.facts;
    fbw_read_health(&real->nvml, facts);
    double replays = fbw_fact(facts, FBW_FACT_PCIE_REPLAYS_TOTAL) - real->replays_before;
    fbw_set_fact(facts, FBW_FACT_PCIE_REPLAYS_UNDER_LOAD, replays >= 0 ? replays : NAN);
    if (real->tester)
        read_tester(real, facts);
    notice_loss(real, reply);
}

/* False if the step failed. The counters then often say why, as for an ECC error. */
static bool conclude(struct real *real, int status, const struct fbw_device_error *err,
                     struct fbw_reply *reply)
{
    if (status < 0) {
        fail_in_cuda(err, reply);
        review(real, NULL, reply);
    }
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
}

/* False if it is worth trying again for longer. */
static bool load_once(struct real *real, double duration_s, struct fbw_reply *reply)
{
    struct fbw_device_error err = {0};
    struct fbw_result result;
    if (!conclude(real, fbw_tester_start_load(real->tester, duration_s, &err), &err, reply))
        return true;
    bool was_read = fbw_read_under_load(&real->nvml, &real->path, duration_s, &reply->gpu.facts);
    if (!conclude(real, fbw_tester_finish_load(real->tester, &result, &err), &err, reply))
        return true;
    fbw_results_put(&reply->gpu.results, result);
    notice_loss(real, reply);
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

static void run_node(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)state;
    struct fbw_device_error err = {0};
    struct fbw_result result;
    if (fbw_tester_run_node(order->test, (struct fbw_device_options){0}, &result, &err) < 0)
        fail_in_cuda(&err, reply);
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
        fail_in_cuda(&err, reply);
}

static void connect_pair(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct real *real = state;
    struct fbw_device_error err = {0};
    if (fbw_peers_connect(real->peers, position_of(real->assignment, order->gpu),
                          position_of(real->assignment, order->peer), &reply->direct, &err) < 0)
        fail_in_cuda(&err, reply);
}

static void run_pair(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    const struct real *real = state;
    struct fbw_device_error err = {0};
    struct fbw_result result;
    if (fbw_peers_run(real->peers, position_of(real->assignment, order->gpu),
                      position_of(real->assignment, order->peer), order->test, &result, &err) < 0)
        fail_in_cuda(&err, reply);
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
            [FBW_DO_INSPECT] = inspect,
            [FBW_DO_OPEN] = open_gpu,
            [FBW_DO_PREPARE] = prepare,
            [FBW_DO_RUN] = run,
            [FBW_DO_LOAD] = load,
            [FBW_DO_SUSTAIN] = load,
            [FBW_DO_REVIEW] = review,
            [FBW_DO_RUN_NODE] = run_node,
            [FBW_DO_OPEN_PEER] = open_peer,
            [FBW_DO_CONNECT] = connect_pair,
            [FBW_DO_PAIR] = run_pair,
        },
};
