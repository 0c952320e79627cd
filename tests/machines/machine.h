/* A described machine: what tests/e2e/described.py wrote to $FLEETBW_SYSROOT/machine.json, and the
 * driver's state, which all the node's workers share. docs/machines.md gives the format.
 *
 * GPUs are numbered as in the description; STANDIN_NODE asks about the machine itself. */
#ifndef STANDIN_MACHINE_H
#define STANDIN_MACHINE_H

#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { STANDIN_NODE = -1, STANDIN_GPUS_MAX = 16, STANDIN_PROCESSES_MAX = 16 };
enum standin_direction { STANDIN_UP, STANDIN_DOWN, STANDIN_DIRECTIONS };

/* Declare `name` as the linker's --wrap replacement of `function`, or as the function replaced. */
#define STANDIN_REPLACES(function, name) __typeof__(function)(name) __asm__("__wrap_" #function)
#define STANDIN_ORIGINAL(function, name) __typeof__(function)(name) __asm__("__real_" #function)

int standin_gpu_count(void);

/* A member as it stands now, or NULL. With a NULL section it is the GPU's or the machine's own. */
const json_t *standin_answer(int gpu, const char *section, const char *key);
double standin_number(int gpu, const char *section, const char *key); /* 0 if it is absent. */

/* What a fault does to one call, launch or copy. */
struct standin_effect {
    int error;
    double speed; /* As a share of the healthy rate. */
    bool flips;
};

/* Carries out the answer's Xid, hang or crash, and returns the rest of it. */
struct standin_effect standin_apply(int gpu, const json_t *answer);

/* Counts a step of CUDA's, and applies the fault that the description has for it. */
struct standin_effect standin_step(int gpu, const char *step);

/* Whether the GPU's latest input was a product's operands, which NVML's answers may follow. */
void standin_set_multiplying(int gpu, bool is_multiplying);

/* The Xids raised on the GPU so far, in order; 0 past the last. */
unsigned standin_xid(int gpu, size_t index);

/* A worker that holds a context. It leaves the list when it exits, however it does so. */
struct standin_process {
    int pid;
    size_t bytes;
};
void standin_join(int gpu);
void standin_leave(int gpu);
void standin_hold_bytes(int gpu, size_t bytes);
size_t standin_workers(int gpu, struct standin_process workers[STANDIN_PROCESSES_MAX]);

/* A real process takes tenths of a second to come, and a modelled one no time at all. So a thread
 * that polls the GPU's processes is given one whole look at each newcomer, unless it has died. */
void standin_count_poll(int gpu);
void standin_await_poll(int gpu);

/* The sum of a member over the GPU's other processes, and over our workers too for memory. */
double standin_others_total(int gpu, const char *key);
size_t standin_used_bytes(int gpu);

/* The driver's one lock. Close the descriptor to release it. */
int standin_lock_driver(void);

/* Until when some worker is copying over the GPU's host link, on the real monotonic clock. */
_Atomic double *standin_copying_until_s(int gpu, enum standin_direction direction);

#endif
