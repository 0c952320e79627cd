/* Ranks leave MPI_Init together, and from then on keep to a timetable. So the pairs of a round run
 * at once without a barrier, which one dead node would break. */
#include "network/rounds.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/stats.h"
#include "network/counters.h"
#include "network/pinning.h"
#include "network/stream.h"

/* The timetable of a round, from its start. */
static const double greeting_ends_s = 1.1, round_s = 1.25;
static const double streams_begin_s[2] = {0.12, 0.66}, stream_s = 0.42;
static const double pinging_s = 0.02, stall_s = 1, nap_s = 0.001;

enum { PINGS_MAX = 256 };
enum step { GREETING, PING, FIRST_STREAM, SECOND_STREAM, SUMMARY, STEP_COUNT };

/* What one end has seen, and tells the other. */
struct summary {
    double receive, latency_us, mismatches;
    double disturbed, latency_disturbed;
};

/* MPI may hold on to a failed meeting's buffers, so such a meeting is never freed. */
struct meeting {
    struct fbw_mpi_stream stream;
    struct fbw_mpi_polls polls;
    int round;
    bool leads;
    double begins_s, received_bytes;
    struct summary own, partners;
    int ping;
};

static int tag_of(const struct meeting *meeting, enum step step)
{
    return meeting->round * STEP_COUNT + (int)step;
}

static void sleep_until(double time_s)
{
    fbw_sleep_s(fmax(0, time_s - fbw_now_s()));
}

static enum fbw_status swap_summaries(struct meeting *meeting, enum step step, double deadline_s,
                                      struct fbw_error *err)
{
    MPI_Request requests[2];
    int partner = meeting->stream.partner, tag = tag_of(meeting, step);
    int answer = MPI_Irecv(&meeting->partners, sizeof meeting->partners, MPI_BYTE, partner, tag,
                           MPI_COMM_WORLD, &requests[0]);
    if (answer == MPI_SUCCESS)
        answer = MPI_Isend(&meeting->own, sizeof meeting->own, MPI_BYTE, partner, tag,
                           MPI_COMM_WORLD, &requests[1]);
    return answer == MPI_SUCCESS
               ? fbw_mpi_await(&meeting->polls, requests, 2, deadline_s, nap_s, err)
               : fbw_mpi_status(answer, err);
}

static enum fbw_status pass_ping(struct meeting *meeting, bool sends, struct fbw_error *err)
{
    MPI_Request request;
    int partner = meeting->stream.partner, tag = tag_of(meeting, PING);
    int answer =
        sends ? MPI_Isend(&meeting->ping, 1, MPI_INT, partner, tag, MPI_COMM_WORLD, &request)
              : MPI_Irecv(&meeting->ping, 1, MPI_INT, partner, tag, MPI_COMM_WORLD, &request);
    return answer == MPI_SUCCESS
               ? fbw_mpi_await(&meeting->polls, &request, 1, fbw_now_s() + stall_s, 0, err)
               : fbw_mpi_status(answer, err);
}

/* The leader's ping says whether another follows. Both ends spin, so one that had a processor for
 * only part of the time was kept waiting for it. */
static enum fbw_status measure_latency(struct meeting *meeting, struct fbw_error *err)
{
    double trips_s[PINGS_MAX];
    size_t count = 0;
    double began_s = fbw_now_s(), processor_began_s = fbw_processor_time_s();
    enum fbw_status status;
    do {
        double sent_s = fbw_now_s();
        meeting->ping = count + 1 < PINGS_MAX && sent_s - began_s < pinging_s;
        status = pass_ping(meeting, meeting->leads, err);
        if (status == FBW_STATUS_OK)
            status = pass_ping(meeting, !meeting->leads, err);
        trips_s[count++] = fbw_now_s() - sent_s;
    } while (status == FBW_STATUS_OK && meeting->ping && count < PINGS_MAX);
    meeting->own.latency_us = meeting->leads ? fbw_median(trips_s, count) / 2 * 1e6 : NAN;
    meeting->own.latency_disturbed =
        fbw_processor_time_s() - processor_began_s < 0.9 * (fbw_now_s() - began_s);
    return status;
}

static enum fbw_status run_stream(struct meeting *meeting, enum step step, struct fbw_error *err)
{
    struct fbw_mpi_stream_outcome outcome = {0};
    bool sends = meeting->leads == (step == FIRST_STREAM);
    meeting->stream.tag = tag_of(meeting, step);
    sleep_until(meeting->begins_s + streams_begin_s[step - FIRST_STREAM]);
    enum fbw_status status = sends ? fbw_mpi_stream_send(&meeting->stream, &outcome, err)
                                   : fbw_mpi_stream_receive(&meeting->stream, &outcome, err);
    meeting->own.disturbed += outcome.disturbed;
    meeting->own.mismatches += outcome.mismatches;
    meeting->received_bytes += outcome.bytes;
    if (!sends)
        meeting->own.receive = outcome.rate;
    return status;
}

/* No partner waits for a rank that comes too late or is held up, and that says nothing of either
 * port. */
static enum fbw_status hold(struct meeting *meeting, struct fbw_error *err)
{
    double due_s = meeting->begins_s + greeting_ends_s, soonest_s = fbw_now_s() + stall_s / 4;
    meeting->polls.last_s = fbw_now_s();
    enum fbw_status status = swap_summaries(meeting, GREETING, fmax(due_s, soonest_s), err);
    if (status == FBW_STATUS_FAILED)
        fbw_error_prefix(err, "no connection could be made");
    if (status == FBW_STATUS_OK)
        status = measure_latency(meeting, err);
    for (enum step step = FIRST_STREAM; status == FBW_STATUS_OK && step <= SECOND_STREAM; step++)
        status = run_stream(meeting, step, err);
    if (status == FBW_STATUS_OK)
        status = swap_summaries(meeting, SUMMARY, fbw_now_s() + stall_s, err);
    bool came_late = status != FBW_STATUS_OK && soonest_s > due_s;
    bool was_held_up = status == FBW_STATUS_TIMEOUT && meeting->polls.longest_gap_s > stall_s / 2;
    return came_late || was_held_up ? FBW_STATUS_LOST : status;
}

static void take_figures(const struct meeting *meeting, struct fbw_transfer *transfer)
{
    const struct summary *own = &meeting->own, *partners = &meeting->partners;
    transfer->figures =
        (struct fbw_port_figures){.send = partners->receive,
                                  .receive = own->receive,
                                  .latency_us = fmin(own->latency_us, partners->latency_us)};
    transfer->disturbed = own->disturbed + partners->disturbed > 0;
    transfer->latency_disturbed = own->latency_disturbed + partners->latency_disturbed > 0;
}

static void meet(struct fbw_rank *rank, int round, double begins_s,
                 struct fbw_mpi_stream_buffers *buffers)
{
    const struct fbw_host_order *own = rank->own, *partner = fbw_rank_partner(rank, round);
    struct meeting *meeting = fbw_alloc(1, sizeof *meeting);
    *meeting = (struct meeting){.stream = {.buffers = *buffers,
                                           .polls = &meeting->polls,
                                           .partner = fbw_rank_of(rank, partner),
                                           .duration_s = stream_s,
                                           .stall_s = stall_s,
                                           .uses_kernel = !own->rdma},
                                .round = round,
                                .leads = own->seats[round].leads,
                                .begins_s = begins_s};
    struct fbw_node *record = fbw_node_create(own->host);
    struct fbw_transfer *transfer = fbw_port_add_transfer(fbw_node_add_port(record, own->port));
    struct fbw_port_counters counters = fbw_port_counters_read(own);
    transfer->partner = fbw_strdup(partner->host);
    struct fbw_error err = {"the interface has no IPv4 address"};
    transfer->status = fbw_port_lacks_address(own) ? FBW_STATUS_FAILED : hold(meeting, &err);
    transfer->mismatches = meeting->own.mismatches;
    fbw_port_counters_conclude(&counters, own, meeting->received_bytes, record->ports);
    if (transfer->status == FBW_STATUS_OK) {
        take_figures(meeting, transfer);
        free(meeting);
    } else {
        transfer->reason = fbw_strdup(err.text);
        fbw_mpi_stream_buffers_abandon(buffers);
    }
    fbw_rank_say(rank, FBW_EVENT_PARTIAL, own->seats[round].meeting, NULL, record);
}

void fbw_run_rounds(struct fbw_rank *rank, struct fbw_mpi_stream_buffers buffers)
{
    double began_s = rank->joined_s;
    for (int round = 0; round < rank->orders.rounds; round++) {
        sleep_until(began_s + round * round_s);
        if (fbw_rank_partner(rank, round))
            meet(rank, round, began_s + round * round_s, &buffers);
        fbw_rank_beat(rank);
    }
    /* MPI_Finalize would take a processor from those who still measure. */
    sleep_until(began_s + (rank->orders.rounds - 1) * round_s + streams_begin_s[1] + stream_s);
}
