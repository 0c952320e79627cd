#include "tests/machines/buffers.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/memory.h"
#include "kernels/sizing.h"
#include "tests/machines/clock.h"
#include "tests/machines/context.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct standin_buffer *buffers;
static size_t buffer_count;
static _Atomic uintptr_t next_address = (uintptr_t)1 << 60; /* The processor cannot reach it. */

static struct standin_buffer *find(const void *address)
{
    FBW_EACH (buffer, buffers, buffer_count)
        if ((uintptr_t)address - buffer->start < buffer->bytes)
            return buffer;
    return NULL;
}

static struct standin_buffer look_up(const void *address, bool forgets)
{
    pthread_mutex_lock(&lock);
    struct standin_buffer *found = find(address);
    struct standin_buffer buffer = found ? *found : (struct standin_buffer){.gpu = STANDIN_HOST};
    if (found && forgets)
        *found = buffers[--buffer_count];
    pthread_mutex_unlock(&lock);
    return buffer;
}

struct standin_buffer standin_buffer_at(const void *address)
{
    return look_up(address, false);
}

static void remember(struct standin_buffer buffer)
{
    pthread_mutex_lock(&lock);
    *FBW_APPEND(buffers, buffer_count) = buffer;
    pthread_mutex_unlock(&lock);
}

static void *allocate(struct standin_buffer buffer)
{
    buffer.is_real = buffer.bytes < FBW_MIB;
    buffer.start = buffer.is_real ? (uintptr_t)fbw_alloc(1, buffer.bytes)
                                  : atomic_fetch_add(&next_address, buffer.bytes + FBW_MIB);
    remember(buffer);
    return (void *)buffer.start; /* NOLINT(performance-no-int-to-ptr) */
}

static int pin(size_t bytes)
{
    const struct standin_context *context = standin_current();
    standin_spend("pin_gib", (double)bytes / FBW_GIB);
    return context ? standin_step(context->gpu, "pin").error : (int)cudaPeekAtLastError();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are NVIDIA's names. */
cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    const struct standin_context *context = standin_current();
    if (!context)
        return cudaPeekAtLastError();
    size_t used_bytes = standin_used_bytes(context->gpu);
    *total_bytes = (size_t)(standin_number(context->gpu, "memory", "total_mib") -
                            standin_number(context->gpu, "memory", "reserved_mib")) *
                   FBW_MIB;
    *free_bytes = *total_bytes - fbw_smaller(used_bytes, *total_bytes);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **start, size_t bytes)
{
    size_t free_bytes = 0, total_bytes = 0;
    if (cudaMemGetInfo(&free_bytes, &total_bytes))
        return cudaPeekAtLastError();
    struct standin_context *context = standin_current();
    int error = bytes > free_bytes ? cudaErrorMemoryAllocation
                                   : standin_step(context->gpu, "allocate").error;
    if (error)
        return standin_outcome(error);
    standin_spend("allocate_gib", (double)bytes / FBW_GIB);
    *start = allocate((struct standin_buffer){
        .bytes = bytes, .gpu = context->gpu, .gpu_offset = context->allocated_bytes});
    standin_set_allocated(context, context->allocated_bytes + bytes);
    return cudaSuccess;
}

cudaError_t cudaFree(void *start)
{
    struct standin_buffer buffer = look_up(start, true);
    if (buffer.gpu != STANDIN_HOST) {
        struct standin_context *context = standin_context_of(buffer.gpu);
        standin_await_gpu(buffer.gpu);
        standin_spend("free_gib", (double)buffer.bytes / FBW_GIB);
        standin_set_allocated(context, context->allocated_bytes - buffer.bytes);
    }
    if (buffer.is_real)
        free(start);
    return standin_outcome(start && !buffer.bytes ? cudaErrorInvalidValue : cudaSuccess);
}

cudaError_t cudaHostAlloc(void **start, size_t bytes, unsigned flags)
{
    (void)flags;
    int error = pin(bytes);
    if (!error)
        *start = allocate((struct standin_buffer){.bytes = bytes, .gpu = STANDIN_HOST});
    return standin_outcome(error);
}

cudaError_t cudaFreeHost(void *start)
{
    return cudaFree(start);
}

cudaError_t cudaHostRegister(void *start, size_t bytes, unsigned flags)
{
    (void)flags;
    int error = standin_buffer_at(start).bytes ? cudaErrorHostMemoryAlreadyRegistered : pin(bytes);
    if (!error)
        remember((struct standin_buffer){(uintptr_t)start, bytes, .gpu = STANDIN_HOST});
    return standin_outcome(error);
}

cudaError_t cudaHostUnregister(void *start)
{
    size_t bytes = look_up(start, true).bytes;
    standin_spend("unpin_gib", (double)bytes / FBW_GIB);
    return standin_outcome(bytes ? cudaSuccess : cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaHostGetDevicePointer(void **seen, void *start, unsigned flags)
{
    (void)flags;
    *seen = start;
    return standin_outcome(standin_buffer_at(start).bytes ? cudaSuccess : cudaErrorInvalidValue);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
