/* Queues a launch or a copy: how long it takes, which links it crosses and what goes wrong. */
#ifndef STANDIN_WORK_H
#define STANDIN_WORK_H

#include "tests/machines/context.h"

struct standin_work {
    const char *step;    /* Its own name, under which faults are described. */
    bool is_copy_engine; /* Else it is a kernel. */
    double bytes;        /* Moved within the GPU, at `gb_per_s`; */
    double gb_per_s;
    double seconds; /* or the time that it takes without moving any. */
    void (*finish)(const struct standin_operation *operation);
};

/* The buffers of `arguments` decide whether it crosses a link. */
cudaError_t standin_queue(struct standin_work work, const struct fbw_work *arguments,
                          cudaStream_t stream);

/* How long a kernel takes beside the other processes on its GPU. */
double standin_with_time_slices(int gpu, double seconds);

/* What a fault on one "sm" or "gib" does, without counting a step. */
struct standin_effect standin_part_effect(int gpu, const char *part, size_t number);

/* For `finish`: a plain copy, and the flipped word that any write may end with. */
void standin_finish_copy(const struct standin_operation *operation);
void standin_flip_output(const struct standin_operation *operation);

#endif
