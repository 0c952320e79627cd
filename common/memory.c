#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *fbw_allocated(void *memory)
{
    if (!memory) {
        fputs("fleetbw: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *fbw_alloc(size_t count, size_t size)
{
    return fbw_allocated(calloc(count ? count : 1, size));
}

void *fbw_copy(const void *items, size_t count, size_t size)
{
    return count ? memcpy(fbw_alloc(count, size), items, count * size) : NULL;
}

void *fbw_grow(void *items, size_t count, size_t size)
{
    /* The capacity is the next power of two, so the array is full when the count is one. */
    if (!items || (count & (count - 1)) == 0)
        items = fbw_allocated(reallocarray(items, count ? 2 * count : 1, size));
    memset((char *)items + count * size, 0, size);
    return items;
}

void fbw_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}
