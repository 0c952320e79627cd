/* One direction of a transfer: a window of messages that is kept full for a fixed time. Messages
 * start small and grow until the window is as long as is wanted, so that a stream ends on time on
 * any link. On the fastest, 32 messages of 4 MiB are in flight. */
#ifndef FBW_NETWORK_STREAM_H
#define FBW_NETWORK_STREAM_H

#include <stdint.h>

#include "network/polling.h"

struct fbw_mpi_stream_buffers {
    uint64_t *pattern; /* What every message holds, from its start. */
    uint64_t *inboxes; /* One for each message of the window. */
};

struct fbw_mpi_stream {
    struct fbw_mpi_stream_buffers buffers;
    struct fbw_mpi_polls *polls; /* The caller's, in which the stream notes its own. */
    int partner, tag;
    double duration_s;
    double stall_s;   /* The longest wait for one message. */
    bool uses_kernel; /* As TCP does. It then sleeps when it is idle. */
};

struct fbw_mpi_stream_outcome {
    double rate; /* GB/s; only the receiver knows it, the bytes and the mismatches. */
    double bytes, mismatches;
    bool disturbed; /* This end's processor, and not the link, may have set the pace. */
};

/* A fast port reaches the ends of its inboxes at once, and must not wait for their pages. */
struct fbw_mpi_stream_buffers fbw_mpi_stream_buffers_create(bool is_fast);

/* After a failure MPI may still write to the inboxes, so they are left to it and replaced. */
void fbw_mpi_stream_buffers_abandon(struct fbw_mpi_stream_buffers *buffers);

enum fbw_status fbw_mpi_stream_send(const struct fbw_mpi_stream *stream,
                                    struct fbw_mpi_stream_outcome *outcome, struct fbw_error *err);
enum fbw_status fbw_mpi_stream_receive(const struct fbw_mpi_stream *stream,
                                       struct fbw_mpi_stream_outcome *outcome,
                                       struct fbw_error *err);

#endif
