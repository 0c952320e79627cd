#include "tests/machines/contents.h"

#include <stdbool.h>
#include <stdlib.h>

#include "common/memory.h"

struct extent {
    uintptr_t start, end;
    uintptr_t origin; /* Where the image's first word is, or would be. */
    struct fbw_image image;
};

static struct extent *extents; /* They do not overlap, and are in no order. */
static size_t extent_count;

static bool holds(const struct extent *extent, uintptr_t origin, struct fbw_image image)
{
    return extent->origin == origin && memcmp(&extent->image, &image, sizeof image) == 0;
}

static struct extent clip(struct extent extent, uintptr_t start, uintptr_t end)
{
    extent.start = extent.start > start ? extent.start : start;
    extent.end = extent.end < end ? extent.end : end;
    return extent;
}

static void add(struct extent added)
{
    if (added.start >= added.end)
        return;
    FBW_EACH (extent, extents, extent_count) {
        if (extent->end == added.start && holds(extent, added.origin, added.image)) {
            extent->end = added.end;
            return;
        }
    }
    *FBW_APPEND(extents, extent_count) = added;
}

void standin_contents_erase(const void *to, size_t bytes)
{
    uintptr_t start = (uintptr_t)to, end = start + bytes;
    for (size_t i = extent_count; i-- > 0;) {
        struct extent old = extents[i];
        if (old.end <= start || old.start >= end)
            continue;
        extents[i] = extents[--extent_count];
        add(clip(old, 0, start));
        add(clip(old, end, UINTPTR_MAX));
    }
}

void standin_contents_write(const void *to, size_t bytes, struct fbw_image image)
{
    standin_contents_erase(to, bytes);
    add((struct extent){(uintptr_t)to, (uintptr_t)to + bytes, (uintptr_t)to, image});
}

void standin_contents_copy(const void *to, const void *from, size_t bytes, standin_change *change,
                           const void *context)
{
    uintptr_t shift = (uintptr_t)to - (uintptr_t)from;
    struct extent *parts = NULL;
    size_t count = 0;
    FBW_EACH (extent, extents, extent_count) {
        struct extent part = clip(*extent, (uintptr_t)from, (uintptr_t)from + bytes);
        if (part.start < part.end)
            *FBW_APPEND(parts, count) =
                (struct extent){part.start + shift, part.end + shift, part.origin + shift,
                                change ? change(part.image, context) : part.image};
    }
    standin_contents_erase(to, bytes);
    FBW_EACH (part, parts, count)
        add(*part);
    free(parts);
}

size_t standin_contents_count_wrong(const void *from, size_t bytes, struct fbw_image image)
{
    size_t wrong_bytes = bytes;
    FBW_EACH (extent, extents, extent_count) {
        struct extent part = clip(*extent, (uintptr_t)from, (uintptr_t)from + bytes);
        if (part.start < part.end && holds(&part, (uintptr_t)from, image))
            wrong_bytes -= part.end - part.start;
    }
    return wrong_bytes / sizeof(uint32_t);
}

struct fbw_image standin_contents_at(const void *address)
{
    FBW_EACH (extent, extents, extent_count)
        if (extent->start <= (uintptr_t)address && (uintptr_t)address < extent->end)
            return extent->image;
    return (struct fbw_image){0};
}
