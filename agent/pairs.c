/* The peer worker, led through every ordered pair in rounds.
 *
 * A failure spoils the whole process, so the worker is restarted after each. One pair's hang or
 * error can also take down the others of its round, so a pair is blamed only if it failed alone;
 * otherwise each is tried again by itself. Two limits bound what a broken node can cost. */
#include <stdlib.h>

#include "agent/stages.h"
#include "common/memory.h"

enum { STARTS_MAX = 10, FAILED_PAIRS_A_GPU_MAX = 3 };

struct tour {
    struct fbw_crew *crew;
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
    struct tour *tour = context;
    if (order->verb == FBW_DO_OPEN_PEERS) {
        fbw_gpu_merge(&tour->ending, &reply->gpu);
        /* A worker that we had to abandon may still hold the GPUs. */
        if (tour->ending.status != FBW_STATUS_OK && tour->starts > 1)
            tour->ending.status = FBW_STATUS_SKIPPED;
        return;
    }
    struct fbw_link *link = fbw_node_link(tour->crew->record, order->gpu, order->peer);
    fbw_results_merge(&link->results, &reply->gpu.results);
    set_status(link, reply->gpu.status, reply->gpu.reason);
    if (link->status == FBW_STATUS_OK) {
        link->direct = reply->direct;
        tour->crew->progress.done += tour->crew->progress.done < tour->crew->progress.total;
    }
}

static void ensure_worker(struct tour *tour)
{
    if (fbw_worker_serves(tour->worker) || tour->ending.status != FBW_STATUS_OK ||
        tour->crew->halted)
        return;
    if (++tour->starts > STARTS_MAX) {
        tour->ending.status = FBW_STATUS_SKIPPED;
        tour->ending.reason = fbw_strdup("too many other pairs failed");
        return;
    }
    fbw_crew_settle(tour->crew); /* Exclusive-process mode allows a GPU one context. */
    tour->worker = fbw_crew_hire(tour->crew, tour->indices, tour->gpu_count, take_reply, tour);
    fbw_worker_order(tour->worker, (struct fbw_order){.verb = FBW_DO_OPEN_PEERS});
    fbw_crew_wait(tour->crew);
}

/* Rules out a pair that is not to be tried. */
static bool admit(const struct tour *tour, struct fbw_link *link)
{
    if (tour->crew->halted)
        set_status(link, FBW_STATUS_SKIPPED, tour->crew->record->reason);
    else if (tour->ending.status != FBW_STATUS_OK)
        set_status(link, tour->ending.status, tour->ending.reason);
    else if (tour->failed_pairs[link->from] >= FAILED_PAIRS_A_GPU_MAX ||
             tour->failed_pairs[link->to] >= FAILED_PAIRS_A_GPU_MAX)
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
static bool run_tests(struct tour *tour, struct fbw_link *const *links, size_t count,
                      enum fbw_test *test)
{
    for (; *test < FBW_TEST_COUNT; (*test)++) {
        if (fbw_tests[*test].phase != FBW_PHASE_PEER ||
            !fbw_plan_selects(tour->crew->task->plan, *test))
            continue;
        ensure_worker(tour);
        bool is_tried = !tour->crew->halted && tour->ending.status == FBW_STATUS_OK;
        for (size_t i = 0; i < count; i++)
            if (links[i]->status == FBW_STATUS_OK && admit(tour, links[i]))
                fbw_worker_order(tour->worker, (struct fbw_order){.verb = FBW_DO_PAIR,
                                                                  .gpu = links[i]->from,
                                                                  .peer = links[i]->to,
                                                                  .test = *test});
        fbw_crew_wait(tour->crew);
        if (is_tried && count_failed(links, count) > 0) {
            fbw_worker_dismiss(tour->worker);
            return false;
        }
    }
    return true;
}

static void blame(struct tour *tour, const struct fbw_link *link)
{
    tour->failed_pairs[link->from]++;
    tour->failed_pairs[link->to]++;
}

static void run_alone(struct tour *tour, struct fbw_link *link, enum fbw_test test)
{
    set_status(link, FBW_STATUS_OK, NULL);
    if (!run_tests(tour, &link, 1, &test))
        blame(tour, link);
}

static void run_round(struct tour *tour, struct fbw_link **links, size_t count)
{
    for (enum fbw_test test = 0; count > 0 && !run_tests(tour, links, count, &test); test++) {
        bool failed_alone = count_failed(links, count) == 1;
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            if (!has_failed(links[i]))
                links[kept++] = links[i];
            else if (failed_alone)
                blame(tour, links[i]);
            else
                run_alone(tour, links[i], test);
        }
        count = kept;
    }
}

static void add_links(struct tour *tour)
{
    struct fbw_node *node = tour->crew->record;
    for (size_t from = 0; from < tour->gpu_count; from++)
        for (size_t to = 0; to < tour->gpu_count; to++)
            if (from != to)
                fbw_trace_link(fbw_node_add_link(node, tour->indices[from], tour->indices[to]),
                               node, tour->crew->places);
    tour->rounds = fbw_alloc(node->link_count, sizeof *tour->rounds);
    tour->round_count =
        fbw_plan_rounds(node->links, node->link_count, tour->crew->places, tour->rounds);
}

static bool selects_pairs(const struct fbw_plan *plan)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_tests[test].phase == FBW_PHASE_PEER && fbw_plan_selects(plan, test))
            return true;
    return false;
}

void fbw_measure_pairs(struct fbw_crew *crew)
{
    struct fbw_node *node = crew->record;
    if (crew->halted || !selects_pairs(crew->task->plan))
        return;
    struct tour tour = {.crew = crew};
    for (size_t i = 0; i < node->gpu_count; i++)
        if (fbw_may_load(crew->task->plan, &node->gpus[i]))
            tour.indices[tour.gpu_count++] = node->gpus[i].index;
    add_links(&tour);

    for (size_t round = 0; round < tour.round_count; round++) {
        struct fbw_link *links[FBW_GPUS_MAX / 2];
        size_t count = 0;
        for (size_t i = 0; i < node->link_count; i++)
            if (tour.rounds[i] == round)
                links[count++] = &node->links[i];
        run_round(&tour, links, count);
    }
    fbw_worker_dismiss(tour.worker);
    fbw_gpu_clear(&tour.ending);
    free(tour.rounds);
}
