#include "agent/relay.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "agent/control.h"
#include "common/clock.h"
#include "common/memory.h"

enum { ROOT = 0, SLOTS = 8 };
enum { TAG_LINE, TAG_LAST_LINE, TAG_RELEASE };

static const double nap_s = 0.01;
static const double longest_nap_s = 0.1;
static const double longest_poll_s = 0.05; /* Rank 0 has workers of its own to look after. */

struct transfer {
    char *line; /* NULL while the slot is free. */
    MPI_Request request;
};

struct fbw_relay {
    FILE *out;
    int rank, ranks;
    int ranks_heard_out;
    struct transfer slots[SLOTS]; /* Other ranks than 0 use only the first. */
};

struct fbw_relay *fbw_relay_join(int ranks, FILE *out)
{
    int rank = ROOT;
    int size = 0;
    if (ranks > 0) {
        fbw_use_mpi_for_control();
        MPI_Init(NULL, NULL);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    }
    if (size != ranks)
        return NULL;
    struct fbw_relay *relay = fbw_alloc(1, sizeof *relay);
    *relay = (struct fbw_relay){.out = out, .rank = rank, .ranks = ranks, .ranks_heard_out = 1};
    return relay;
}

int fbw_relay_rank(const struct fbw_relay *relay)
{
    return relay->rank;
}

static void write_line(struct fbw_relay *relay, const char *line)
{
    fprintf(relay->out, "%s\n", line);
    fflush(relay->out);
}

/* Whether the slot's transfer has just ended. Rank 0 then writes the line out. */
static bool complete(struct fbw_relay *relay, struct transfer *slot)
{
    int ended = 0;
    MPI_Status status;
    bool failed = MPI_Test(&slot->request, &ended, &status) != MPI_SUCCESS;
    if (!ended)
        return false;
    if (relay->rank == ROOT && !failed) {
        write_line(relay, slot->line);
        relay->ranks_heard_out += status.MPI_TAG == TAG_LAST_LINE;
    }
    free(slot->line);
    slot->line = NULL;
    return true;
}

/* Whether a line was waiting. A sender that dies midway costs its slot and holds up no one. */
static bool begin_receiving(struct transfer *slot)
{
    int found = 0;
    int size = 0;
    MPI_Message message;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message, &status);
    if (!found)
        return false;
    MPI_Get_count(&status, MPI_CHAR, &size);
    slot->line = fbw_alloc((size_t)size + 1, 1);
    MPI_Imrecv(slot->line, size, MPI_CHAR, &message, &slot->request);
    return true;
}

static bool receive_some(struct fbw_relay *relay)
{
    bool moved = false;
    bool more_may_wait = true;
    for (struct transfer *slot = relay->slots; slot < relay->slots + SLOTS; slot++) {
        if (!slot->line && more_may_wait)
            more_may_wait = begin_receiving(slot);
        if (slot->line && complete(relay, slot))
            moved = true;
    }
    return moved;
}

bool fbw_relay_poll(struct fbw_relay *relay)
{
    if (relay->rank != ROOT)
        return !relay->slots->line || complete(relay, relay->slots);
    double deadline_s = fbw_now_s() + longest_poll_s;
    while (relay->ranks > 1 && receive_some(relay) && fbw_now_s() < deadline_s)
        continue;
    return true;
}

static void send_line(struct fbw_relay *relay, char *line, int tag)
{
    if (relay->rank == ROOT) {
        write_line(relay, line);
        free(line);
        return;
    }
    /* A synchronous send ends only once rank 0 has asked for it, so lines cannot pile up there. */
    relay->slots->line = line;
    MPI_Issend(line, (int)strlen(line), MPI_CHAR, ROOT, tag, MPI_COMM_WORLD,
               &relay->slots->request);
}

void fbw_relay_send(struct fbw_relay *relay, char *line)
{
    send_line(relay, line, TAG_LINE);
}

static void wait_until_free(struct fbw_relay *relay)
{
    while (!fbw_relay_poll(relay))
        fbw_sleep_s(nap_s);
}

static void hear_out_and_release(struct fbw_relay *relay)
{
    while (relay->ranks_heard_out < relay->ranks)
        if (!receive_some(relay))
            fbw_sleep_s(nap_s);
    for (int rank = 1; rank < relay->ranks; rank++)
        MPI_Send(NULL, 0, MPI_CHAR, rank, TAG_RELEASE, MPI_COMM_WORLD);
}

/* MPI_Finalize polls hard until the slowest rank arrives, which may be minutes away. */
static void await_release(void)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_CHAR, ROOT, TAG_RELEASE, MPI_COMM_WORLD, &request);
    double sleep_s = nap_s;
    for (int released = 0; !released;) {
        fbw_sleep_s(sleep_s);
        if (sleep_s < longest_nap_s)
            sleep_s += nap_s;
        MPI_Test(&request, &released, MPI_STATUS_IGNORE);
    }
}

void fbw_relay_leave(struct fbw_relay *relay, char *last_line)
{
    wait_until_free(relay);
    send_line(relay, last_line, TAG_LAST_LINE);
    wait_until_free(relay);
    if (relay->rank == ROOT)
        hear_out_and_release(relay);
    else
        await_release();
    if (relay->ranks > 0)
        MPI_Finalize();
    for (size_t i = 0; i < SLOTS; i++)
        free(relay->slots[i].line);
    free(relay);
}
