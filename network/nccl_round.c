#include "network/nccl_round.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sysfs.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/process.h"
#include "network/counters.h"
#include "network/nccl/protocol.h"
#include "network/pinning.h"

/* Loading the library and opening a node's GPUs can be slow on a healthy node. */
enum { STARTING_PATIENCES = 3 };
static const double nap_s = 0.01;
static const double setup_per_rank_s = 0.01; /* NCCL's set-up grows with the communicator. */

/* MPI may still use it after a round that failed. */
static char id_line[FBW_NCCL_ID_LINE_BYTES];

struct nccl_rank {
    struct fbw_child child;
    json_t *last_word;
};

struct nccl_round {
    struct fbw_rank *rank;
    int first, total; /* Our ranks follow `first`, of `total` in the communicator. */
    const struct fbw_host_order *leader;
    struct nccl_rank *ranks;
    int count;
    MPI_Request *requests;
    int request_count;
    bool has_id, is_connected;
    long naps; /* Of this wait. Unlike the clock, they stand still while the job is suspended. */
    enum fbw_status status;
    struct fbw_error reason;
};

static bool is_with_us(const struct nccl_round *round, const struct fbw_host_order *member)
{
    return member->seats[0].meeting == round->rank->own->seats[0].meeting;
}

/* The leader's GPUs come first. */
static void number_ranks(struct nccl_round *round)
{
    const struct fbw_orders *orders = &round->rank->orders;
    const struct fbw_host_order *own = round->rank->own;
    FBW_EACH (member, orders->members, orders->count) {
        if (!is_with_us(round, member))
            continue;
        round->total += member->gpus;
        if (member->seats[0].leads)
            round->leader = member;
        if (!own->seats[0].leads && (member->seats[0].leads || member < own))
            round->first += member->gpus;
    }
}

static int start_rank(struct nccl_round *round, const char *program, int index)
{
    const struct fbw_orders *orders = &round->rank->orders;
    const struct fbw_host_order *own = round->rank->own;
    bool is_transfer = orders->traffic == FBW_GPU_TRAFFIC;
    struct fbw_strings argv = {0}, variables = {0};
    fbw_strings_add(&argv, program);
    fbw_strings_add(&argv, own->gpus == 0 ? "load" : is_transfer ? "transfer" : "all-reduce");
    fbw_strings_take(&argv, own->gpu ? fbw_strdup(own->gpu) : fbw_format("%d", index));
    fbw_strings_take(&argv, fbw_format("%d", round->first + index));
    fbw_strings_take(&argv, fbw_format("%d", round->total));
    fbw_strings_take(&argv, fbw_format("%d", orders->size_mib));
    fbw_strings_add(&variables, "HWLOC_COMPONENTS"); /* That was for our MPI. */
    if (is_transfer)
        fbw_pin_nccl(own, &variables);
    struct fbw_spawn spawn = {
        .argv = argv.items, .environment = variables.items, .with_input = true};
    int status = fbw_child_start(&round->ranks[index].child, &spawn, &round->reason);
    fbw_strings_clear(&argv);
    fbw_strings_clear(&variables);
    return status;
}

static void start_ranks(struct nccl_round *round)
{
    char *program;
    int status = fbw_find_program(FBW_NCCL_PROGRAM, &program, &round->reason);
    for (int index = 0; status == 0 && index < round->count; index++)
        status = start_rank(round, program, index);
    free(program);
    if (status < 0)
        round->status = FBW_STATUS_SKIPPED;
}

static void hand_id_to_ranks(struct nccl_round *round)
{
    round->has_id = true;
    for (int index = round->first == 0; index < round->count; index++)
        fbw_child_send(&round->ranks[index].child, id_line);
}

static void publish_id(struct nccl_round *round, const char *line)
{
    const struct fbw_rank *rank = round->rank;
    snprintf(id_line, sizeof id_line, "%s", line);
    FBW_EACH (member, rank->orders.members, rank->orders.count)
        if (is_with_us(round, member) && member != rank->own)
            MPI_Isend(id_line, sizeof id_line, MPI_CHAR, fbw_rank_of(rank, member), 0,
                      MPI_COMM_WORLD, &round->requests[round->request_count++]);
    hand_id_to_ranks(round);
}

static void take_last_word(struct nccl_round *round, struct nccl_rank *from, json_t *word)
{
    int status = FBW_STATUS_FAILED;
    struct fbw_error ignored;
    fbw_json_get_choice(word, "status", fbw_status_names, FBW_STATUS_COUNT, &status, &ignored);
    from->last_word = json_incref(word);
    if (status == FBW_STATUS_OK || round->status != FBW_STATUS_OK)
        return;
    const char *reason = json_string_value(json_object_get(word, "reason"));
    round->status = status;
    fbw_error_set(&round->reason, "%s", reason ? reason : "it gave no reason");
}

static void listen_to(struct nccl_round *round, struct nccl_rank *from)
{
    bool is_talking = fbw_child_read(&from->child, 0);
    for (const char *line; (line = fbw_child_line(&from->child));) {
        json_t *word;
        struct fbw_error ignored; /* NCCL's log comes here too. */
        if (fbw_json_parse(line, strlen(line), &word, &ignored) < 0)
            continue;
        if (json_object_get(word, "id") && !round->has_id)
            publish_id(round, line);
        if (json_object_get(word, "connected")) {
            round->is_connected = true;
            round->naps = 0;
        }
        if (json_object_get(word, "status") && !from->last_word)
            take_last_word(round, from, word);
        json_decref(word);
    }
    if (is_talking || from->last_word || round->status != FBW_STATUS_OK ||
        !fbw_child_wait(&from->child, 0))
        return;
    char *fate = fbw_child_fate(&from->child);
    round->status = fbw_child_is_blameless(&from->child) ? FBW_STATUS_SKIPPED : FBW_STATUS_FAILED;
    fbw_error_set(&round->reason, "NCCL's rank on GPU %td %s", from - round->ranks, fate);
    free(fate);
}

/* Whether anything is still awaited. */
static bool serve(struct nccl_round *round)
{
    int are_done = 0;
    if (round->request_count > 0)
        MPI_Testall(round->request_count, round->requests, &are_done, MPI_STATUSES_IGNORE);
    if (are_done && !round->has_id)
        hand_id_to_ranks(round);
    bool is_awaited = false;
    FBW_EACH (from, round->ranks, round->count) {
        listen_to(round, from);
        is_awaited |= !from->last_word;
    }
    return is_awaited && round->status == FBW_STATUS_OK;
}

static void give_up(struct nccl_round *round, double after_s)
{
    bool lacks_id = !round->has_id && round->leader != round->rank->own;
    round->status = lacks_id ? FBW_STATUS_SKIPPED : FBW_STATUS_TIMEOUT;
    if (lacks_id)
        fbw_error_set(&round->reason, "NCCL's ID did not come from %s", round->leader->host);
    else
        fbw_error_set(&round->reason, "NCCL did not %s in %.0f s",
                      round->is_connected ? "finish" : "connect its ranks", after_s);
}

static void await_ranks(struct nccl_round *round)
{
    struct fbw_rank *rank = round->rank;
    if (round->leader != rank->own)
        MPI_Irecv(id_line, sizeof id_line, MPI_CHAR, fbw_rank_of(rank, round->leader), 0,
                  MPI_COMM_WORLD, &round->requests[round->request_count++]);
    while (serve(round)) {
        double allowed_s =
            rank->orders.patience_s * (round->is_connected ? 1 : STARTING_PATIENCES) +
            setup_per_rank_s * round->total;
        if ((double)round->naps++ * nap_s > allowed_s)
            give_up(round, allowed_s);
        fbw_rank_beat(rank);
        fbw_sleep_s(nap_s);
    }
}

/* When the kernel kills one rank, another may be the first to fail. */
static void excuse_lack_of_memory(struct nccl_round *round, double oom_kills_before)
{
    bool has_failed = round->status == FBW_STATUS_FAILED || round->status == FBW_STATUS_TIMEOUT;
    if (!has_failed || !(fbw_count_oom_kills() > oom_kills_before))
        return;
    round->status = FBW_STATUS_SKIPPED;
    fbw_error_set(&round->reason, "a process was killed for lack of host memory; give the job 2 "
                                  "GiB a GPU, or all with --mem=0");
}

/* The least or the sum of what our ranks have said; NAN if none has. */
static double gathered(const struct nccl_round *round, const char *key, bool sums)
{
    double all = NAN;
    FBW_EACH (from, round->ranks, round->count) {
        const json_t *value = json_object_get(from->last_word, key);
        if (json_is_number(value))
            all = sums && !isnan(all) ? all + json_number_value(value)
                                      : fmin(all, json_number_value(value));
    }
    return all;
}

static char *reason_of(const struct nccl_round *round)
{
    return round->status == FBW_STATUS_OK ? NULL : fbw_format("%.240s", round->reason.text);
}

static void add_transfer(const struct nccl_round *round, struct fbw_port_counters *counters,
                         struct fbw_node *record)
{
    const struct fbw_host_order *own = round->rank->own;
    struct fbw_transfer *transfer = fbw_port_add_transfer(fbw_node_add_port(record, own->port));
    transfer->partner = fbw_strdup(fbw_rank_partner(round->rank, 0)->host);
    transfer->status = round->status;
    transfer->reason = reason_of(round);
    transfer->figures.send = gathered(round, "send", false);
    transfer->figures.receive = gathered(round, "receive", false);
    transfer->mismatches = gathered(round, "mismatches", true);
    /* NCCL's sockets are served by threads of the host, which set the pace of a fast interface. */
    transfer->disturbed = !own->rdma;
    fbw_port_counters_conclude(counters, own, gathered(round, "bytes", true), record->ports);
}

static void add_collective(const struct nccl_round *round, struct fbw_node *record)
{
    struct fbw_collective *collective = fbw_node_add_collective(record);
    collective->status = round->status;
    collective->reason = reason_of(round);
    collective->bus_rate =
        round->status == FBW_STATUS_OK ? gathered(round, "bus_rate", false) : NAN;
    collective->size_mib = round->rank->orders.size_mib;
    collective->mismatches = gathered(round, "mismatches", true);
    fbw_set_fact(&record->facts, FBW_FACT_DMA_BUF_SUPPORTED, gathered(round, "dma_buf", false));
    fbw_set_fact_text(&record->facts, FBW_FACT_NCCL_VERSION,
                      json_string_value(json_object_get(round->ranks->last_word, "version")));
}

void fbw_run_nccl_round(struct fbw_rank *rank)
{
    const struct fbw_host_order *own = rank->own;
    struct nccl_round round = {.rank = rank, .count = own->gpus > 0 ? own->gpus : 1};
    round.ranks = fbw_alloc((size_t)round.count, sizeof *round.ranks);
    round.requests = fbw_alloc(rank->orders.count, sizeof(MPI_Request));
    bool is_transfer = rank->orders.traffic == FBW_GPU_TRAFFIC;
    struct fbw_port_counters counters =
        is_transfer ? fbw_port_counters_read(own) : (struct fbw_port_counters){0};
    double oom_kills_before = fbw_count_oom_kills();
    number_ranks(&round);
    start_ranks(&round);
    if (round.status == FBW_STATUS_OK)
        await_ranks(&round);
    excuse_lack_of_memory(&round, oom_kills_before);

    struct fbw_node *record = fbw_node_create(own->host);
    if (is_transfer)
        add_transfer(&round, &counters, record);
    else
        add_collective(&round, record);
    fbw_rank_say(rank, FBW_EVENT_PARTIAL, own->seats[0].meeting, NULL, record);

    /* A rank that is through may still serve others' last steps, and ends by itself after that. */
    double deadline_s = fbw_now_s() + (round.status == FBW_STATUS_OK ? 2 : 0);
    FBW_EACH (from, round.ranks, round.count) {
        fbw_child_wait(&from->child, deadline_s);
        fbw_child_close(&from->child);
        json_decref(from->last_word);
    }
    free(round.ranks);
    free(round.requests);
}
