/* The CUDA runtime's calls on streams and events. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "tests/machines/context.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are NVIDIA's names. */
cudaError_t cudaDeviceSynchronize(void)
{
    const struct standin_context *context = standin_current();
    if (!context)
        return cudaPeekAtLastError();
    standin_await_gpu(context->gpu);
    return standin_outcome(cudaSuccess);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    (void)flags;
    const struct standin_context *context = standin_current();
    if (!context)
        return cudaPeekAtLastError();
    *stream = standin_stream_create(context->gpu);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    if (stream)
        standin_await_stream(stream);
    return standin_outcome(cudaSuccess);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return standin_has_finished(stream, stream->queued) ? standin_outcome(cudaSuccess)
                                                        : cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    (void)flags;
    if (event)
        standin_enqueue(stream, (struct standin_operation){.awaits = *event});
    return standin_outcome(event ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    (void)flags;
    const struct standin_context *context = standin_current();
    if (!context)
        return cudaPeekAtLastError();
    *event = fbw_copy(&(struct CUevent_st){.gpu = context->gpu, .time_s = NAN}, 1, sizeof **event);
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    if (!event || !stream || event->gpu != stream->gpu)
        return standin_outcome(cudaErrorInvalidResourceHandle);
    standin_enqueue(stream, (struct standin_operation){.records = event});
    return standin_outcome(cudaSuccess);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    if (event && event->stream)
        standin_await(event->stream, event->number);
    return standin_outcome(event ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return !event->stream || standin_has_finished(event->stream, event->number)
               ? standin_outcome(cudaSuccess)
               : cudaErrorNotReady;
}

/* Earlier recordings on the GPU's other streams still point to the event. */
cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    if (!event)
        return standin_outcome(cudaErrorInvalidResourceHandle);
    standin_await_gpu(event->gpu);
    free(event);
    return standin_outcome(cudaSuccess);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    if (!start || !end || !start->stream || !end->stream || start->gpu != end->gpu)
        return standin_outcome(cudaErrorInvalidResourceHandle);
    if (cudaEventQuery(start) == cudaErrorNotReady || cudaEventQuery(end) == cudaErrorNotReady)
        return cudaErrorNotReady;
    *ms = (float)(1e3 * (end->time_s - start->time_s));
    return standin_outcome(cudaSuccess);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
