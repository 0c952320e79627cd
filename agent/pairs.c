/* The peer worker, led through every ordered pair in rounds.
 *
 * A failure spoils the whole process, so the worker is restarted after each. One pair's hang or
 * error can also take down the others of its round, so a pair is blamed only if it failed alone;
 * otherwise each is tried again by itself. Two limits bound what a broken node can cost. */
#include <stdlib.h>

#include "agent/stages.h"
#include "common/memory.h"

enum { STARTS_MAX = 10, FAILED_PAIRS_A_GPU_MAX = 3 };

struct pair_schedule {
    struct fbw_worker_pool *pool;
    int indices[FBW_GPUS_MAX];
    size_t gpu_count;
    int failed_pairs[FBW_GPUS_MAX]; /* By GPU index. */
    struct fbw_worker *worker;
    int starts;
    size_t *rounds; /* Of each of the record's links. */
    size_t round_count;
    struct fbw_gpu
        ending; /* Once it is not ok: the status and reason of the pairs that are left. */
};

static void set_status(struct fbw_link *link, enum fbw_status status, const char *reason)
{
    link->status = status;
    fbw_set_text(&link->reason, reason);
}

static bool has_failed(const struct fbw_link *link)
{
    return link->status != FBW_STATUS_OK && link->status != FBW_STATUS_SKIPPED;
}

static void take_reply(void *context, struct fbw_worker *worker, const struct fbw_order *order,
                       struct fbw_reply *reply)
{
    (void)worker;
    struct pair_schedule *schedule = context;
    if (order->verb == FBW_DO_OPEN_PEERS) {
        fbw_gpu_merge(&schedule->ending, &reply->gpu);
        /* A worker that we had to abandon may still hold the GPUs. */
        if (schedule->ending.status != FBW_STATUS_OK && schedule->starts > 1)
            schedule->ending.status = FBW_STATUS_SKIPPED;
        return;
    }
    struct fbw_link *link = fbw_node_link(schedule->pool->record, order->gpu, order->peer);
    fbw_results_merge(&link->results, &reply->gpu.results);
    set_status(link, reply->gpu.status, reply->gpu.reason);
    if (link->status == FBW_STATUS_OK) {
        link->direct = reply->direct;
        schedule->pool->progress.done +=
            schedule->pool->progress.done < schedule->pool->progress.total;
    }
}

static void ensure_worker(struct pair_schedule *schedule)
{
    if (fbw_worker_is_active(schedule->worker) || schedule->ending.status != FBW_STATUS_OK ||
        schedule->pool->halted)
        return;
    if (++schedule->starts > STARTS_MAX) {
        schedule->ending.status = FBW_STATUS_SKIPPED;
        schedule->ending.reason = fbw_strdup("too many other pairs failed");
        return;
    }
    fbw_worker_pool_await_exits(
        schedule->pool); /* Exclusive-process mode allows a GPU one context. */
    schedule->worker = fbw_worker_pool_spawn(schedule->pool, schedule->indices, schedule->gpu_count,
                                             take_reply, schedule);
    fbw_worker_order(schedule->worker, (struct fbw_order){.verb = FBW_DO_OPEN_PEERS});
    fbw_worker_pool_wait(schedule->pool);
}

/* Rules out a pair that is not to be tried. */
static bool admit(const struct pair_schedule *schedule, struct fbw_link *link)
{
    if (schedule->pool->halted)
        set_status(link, FBW_STATUS_SKIPPED, schedule->pool->record->reason);
    else if (schedule->ending.status != FBW_STATUS_OK)
        set_status(link, schedule->ending.status, schedule->ending.reason);
    else if (schedule->failed_pairs[link->from] >= FAILED_PAIRS_A_GPU_MAX ||
             schedule->failed_pairs[link->to] >= FAILED_PAIRS_A_GPU_MAX)
        set_status(link, FBW_STATUS_SKIPPED, "one of its GPUs had failed in several other pairs");
    return link->status == FBW_STATUS_OK;
}

static size_t count_failed(struct fbw_link *const *links, size_t count)
{
    size_t failed = 0;
    for (size_t i = 0; i < count; i++)
        failed += has_failed(links[i]);
    return failed;
}

/* Runs the links side by side, a test at a time. False if a failure cut that short at `*test`. */
static bool run_tests(struct pair_schedule *schedule, struct fbw_link *const *links, size_t count,
                      enum fbw_test *test)
{
    for (; *test < FBW_TEST_COUNT; (*test)++) {
        if (fbw_tests[*test].phase != FBW_PHASE_PEER ||
            !fbw_plan_selects(schedule->pool->task->plan, *test))
            continue;
        ensure_worker(schedule);
        bool is_tried = !schedule->pool->halted && schedule->ending.status == FBW_STATUS_OK;
        for (size_t i = 0; i < count; i++)
            if (links[i]->status == FBW_STATUS_OK && admit(schedule, links[i]))
                fbw_worker_order(schedule->worker, (struct fbw_order){.verb = FBW_DO_PAIR,
                                                                      .gpu = links[i]->from,
                                                                      .peer = links[i]->to,
                                                                      .test = *test});
        fbw_worker_pool_wait(schedule->pool);
        if (is_tried && count_failed(links, count) > 0) {
            fbw_worker_stop(schedule->worker);
            return false;
        }
    }
    return true;
}

static void blame(struct pair_schedule *schedule, const struct fbw_link *link)
{
    schedule->failed_pairs[link->from]++;
    schedule->failed_pairs[link->to]++;
}

static void run_alone(struct pair_schedule *schedule, struct fbw_link *link, enum fbw_test test)
{
    set_status(link, FBW_STATUS_OK, NULL);
    if (!run_tests(schedule, &link, 1, &test))
        blame(schedule, link);
}

static void run_round(struct pair_schedule *schedule, struct fbw_link **links, size_t count)
{
    for (enum fbw_test test = 0; count > 0 && !run_tests(schedule, links, count, &test); test++) {
        bool failed_alone = count_failed(links, count) == 1;
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            if (!has_failed(links[i]))
                links[kept++] = links[i];
            else if (failed_alone)
                blame(schedule, links[i]);
            else
                run_alone(schedule, links[i], test);
        }
        count = kept;
    }
}

static void add_links(struct pair_schedule *schedule)
{
    struct fbw_node *node = schedule->pool->record;
    for (size_t from = 0; from < schedule->gpu_count; from++)
        for (size_t to = 0; to < schedule->gpu_count; to++)
            if (from != to)
                fbw_trace_link(
                    fbw_node_add_link(node, schedule->indices[from], schedule->indices[to]), node,
                    schedule->pool->locations);
    schedule->rounds = fbw_alloc(node->link_count, sizeof *schedule->rounds);
    schedule->round_count =
        fbw_plan_rounds(node->links, node->link_count, schedule->pool->locations, schedule->rounds);
}

static bool selects_pairs(const struct fbw_plan *plan)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].phase == FBW_PHASE_PEER && fbw_plan_selects(plan, test))
            return true;
    return false;
}

void fbw_measure_pairs(struct fbw_worker_pool *pool)
{
    struct fbw_node *node = pool->record;
    if (pool->halted || !selects_pairs(pool->task->plan))
        return;
    struct pair_schedule schedule = {.pool = pool};
    for (size_t i = 0; i < node->gpu_count; i++)
        if (fbw_may_load(pool->task->plan, &node->gpus[i]))
            schedule.indices[schedule.gpu_count++] = node->gpus[i].index;
    add_links(&schedule);

    for (size_t round = 0; round < schedule.round_count; round++) {
        struct fbw_link *links[FBW_GPUS_MAX / 2];
        size_t count = 0;
        for (size_t i = 0; i < node->link_count; i++)
            if (schedule.rounds[i] == round)
                links[count++] = &node->links[i];
        run_round(&schedule, links, count);
    }
    fbw_worker_stop(schedule.worker);
    fbw_gpu_clear(&schedule.ending);
    free(schedule.rounds);
}
