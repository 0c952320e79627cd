#include "network/stream.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "network/arrivals.h"

enum { WINDOW = 32, FIRST_BYTES = 1 << 10, MOST_BYTES = 4 << 20 };
enum { MOST_WORDS = MOST_BYTES / sizeof(uint64_t) };

/* A window this long rides out a busy host's time slices, and drains quickly at the end. */
static const double window_wanted_s = 0.04;
static const double warm_up_share = 0.25;
static const double checking_share = 0.05; /* Of the stream's time. */
static const double nap_s = 0.0003, idle_poll_s = 0.00005;

static void *map(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return fbw_allocated(pages == MAP_FAILED ? NULL : pages);
}

struct fbw_mpi_stream_buffers fbw_mpi_stream_buffers_create(bool is_fast)
{
    struct fbw_mpi_stream_buffers buffers = {map(MOST_BYTES), map((size_t)WINDOW * MOST_BYTES)};
    for (uint64_t word = 0; word < MOST_WORDS; word++)
        buffers.pattern[word] = (word + 1) * 0x9E3779B97F4A7C15; /* Never 0, and never twice. */
    if (is_fast)
        memset(buffers.inboxes, 0, (size_t)WINDOW * MOST_BYTES);
    return buffers;
}

void fbw_mpi_stream_buffers_abandon(struct fbw_mpi_stream_buffers *buffers)
{
    buffers->inboxes = map((size_t)WINDOW * MOST_BYTES);
}

/* How long a hypervisor has withheld the average processor since the boot. */
static double stolen_s(void)
{
    char ticks[32];
    FILE *stat = fopen("/proc/stat", "re");
    if (!stat)
        return 0;
    bool is_known = fscanf(stat, "cpu %*s %*s %*s %*s %*s %*s %*s %31s", ticks) == 1;
    fclose(stat);
    double ticks_a_second = (double)(sysconf(_SC_CLK_TCK) * sysconf(_SC_NPROCESSORS_ONLN));
    return is_known ? strtod(ticks, NULL) / ticks_a_second : 0;
}

/* What either end knows of the stream's pace, and of its own share in it. */
struct pace {
    const struct fbw_mpi_stream *stream;
    double stolen_before_s, began_s, processor_began_s;
    double polled_s;        /* When MPI was last polled. */
    double ended_s[WINDOW]; /* When each slot's last message ended. */
    double window_s;        /* How long the newest whole window took. */
    double napped_s;
    double starved_s; /* We were away for so long that the window may have run dry. */
};

static struct pace begin_pace(const struct fbw_mpi_stream *stream)
{
    struct pace pace = {.stream = stream, .stolen_before_s = stolen_s()};
    pace.processor_began_s = fbw_processor_time_s();
    pace.polled_s = pace.began_s = fbw_now_s();
    for (int slot = 0; slot < WINDOW; slot++)
        pace.ended_s[slot] = pace.began_s;
    return pace;
}

/* The time since the warm-up ended, which is negative during it. */
static double warm_for_s(const struct pace *pace)
{
    return pace->polled_s - pace->began_s - warm_up_share * pace->stream->duration_s;
}

/* A receiver that sees only the end of the stream came late, and kept the sender waiting. Where
 * the kernel moves the data, no window rides out a pause of the whole machine. */
static bool was_disturbed(const struct pace *pace)
{
    double duration_s = pace->stream->duration_s, tolerated_s = 0.03 * duration_s;
    bool was_never_idle = fbw_processor_time_s() - pace->processor_began_s > pace->napped_s;
    return pace->starved_s > tolerated_s || pace->polled_s - pace->began_s < duration_s / 2 ||
           (pace->stream->uses_kernel &&
            (was_never_idle || stolen_s() - pace->stolen_before_s > tolerated_s));
}

/* Waits for the slot's message, and gives its size. */
static enum fbw_status await_slot(struct pace *pace, MPI_Request *requests, int slot, int *bytes,
                                  struct fbw_error *err)
{
    for (double waited_s = 0; waited_s < pace->stream->stall_s;) {
        int has_ended;
        MPI_Status status;
        double before_s = fbw_now_s();
        int answer = MPI_Test(&requests[slot], &has_ended, &status);
        double now_s = fbw_now_s();
        double gap_s = now_s - pace->polled_s;
        pace->polled_s = now_s;
        pace->starved_s += fmax(0, fmin(gap_s, warm_for_s(pace)) - 0.75 * pace->window_s);
        fbw_mpi_note_poll(pace->stream->polls, now_s);
        waited_s += fmin(gap_s, pace->stream->stall_s / 8); /* Our absence is not its silence. */
        if (answer != MPI_SUCCESS)
            return fbw_mpi_status(answer, err);
        if (has_ended) {
            pace->window_s = now_s - pace->ended_s[slot];
            pace->ended_s[slot] = now_s;
            return fbw_mpi_status(bytes ? MPI_Get_count(&status, MPI_BYTE, bytes) : answer, err);
        }
        if (pace->stream->uses_kernel && now_s - before_s < idle_poll_s) {
            fbw_sleep_s(nap_s);
            pace->napped_s += nap_s;
        }
    }
    fbw_error_set(err, "the data stopped for %g s", pace->stream->stall_s);
    return FBW_STATUS_TIMEOUT;
}

/* The size for the next window, from the rate at which the last one was taken. */
static int next_size(int bytes, double taken_bytes, double taken_s)
{
    double wanted = taken_bytes / taken_s * window_wanted_s / WINDOW;
    wanted = fmin(fmax(wanted, fmax(bytes / 2.0, FIRST_BYTES)), fmin(2.0 * bytes, MOST_BYTES));
    return (int)ceil(wanted / FIRST_BYTES) * FIRST_BYTES;
}

enum fbw_status fbw_mpi_stream_send(const struct fbw_mpi_stream *stream,
                                    struct fbw_mpi_stream_outcome *outcome, struct fbw_error *err)
{
    MPI_Request requests[WINDOW];
    int sizes[WINDOW] = {0};
    struct pace pace = begin_pace(stream);
    enum fbw_status status = FBW_STATUS_OK;
    int bytes = FIRST_BYTES;
    double sized_s = pace.began_s, taken_bytes = 0;
    /* A whole window of empty messages ends the stream, so that no receive is left over. */
    for (int sent = 0, empties = 0; status == FBW_STATUS_OK && empties < WINDOW; sent++) {
        int slot = sent % WINDOW;
        if (sent >= WINDOW)
            status = await_slot(&pace, requests, slot, NULL, err);
        taken_bytes += sizes[slot];
        if (slot == WINDOW - 1 && taken_bytes > 0) {
            bytes = next_size(bytes, taken_bytes, pace.polled_s - sized_s);
            sized_s = pace.polled_s;
            taken_bytes = 0;
        }
        sizes[slot] = pace.polled_s - pace.began_s < stream->duration_s ? bytes : 0;
        empties += sizes[slot] == 0;
        /* A synchronous send ends only once it is matched, so data cannot pile up on the way. */
        if (status == FBW_STATUS_OK)
            status = fbw_mpi_status(MPI_Issend(stream->buffers.pattern, sizes[slot], MPI_BYTE,
                                               stream->partner, stream->tag, MPI_COMM_WORLD,
                                               &requests[slot]),
                                    err);
    }
    for (int slot = 0; status == FBW_STATUS_OK && slot < WINDOW; slot++)
        status = await_slot(&pace, requests, slot, NULL, err);
    outcome->disturbed = was_disturbed(&pace);
    return status;
}

struct receiver {
    struct pace pace;
    MPI_Request requests[WINDOW];
    int unchecked_bytes[WINDOW];
    double checking_s;
    struct fbw_arrivals arrivals;
};

static uint64_t *inbox_of(const struct fbw_mpi_stream *stream, int slot)
{
    return stream->buffers.inboxes + (size_t)slot * MOST_WORDS;
}

/* It wipes the inbox, so that the next message cannot pass on this one's data. */
static double count_wrong_words(struct receiver *receiver, int slot)
{
    const struct fbw_mpi_stream *stream = receiver->pace.stream;
    uint64_t *inbox = inbox_of(stream, slot);
    size_t bytes = (size_t)receiver->unchecked_bytes[slot];
    double began_s = fbw_now_s(), wrong = 0;
    if (memcmp(inbox, stream->buffers.pattern, bytes) != 0)
        for (size_t word = 0; word < bytes / sizeof *inbox; word++)
            wrong += inbox[word] != stream->buffers.pattern[word];
    memset(inbox, 0, bytes);
    receiver->unchecked_bytes[slot] = 0;
    receiver->checking_s += fbw_now_s() - began_s;
    return wrong;
}

static enum fbw_status post_receive(struct receiver *receiver, int slot, struct fbw_error *err)
{
    const struct fbw_mpi_stream *stream = receiver->pace.stream;
    return fbw_mpi_status(MPI_Irecv(inbox_of(stream, slot), MOST_BYTES, MPI_BYTE, stream->partner,
                                    stream->tag, MPI_COMM_WORLD, &receiver->requests[slot]),
                          err);
}

/* One processor cannot check all that the fastest ports bring. So messages are checked as they come
 * only while that takes little time, and each inbox's last message afterwards. */
enum fbw_status fbw_mpi_stream_receive(const struct fbw_mpi_stream *stream,
                                       struct fbw_mpi_stream_outcome *outcome,
                                       struct fbw_error *err)
{
    struct receiver receiver = {.pace = begin_pace(stream)};
    enum fbw_status status = FBW_STATUS_OK;
    for (int slot = 0; status == FBW_STATUS_OK && slot < WINDOW; slot++)
        status = post_receive(&receiver, slot, err);
    for (int slot = 0, empties = 0; status == FBW_STATUS_OK && empties < WINDOW;
         slot = (slot + 1) % WINDOW) {
        int bytes = 0;
        status = await_slot(&receiver.pace, receiver.requests, slot, &bytes, err);
        empties += bytes == 0;
        if (bytes == 0)
            continue;
        outcome->bytes += bytes;
        receiver.unchecked_bytes[slot] = bytes;
        if (warm_for_s(&receiver.pace) > 0)
            fbw_arrivals_add(&receiver.arrivals, receiver.pace.polled_s, outcome->bytes);
        if (receiver.checking_s <=
            checking_share * (receiver.pace.polled_s - receiver.pace.began_s))
            outcome->mismatches += count_wrong_words(&receiver, slot);
        status = post_receive(&receiver, slot, err);
    }
    if (status != FBW_STATUS_OK)
        return status;
    outcome->disturbed = was_disturbed(&receiver.pace);
    double rate = fbw_arrivals_rate(&receiver.arrivals, stream->duration_s / 4);
    double lasted_s = fmax(receiver.pace.polled_s - receiver.pace.began_s, stream->duration_s);
    outcome->rate = (isnan(rate) ? outcome->bytes / lasted_s : rate) / 1e9;
    for (int slot = 0; slot < WINDOW; slot++)
        outcome->mismatches += count_wrong_words(&receiver, slot);
    return status;
}
