/* Waiting for MPI with a deadline. MPI moves data only while it is polled. */
#ifndef FBW_NETWORK_POLLING_H
#define FBW_NETWORK_POLLING_H

#include <mpi.h>

#include "common/error.h"
#include "common/result.h"

/* A long gap between two polls shows that this process was stopped, starved or swapped out. */
struct fbw_mpi_polls {
    double last_s, longest_gap_s;
};

void fbw_mpi_note_poll(struct fbw_mpi_polls *polls, double now_s);

/* Turns an MPI function's answer into a status, and leaves MPI's words in `err`. */
enum fbw_status fbw_mpi_status(int answer, struct fbw_error *err);

/* Waits for all the requests, sleeping `nap_s` between polls. With 0 it only yields. */
enum fbw_status fbw_mpi_await(struct fbw_mpi_polls *polls, MPI_Request *requests, int count,
                              double deadline_s, double nap_s, struct fbw_error *err);

#endif
