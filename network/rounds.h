/* Transfers from host memory over MPI, round after round. */
#ifndef FBW_NETWORK_ROUNDS_H
#define FBW_NETWORK_ROUNDS_H

#include "network/rank.h"
#include "network/stream.h"

/* Says each meeting's outcome as it ends, and returns when the last round's time is up. */
void fbw_run_rounds(struct fbw_rank *rank, struct fbw_mpi_stream_buffers buffers);

#endif
