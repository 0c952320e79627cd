#include "kernels/sizing.h"

size_t fbw_power_of_two_within(size_t limit)
{
    while (limit & (limit - 1))
        limit &= limit - 1;
    return limit;
}

int fbw_size_buffers(size_t wanted_bytes, size_t free_bytes, size_t l2_bytes, size_t *buffer_bytes,
                     struct fbw_error *err)
{
    size_t least_bytes = FBW_BUFFER_BYTES_MIN;
    while (least_bytes < 8 * l2_bytes && least_bytes < wanted_bytes)
        least_bytes *= 2;
    size_t needed_bytes = FBW_BUFFERS * least_bytes + FBW_RESERVE_BYTES;
    if (free_bytes < needed_bytes)
        return fbw_fail(err, "the GPU has %zu MiB free and needs %zu; stop what else runs on it",
                        free_bytes / FBW_MIB, needed_bytes / FBW_MIB);
    size_t share_bytes = (free_bytes - FBW_RESERVE_BYTES) / FBW_BUFFERS;
    *buffer_bytes = fbw_power_of_two_within(fbw_smaller(share_bytes, wanted_bytes));
    return 0;
}
