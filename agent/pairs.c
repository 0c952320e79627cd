/* Every ordered pair of GPUs, in rounds of pairs that cannot disturb each other.
 *
 * One pair's hang or error can take down the others of its round, so a pair is blamed only if it
 * failed alone; otherwise each is tried again by itself. If none fails then, the failure is the
 * node's. A limit on each GPU's failed pairs, and one on the worker's restarts, bound what a broken
 * node can cost. */
#include <stdlib.h>

#include "agent/peer_worker.h"
#include "agent/stages.h"
#include "common/memory.h"

enum { FAILED_PAIRS_A_GPU_MAX = 3 };

struct pair_schedule {
    struct fbw_worker_pool *pool;
    struct fbw_peer_worker peers;
    int failed_pairs[FBW_GPUS_MAX]; /* By GPU index. */
    size_t *rounds;                 /* Of each of the record's links. */
    size_t round_count;
    char *shared_failure; /* The first reason of a pair that was then tried alone. */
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
    struct fbw_worker_pool *pool = context;
    struct fbw_link *link = fbw_node_link(pool->record, order->gpu, order->peer);
    fbw_results_merge(&link->results, &reply->gpu.results);
    set_status(link, reply->gpu.status, reply->gpu.reason);
    if (link->status == FBW_STATUS_OK && order->verb == FBW_DO_CONNECT)
        link->direct = reply->direct;
    else if (link->status == FBW_STATUS_OK)
        pool->progress.done += pool->progress.done < pool->progress.total;
}

/* Why the pair is not to be tried, or NULL. */
static const char *find_obstacle(struct pair_schedule *schedule, const struct fbw_link *link)
{
    if (schedule->failed_pairs[link->from] >= FAILED_PAIRS_A_GPU_MAX ||
        schedule->failed_pairs[link->to] >= FAILED_PAIRS_A_GPU_MAX)
        return "one of its GPUs had failed in several other pairs";
    if (!fbw_peer_worker_ensure(&schedule->peers))
        return schedule->peers.refusal;
    if (!fbw_peer_worker_has(&schedule->peers, link->from) ||
        !fbw_peer_worker_has(&schedule->peers, link->to))
        return "one of its GPUs could not be opened again after a pair had failed";
    return NULL;
}

static size_t count_failed(struct fbw_link *const *links, size_t count)
{
    size_t failed = 0;
    for (size_t i = 0; i < count; i++)
        failed += has_failed(links[i]);
    return failed;
}

static void skip_obstructed(struct pair_schedule *schedule, struct fbw_link *const *links,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *obstacle =
            links[i]->status == FBW_STATUS_OK ? find_obstacle(schedule, links[i]) : NULL;
        if (obstacle)
            set_status(links[i], FBW_STATUS_SKIPPED, obstacle);
    }
}

/* Gives one order for each link that is still ok. If any fails, it stops the worker and is false.
 */
static bool run_step(struct pair_schedule *schedule, struct fbw_link *const *links, size_t count,
                     enum fbw_verb verb, enum fbw_test test)
{
    for (size_t i = 0; i < count; i++) {
        struct fbw_order order = {
            .verb = verb, .gpu = links[i]->from, .peer = links[i]->to, .test = test};
        if (links[i]->status == FBW_STATUS_OK)
            fbw_worker_order(schedule->peers.worker, order);
    }
    fbw_worker_pool_wait(schedule->pool);
    if (count_failed(links, count) == 0)
        return true;
    fbw_worker_stop(schedule->peers.worker);
    return false;
}

/* Runs the links side by side, a test at a time. False if a failure cut that short at `*test`. The
 * worker may be new at any test, so each begins by connecting, which is quick the second time. */
static bool run_tests(struct pair_schedule *schedule, struct fbw_link *const *links, size_t count,
                      enum fbw_test *test)
{
    for (; *test < FBW_TEST_COUNT; (*test)++) {
        if (fbw_tests[*test].phase != FBW_PHASE_PEER ||
            !fbw_plan_selects(schedule->pool->task->plan, *test))
            continue;
        skip_obstructed(schedule, links, count);
        if (!run_step(schedule, links, count, FBW_DO_CONNECT, *test) ||
            !run_step(schedule, links, count, FBW_DO_PAIR, *test))
            return false;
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
    if (has_failed(link) && !schedule->shared_failure)
        schedule->shared_failure = fbw_strdup(link->reason);
    set_status(link, FBW_STATUS_OK, NULL);
    if (!run_tests(schedule, &link, 1, &test))
        blame(schedule, link);
}

static void run_side_by_side(struct pair_schedule *schedule, struct fbw_link **links, size_t count)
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

/* Pairs without peer access all copy through host memory, so each of them runs by itself. So does
 * one that fails to connect, which may have been another's doing. */
static void run_round(struct pair_schedule *schedule, struct fbw_link **links, size_t count)
{
    size_t direct = 0;
    skip_obstructed(schedule, links, count);
    run_step(schedule, links, count, FBW_DO_CONNECT, 0);
    for (size_t i = 0; i < count; i++) {
        if (links[i]->status == FBW_STATUS_OK && links[i]->direct > 0)
            links[direct++] = links[i];
        else if (links[i]->status != FBW_STATUS_SKIPPED)
            run_alone(schedule, links[i], 0);
    }
    run_side_by_side(schedule, links, direct);
}

static void add_links(struct pair_schedule *schedule)
{
    struct fbw_node *node = schedule->pool->record;
    const struct fbw_peer_worker *peers = &schedule->peers;
    for (size_t from = 0; from < peers->gpu_count; from++)
        for (size_t to = 0; to < peers->gpu_count; to++)
            if (from != to)
                fbw_trace_link(fbw_node_add_link(node, peers->indices[from], peers->indices[to]),
                               node, schedule->pool->locations);
    schedule->rounds = fbw_alloc(node->link_count, sizeof *schedule->rounds);
    schedule->round_count =
        fbw_plan_rounds(node->links, node->link_count, schedule->pool->locations, schedule->rounds);
}

static void record_shared_failure(const struct pair_schedule *schedule)
{
    struct fbw_node *node = schedule->pool->record;
    bool has_culprit = false;
    FBW_EACH (link, node->links, node->link_count)
        has_culprit |= has_failed(link);
    json_t *reasons = json_array();
    if (schedule->shared_failure && !has_culprit)
        json_array_append_new(reasons, fbw_json_text(schedule->shared_failure));
    fbw_set_fact_json(&node->facts, FBW_FACT_PEER_FAILURES, reasons);
}

static bool selects_pairs(const struct fbw_plan *plan)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].phase == FBW_PHASE_PEER && fbw_plan_selects(plan, test))
            return true;
    return false;
}

void fbw_measure_pairs(struct fbw_worker_pool *pool, struct fbw_monitor *monitor)
{
    struct fbw_node *node = pool->record;
    if (pool->halted || !selects_pairs(pool->task->plan))
        return;
    struct pair_schedule schedule = {.pool = pool, .peers = {pool, take_reply, .context = pool}};
    for (size_t i = 0; i < node->gpu_count; i++)
        if (fbw_may_load(pool->task->plan, &node->gpus[i]))
            schedule.peers.indices[schedule.peers.gpu_count++] = node->gpus[i].index;
    /* First, because a GPU that will not open has failed, and a failed GPU has no pairs. */
    fbw_peer_worker_ensure(&schedule.peers);
    add_links(&schedule);

    for (size_t round = 0; round < schedule.round_count; round++) {
        struct fbw_link *links[FBW_GPUS_MAX / 2];
        size_t count = 0;
        for (size_t i = 0; i < node->link_count; i++)
            if (schedule.rounds[i] == round)
                links[count++] = &node->links[i];
        run_round(&schedule, links, count);
    }
    if (node->link_count > 0)
        record_shared_failure(&schedule);
    fbw_monitor_collect(monitor);
    fbw_peer_worker_clear(&schedule.peers);
    free(schedule.shared_failure);
    free(schedule.rounds);
}
