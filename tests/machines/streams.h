/* The GPUs' queues. Operations run in stream order, streams side by side, and copies share the
 * links that they cross. The model moves on only while some thread waits for it. */
#ifndef STANDIN_STREAMS_H
#define STANDIN_STREAMS_H

#include "kernels/launch.h"
#include "tests/machines/machine.h"

/* The tags are those behind cudaStream_t and cudaEvent_t. */
struct CUstream_st {
    int gpu;
    struct standin_operation *first, *last;
    unsigned long queued, finished;
};

struct CUevent_st {
    int gpu;
    cudaStream_t stream;  /* Of its last recording; NULL if there was none. */
    unsigned long number; /* That recording's place in the stream. */
    double time_s;
};

struct standin_operation {
    double left_s;   /* If it has its links to itself. */
    double gb_per_s; /* Likewise. */
    struct {
        bool is_used;
        int gpu;
    } host_links[STANDIN_DIRECTIONS];
    struct standin_effect effect;
    struct fbw_work work;
    void (*finish)(const struct standin_operation *operation); /* Its effect on memory. */

    cudaEvent_t records;
    struct CUevent_st awaits; /* As it was recorded when the wait was queued. */
    const volatile uint32_t *gate;
    uint32_t ticket;

    /* Set when it is queued. */
    int gpu;
    double queued_s;
    struct standin_operation *next;
};

cudaStream_t standin_stream_create(int gpu);
void standin_enqueue(cudaStream_t stream, struct standin_operation operation);

/* Wait for the stream's `number`-th operation, for all of its, or for all of a GPU's. */
void standin_await(cudaStream_t stream, unsigned long number);
void standin_await_stream(cudaStream_t stream);
void standin_await_gpu(int gpu);

/* Whether that operation has finished by now. */
bool standin_has_finished(cudaStream_t stream, unsigned long number);

/* The error of a failed operation. As in CUDA, it spoils the whole process. */
cudaError_t standin_sticky_error(void);

#endif
