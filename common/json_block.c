#include "common/json_block.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/file.h"
#include "common/memory.h"

/* The block's size for each byte of text. What does not fit comes from malloc. */
enum { BYTES_A_BYTE = 16 };

/* Jansson's allocator takes no context, so this cannot be an argument. */
static _Thread_local struct block {
    char *start;
    size_t size, used;
    bool is_filling;
} block;

static void *allocate(size_t size)
{
    size_t room = (size / alignof(max_align_t) + 1) * alignof(max_align_t);
    if (!block.is_filling || room > block.size - block.used)
        return malloc(size);
    block.used += room;
    return block.start + block.used - room;
}

static void release(void *memory)
{
    if ((uintptr_t)memory - (uintptr_t)block.start >= block.size)
        free(memory);
}

/* Before any thread starts. Outside fbw_json_lend the two are just malloc and free. */
__attribute__((constructor)) static void install(void)
{
    json_set_alloc_funcs(allocate, release);
}

int fbw_json_lend(const char *path, size_t limit, fbw_json_reader *read, void *context,
                  struct fbw_error *err)
{
    char *text;
    size_t size;
    if (fbw_read_file(path, limit, &text, &size, err) < 0)
        return -1;

    json_t *object;
    block = (struct block){.size = (size + 1) * BYTES_A_BYTE, .is_filling = true};
    block.start = fbw_allocated(malloc(block.size));
    int status = fbw_json_parse(text, size, &object, err);
    block.is_filling = false;
    free(text);
    if (status == 0)
        status = read(object, context, err);
    json_decref(object);
    free(block.start);
    block = (struct block){0};
    return status < 0 ? fbw_fail_in(err, "%s", path) : 0;
}
