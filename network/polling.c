#include "network/polling.h"

#include <math.h>
#include <sched.h>

#include "common/clock.h"

/* After a time without a processor, MPI needs some polls to take in what has come meanwhile. */
enum { LATE_POLLS_MAX = 8 };

void fbw_mpi_note_poll(struct fbw_mpi_polls *polls, double now_s)
{
    polls->longest_gap_s = fmax(polls->longest_gap_s, now_s - polls->last_s);
    polls->last_s = now_s;
}

enum fbw_status fbw_mpi_status(int answer, struct fbw_error *err)
{
    if (answer == MPI_SUCCESS)
        return FBW_STATUS_OK;
    char words[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(answer, words, &length);
    fbw_error_set(err, "MPI answered '%.120s'", words);
    return FBW_STATUS_FAILED;
}

enum fbw_status fbw_mpi_await(struct fbw_mpi_polls *polls, MPI_Request *requests, int count,
                              double deadline_s, double nap_s, struct fbw_error *err)
{
    for (int late_polls = 0; late_polls < LATE_POLLS_MAX;) {
        int are_done;
        int answer = MPI_Testall(count, requests, &are_done, MPI_STATUSES_IGNORE);
        if (answer != MPI_SUCCESS || are_done)
            return fbw_mpi_status(answer, err);
        fbw_mpi_note_poll(polls, fbw_now_s());
        late_polls += polls->last_s > deadline_s;
        if (nap_s > 0)
            fbw_sleep_s(nap_s);
        else
            sched_yield();
    }
    fbw_error_set(err, "nothing came from the partner");
    return FBW_STATUS_TIMEOUT;
}
