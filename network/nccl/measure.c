#include "network/nccl/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/stats.h"

/* Buffers repeat a block whose length is prime, so that a misplaced chunk shows. */
enum { BLOCK_FLOATS = 1048573, BATCHES = 3, REPEATS_MAX = 50 };
static const double batch_s = 0.15;

enum operation { ALL_REDUCE, SEND, RECEIVE };

static void *pointer(CUdeviceptr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): NCCL takes CUDA's addresses so. */
}

/* The sum of the sources of `ranks` ranks from `first` on. These are small whole numbers, which
 * floats add up exactly and in any order for 65,000 ranks. The block is the caller's. */
static float *block_of_sums(int first, int ranks)
{
    float *block = fbw_alloc(BLOCK_FLOATS, sizeof *block);
    int of_ranks = 0;
    for (int rank = first; rank < first + ranks; rank++)
        of_ranks += 1 + rank % 7;
    for (unsigned i = 0; i < BLOCK_FLOATS; i++)
        block[i] = (float)(ranks * (int)((i * 2654435761U >> 16) % 251) + of_ranks);
    return block;
}

static size_t floats_at(const struct fbw_nccl_rank *rank, size_t first)
{
    return rank->count - first < BLOCK_FLOATS ? rank->count - first : BLOCK_FLOATS;
}

int fbw_nccl_prepare(struct fbw_nccl_rank *rank)
{
    struct fbw_nccl *nccl = &rank->nccl;
    CUresult result = nccl->cuStreamCreate(&rank->stream, CU_STREAM_NON_BLOCKING);
    CUdeviceptr *buffers[] = {&rank->source, &rank->target, &rank->scratch};
    size_t counts[] = {rank->count, rank->count, 1};
    for (size_t i = 0; result == CUDA_SUCCESS && i < FBW_COUNT(buffers); i++)
        result = nccl->cuMemAlloc(buffers[i], counts[i] * sizeof(float));
    float *block = block_of_sums(rank->rank, 1);
    for (size_t first = 0; result == CUDA_SUCCESS && first < rank->count; first += BLOCK_FLOATS)
        result = nccl->cuMemcpyHtoD(rank->source + first * sizeof(float), block,
                                    floats_at(rank, first) * sizeof(float));
    free(block);
    return fbw_nccl_check_cuda(nccl, "fill its buffers",
                               result ? result : nccl->cuCtxSynchronize());
}

static ncclResult_t enqueue(struct fbw_nccl_rank *rank, enum operation operation)
{
    const struct fbw_nccl *nccl = &rank->nccl;
    void *source = pointer(rank->source), *target = pointer(rank->target);
    if (operation == ALL_REDUCE)
        return nccl->ncclAllReduce(source, target, rank->count, ncclFloat, ncclSum,
                                   rank->communicator, rank->stream);
    if (operation == SEND)
        return nccl->ncclSend(source, rank->count, ncclFloat, !rank->rank, rank->communicator,
                              rank->stream);
    return nccl->ncclRecv(target, rank->count, ncclFloat, !rank->rank, rank->communicator,
                          rank->stream);
}

/* Gives the time of one operation, of `repeats` that follow each other without a gap. */
static int time_batch(struct fbw_nccl_rank *rank, enum operation operation, int repeats,
                      double *each_s)
{
    struct fbw_nccl *nccl = &rank->nccl;
    double began_s = fbw_now_s();
    for (int i = 0; i < repeats; i++)
        if (fbw_nccl_check(nccl, "start its operation", enqueue(rank, operation)) < 0)
            return -1;
    CUresult result = nccl->cuStreamSynchronize(rank->stream);
    *each_s = (fbw_now_s() - began_s) / repeats;
    return fbw_nccl_check_cuda(nccl, "finish NCCL's operation", result);
}

/* Every rank must repeat as often as the others. This is also a barrier. */
static int agree_on_most(struct fbw_nccl_rank *rank, float *value)
{
    struct fbw_nccl *nccl = &rank->nccl;
    void *scratch = pointer(rank->scratch);
    const char *step = "agree with the other ranks";
    if (fbw_nccl_check_cuda(nccl, step, nccl->cuMemcpyHtoD(rank->scratch, value, sizeof *value)) <
            0 ||
        fbw_nccl_check_cuda(nccl, step, nccl->cuCtxSynchronize()) < 0 ||
        fbw_nccl_check(nccl, step,
                       nccl->ncclAllReduce(scratch, scratch, 1, ncclFloat, ncclMax,
                                           rank->communicator, rank->stream)) < 0 ||
        fbw_nccl_check_cuda(nccl, step, nccl->cuStreamSynchronize(rank->stream)) < 0)
        return -1;
    return fbw_nccl_check_cuda(nccl, step, nccl->cuMemcpyDtoH(value, rank->scratch, sizeof *value));
}

/* The first operation makes the connections, and the second shows how many fit in a batch. The
 * target is wiped after those, so that what it holds in the end is the timed operations' work. */
static int measure(struct fbw_nccl_rank *rank, enum operation operation, double *rate,
                   double *operations)
{
    struct fbw_nccl *nccl = &rank->nccl;
    double each_s[BATCHES];
    for (int trial = 0; trial < 2; trial++)
        if (time_batch(rank, operation, 1, each_s) < 0)
            return -1;
    if (fbw_nccl_check_cuda(nccl, "wipe its buffer",
                            nccl->cuMemsetD8(rank->target, 0, rank->count * sizeof(float))) < 0)
        return -1;
    float slowest_s = (float)each_s[0];
    if (agree_on_most(rank, &slowest_s) < 0)
        return -1;
    int repeats = (int)fmin(ceil(batch_s / slowest_s), REPEATS_MAX);
    size_t batches = slowest_s > BATCHES * batch_s ? 1 : BATCHES;
    for (size_t i = 0; i < batches; i++)
        if (time_batch(rank, operation, repeats, &each_s[i]) < 0)
            return -1;
    *rate = (double)(rank->count * sizeof(float)) / fbw_median(each_s, batches) / 1e9;
    *operations = 2 + (double)batches * repeats;
    return 0;
}

static int verify(struct fbw_nccl_rank *rank, int first_rank, int ranks, json_t *answer)
{
    float *expected = block_of_sums(first_rank, ranks);
    float *found = fbw_alloc(BLOCK_FLOATS, sizeof *found);
    double wrong = 0;
    CUresult result = CUDA_SUCCESS;
    for (size_t first = 0; result == CUDA_SUCCESS && first < rank->count; first += BLOCK_FLOATS) {
        size_t count = floats_at(rank, first);
        result = rank->nccl.cuMemcpyDtoH(found, rank->target + first * sizeof(float),
                                         count * sizeof(float));
        for (size_t i = 0; result == CUDA_SUCCESS && i < count; i++)
            wrong += found[i] != expected[i];
    }
    free(expected);
    free(found);
    fbw_json_put(answer, "mismatches", fbw_json_number(wrong));
    return fbw_nccl_check_cuda(&rank->nccl, "read its buffer", result);
}

int fbw_nccl_all_reduce(struct fbw_nccl_rank *rank, json_t *answer)
{
    double rate, operations;
    if (measure(rank, ALL_REDUCE, &rate, &operations) < 0)
        return -1;
    fbw_json_put(answer, "bus_rate", fbw_json_number(rate * 2 * (rank->ranks - 1) / rank->ranks));
    return verify(rank, 0, rank->ranks, answer);
}

int fbw_nccl_transfer(struct fbw_nccl_rank *rank, json_t *answer)
{
    for (int sender = 0; sender < 2; sender++) {
        bool sends = sender == rank->rank;
        double rate, operations;
        if (measure(rank, sends ? SEND : RECEIVE, &rate, &operations) < 0 ||
            (!sends && verify(rank, sender, 1, answer) < 0))
            return -1;
        fbw_json_put(answer, sends ? "send" : "receive", fbw_json_number(rate));
        if (!sends)
            fbw_json_put(answer, "bytes",
                         fbw_json_number(operations * (double)(rank->count * sizeof(float))));
    }
    return 0;
}
