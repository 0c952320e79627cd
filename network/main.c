/* fleetbw-network: one rank of a launch that measures the network. It is disposable: whatever the
 * site's transports do to it, the agents' records are already stored. common/orders.h has its
 * arguments. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sysexits.h>
#include <unistd.h>

#include "network/nccl_round.h"
#include "network/pinning.h"
#include "network/rounds.h"

static int serve(struct fbw_rank *rank, struct fbw_error *err)
{
    const struct fbw_orders *orders = &rank->orders;
    bool is_over_mpi = orders->traffic == FBW_HOST_TRAFFIC, uses_mpi = fbw_orders_need_mpi(orders);
    /* The coordinator ends a stalled launch long before this. It is for when that is gone too. */
    alarm(60 + 8 * (unsigned)orders->patience_s + (unsigned)orders->count);
    fbw_rank_say(rank, FBW_EVENT_STARTED, 0, getenv("SLURM_STEP_ID"), NULL);
    fbw_pin_to_numa_node(rank->own);
    if (is_over_mpi)
        fbw_pin_mpi(rank->own);
    else
        fbw_pin_mpi_for_control();
    /* Nodes take different times for this, so it must be over when their timetable begins. */
    struct fbw_mpi_stream_buffers buffers = {0};
    if (is_over_mpi && orders->rounds > 0)
        buffers = fbw_mpi_stream_buffers_create(rank->own->rdma);
    if (uses_mpi && fbw_rank_join(rank, err) < 0)
        return -1;

    fbw_rank_say(rank, FBW_EVENT_JOINED, 0, NULL, NULL);
    if (orders->rounds > 0 && is_over_mpi)
        fbw_run_rounds(rank, buffers);
    else if (orders->rounds > 0)
        fbw_run_nccl_round(rank);
    fbw_rank_say(rank, FBW_EVENT_RECORD, 0, NULL, fbw_node_create(rank->own->host));
    if (uses_mpi)
        MPI_Finalize();
    return 0;
}

#ifdef __SANITIZE_ADDRESS__
/* Open MPI leaks from plugins that it has unloaded, and keeps the buffers of failed meetings. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
#endif

int main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* A launcher that is killed leaves its ranks running. */
    struct fbw_rank rank = {0};
    struct fbw_error err = {"`fleetbw run` starts this program"};
    int status = EX_USAGE;
    if (argc > 4 && fbw_orders_from_arguments(argv + 1, &rank.orders, &err) == 0 &&
        fbw_rank_identify(&rank, &err) == 0)
        status = serve(&rank, &err) < 0 ? EX_UNAVAILABLE : EXIT_SUCCESS;
    if (status != EXIT_SUCCESS)
        fprintf(stderr, FBW_NETWORK_PROGRAM ": %s\n", err.text);
    fbw_rank_clear(&rank);
    return status;
}
