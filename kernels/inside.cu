/* Kernels that look at one part of the GPU: its arithmetic, its latency and each SM. */
#include "kernels/kernel.cuh"

enum { NODE_WORDS = FBW_CHASE_NODE_BYTES / sizeof(uint32_t) };
enum { TURN_THREADS = 1024, TURN_LOADS = 8 }; /* Enough in flight to fill one SM's port. */

static __global__ void iterate(uint4 *to, const float4 *from, uint32_t rounds)
{
    float4 input = from[thread_number()], x = input;
#pragma unroll 64
    for (uint32_t done = 0; done < rounds; done++)
        x = make_float4(fbw_iterate(x.x), fbw_iterate(x.y), fbw_iterate(x.z), fbw_iterate(x.w));
    to[thread_number()] =
        make_uint4(fbw_iterated_word(input.x, x.x), fbw_iterated_word(input.y, x.y),
                   fbw_iterated_word(input.z, x.z), fbw_iterated_word(input.w, x.w));
}

static __global__ void chain(uint32_t *to, uint32_t nodes)
{
    to[thread_number() * NODE_WORDS] = fbw_next_node(thread_number(), nodes);
}

/* The mask keeps a corrupt link inside the buffer, where it shows as a wrong sum. */
static __global__ void chase(const uint32_t *from, uint32_t nodes, struct fbw_counters *counters)
{
    uint32_t node = counters->node;
    uint64_t sum = 0;
    for (int step = 0; step < FBW_CHASE_STEPS; step++) {
        node = __ldcg(&from[(node & (nodes - 1)) * NODE_WORDS]);
        sum += node;
    }
    counters->node = node;
    counters->sums[0].read += sum;
}

/* Only blocks that already run hold tickets, so the wait ends however blocks are scheduled. */
static __device__ int await_turn(uint32_t sm, struct fbw_counters *counters)
{
    int ticket = take_ticket(sm, counters);
    while (ticket >= 0 && *(volatile int *)&counters->turn != ticket)
        __nanosleep(2000);
    return ticket;
}

static __global__ void __launch_bounds__(TURN_THREADS, 1)
    sm_turns(const uint4 *__restrict__ from, uint32_t count, int turns,
             struct fbw_counters *counters)
{
    __shared__ int turn;
    uint32_t sm = sm_number();
    if (threadIdx.x == 0)
        turn = await_turn(sm, counters);
    __syncthreads();
    if (turn < 0)
        return;
    from += (size_t)(turn % turns) * count;
    uint64_t sum = 0, start_ns = now_ns();
    for (uint32_t first = threadIdx.x; first < count; first += TURN_LOADS * TURN_THREADS) {
        uint4 held[TURN_LOADS] = {};
#pragma unroll
        for (int load = 0; load < TURN_LOADS; load++)
            if (first + load * TURN_THREADS < count)
                held[load] = from[first + load * TURN_THREADS];
        for (uint4 words : held)
            sum += sum_of(words);
    }
    add_up(&warp_sum(counters)->read, sum);
    __syncthreads();
    if (threadIdx.x == 0) {
        counters->sm_elapsed_ns[sm] = now_ns() - start_ns;
        atomicAdd(&counters->turn, 1);
    }
}

void fbw_launch_fma(const struct fbw_work *work, cudaStream_t stream)
{
    iterate<<<covering_blocks(work->bytes, FBW_BLOCK), FBW_BLOCK, 0, stream>>>(
        (uint4 *)work->to, (const float4 *)work->from, work->repeats);
}

void fbw_launch_chain(const struct fbw_work *work, cudaStream_t stream)
{
    uint32_t nodes = work->bytes / FBW_CHASE_NODE_BYTES;
    chain<<<nodes / FBW_BLOCK, FBW_BLOCK, 0, stream>>>((uint32_t *)work->to, nodes);
}

void fbw_launch_chase(const struct fbw_work *work, cudaStream_t stream)
{
    chase<<<1, 1, 0, stream>>>((const uint32_t *)work->from, work->bytes / FBW_CHASE_NODE_BYTES,
                               work->counters);
}

void fbw_launch_sm_turns(const struct fbw_work *work, cudaStream_t stream)
{
    sm_turns<<<4 * work->sm_count, TURN_THREADS, 0, stream>>>(
        (const uint4 *)work->from, work->bytes / sizeof(uint4), work->sm_count, work->counters);
}
