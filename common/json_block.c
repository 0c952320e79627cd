#include "common/json_block.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* The block's size for each byte of text. What does not fit comes from malloc. */
enum { BYTES_A_BYTE = 16 };

/* Jansson's allocator takes no context, so this cannot be an argument. */
static _Thread_local struct block {
    char *start;
    size_t size, used;
    bool is_filling, has_overflowed;
} block;

static void *allocate(size_t size)
{
    size_t room = (size / alignof(max_align_t) + 1) * alignof(max_align_t);
    if (!block.is_filling)
        return malloc(size);
    if (room > block.size - block.used) {
        block.has_overflowed = true;
        return malloc(size);
    }
    block.used += room;
    return block.start + block.used - room;
}

static bool is_in_block(const void *memory)
{
    return (uintptr_t)memory - (uintptr_t)block.start < block.size;
}

static void release(void *memory)
{
    if (!is_in_block(memory))
        free(memory);
}

void fbw_json_block_install(void)
{
    json_set_alloc_funcs(allocate, release);
}

/* Fails if the text does not parse. Otherwise `*status` is the reader's. */
static int parse_and_read(const char *text, size_t size, fbw_json_reader *read, void *context,
                          int *status, struct fbw_error *err)
{
    json_t *object;
    block = (struct block){.size = (size + 1) * BYTES_A_BYTE, .is_filling = true};
    block.start = fbw_allocated(malloc(block.size));
    int parsed = fbw_json_parse(text, size, &object, err);
    block.is_filling = false;
    if (parsed == 0)
        *status = read(object, context, err);
    if (block.has_overflowed || !is_in_block(object))
        json_decref(object);
    free(block.start);
    block = (struct block){0};
    return parsed;
}

/* Counts by punctuation, which is quick and errs only on the high side. */
static int check_limits(const char *text, size_t size, struct fbw_error *err)
{
    if (size <= FBW_JSON_CONTAINERS_MAX)
        return 0;
    size_t commas = 0, containers = 0;
    for (size_t i = 0; i < size; i++) {
        commas += text[i] == ',';
        containers += text[i] == '{' || text[i] == '[';
    }
    if (containers > FBW_JSON_CONTAINERS_MAX)
        return fbw_fail(err, "it has more than the limit of %d objects and lists",
                        FBW_JSON_CONTAINERS_MAX);
    if (commas + containers > FBW_JSON_VALUES_MAX)
        return fbw_fail(err, "it has more than the limit of %d values", FBW_JSON_VALUES_MAX);
    return 0;
}

/* The length of the string, number or word that starts here; 0 at punctuation. */
static size_t token_length(const char *token)
{
    if (*token != '"')
        return strcspn(token, "{}[],:\" \t\r\n");
    size_t length = 1;
    while (token[length] && token[length] != '"')
        length += token[length] == '\\' && token[length + 1] ? 2 : 1;
    return length + (token[length] == '"');
}

/* Overwrites each value that Jansson refuses with {}, and each such key with question marks. */
static void blank_odd_values(char *text)
{
    for (char *token = text + strcspn(text, "{"); *token;) {
        size_t length = token_length(token);
        json_t *value = length > 1 ? json_loadb(token, length, JSON_DECODE_ANY, NULL) : json_null();
        if (!value && token[length + strspn(token + length, " \t\r\n")] == ':') {
            memset(token + 1, '?', length - 2);
        } else if (!value) {
            memset(token, ' ', length);
            token[0] = '{';
            token[1] = '}';
        }
        json_decref(value);
        token += length ? length : 1;
    }
}

int fbw_json_lend(const char *text, size_t size, fbw_json_reader *read, void *context,
                  struct fbw_error *err)
{
    int status = -1;
    if (check_limits(text, size, err) < 0 ||
        parse_and_read(text, size, read, context, &status, err) == 0)
        return status;

    struct fbw_error less_exact; /* The parser's first complaint has the line and the column. */
    char *blanked = memcpy(fbw_alloc(size + 1, 1), text, size);
    blank_odd_values(blanked);
    parse_and_read(blanked, size, read, context, &status, &less_exact);
    free(blanked);
    return status;
}

char *fbw_json_build_and_dump(json_t *(*build)(const void *context), const void *context)
{
    enum { BLOCK_BYTES = 4 << 20 }; /* Enough for the record of a node with eight GPUs. */
    block = (struct block){fbw_allocated(malloc(BLOCK_BYTES)), BLOCK_BYTES, .is_filling = true};
    json_t *value = build(context);
    block.is_filling = false;
    char *text = fbw_allocated(json_dumps(value, FBW_JSON_FLAGS));
    json_decref(value);
    free(block.start);
    block = (struct block){0};
    return text;
}
