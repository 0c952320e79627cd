#include "common/hostlist.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

enum { DIGITS_MAX = 9, BRACKETS_MAX = 4 };
static const char digits[] = "0123456789";
static const char separators[] = ", \t\r\n";

bool fbw_host_is_safe(const char *host)
{
    size_t length =
        strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return length > 0 && length <= FBW_HOST_NAME_MAX && !host[length] && !strchr(".-", *host);
}

bool fbw_host_is_address(const char *host)
{
    struct in_addr address;
    return inet_pton(AF_INET, host, &address) == 1;
}

char *fbw_host_short_name(const char *host)
{
    return fbw_format("%.*s", (int)strcspn(host, fbw_host_is_address(host) ? "" : "."), host);
}

int fbw_compare_hosts(const char *a, const char *b)
{
    return strverscmp(a, b);
}

/* Reads digits at `*cursor` and returns how many there were; 0 if there were too many. */
static int read_number(const char **cursor, long *number)
{
    size_t width = strspn(*cursor, digits);
    *number = strtol(*cursor, NULL, 10);
    *cursor += width;
    return width <= DIGITS_MAX ? (int)width : 0;
}

/* Appends every stem followed by every number of the bracket at `*cursor`, and steps past it. */
static int expand_bracket(const char **cursor, const struct fbw_strings *stems, size_t room,
                          struct fbw_strings *names, struct fbw_error *err)
{
    const char *bracket = *cursor;
    for (size_t i = 0; i < stems->count; i++) {
        *cursor = bracket;
        do {
            long first, last;
            ++*cursor;
            int width = read_number(cursor, &first);
            last = first;
            if (width && **cursor == '-') {
                ++*cursor;
                width = read_number(cursor, &last) ? width : 0;
            }
            if (!width || last < first || (**cursor != ',' && **cursor != ']'))
                return fbw_fail(err, "'%.40s' is not a range like [01-16,20]", bracket);
            if (names->count + (size_t)(last - first) >= room)
                return fbw_fail(err, "it names more than %d hosts", FBW_HOSTS_MAX);
            for (long n = first; n <= last; n++)
                fbw_strings_take(names, fbw_format("%s%0*ld", stems->items[i], width, n));
        } while (**cursor == ',');
    }
    ++*cursor;
    return 0;
}

/* Expands the entry at `*cursor` into at most `room` names, piece by piece from the left. */
static int expand_entry(const char **cursor, size_t room, struct fbw_strings *names,
                        struct fbw_error *err)
{
    const char *entry = *cursor;
    fbw_strings_add(names, "");
    for (int brackets = 0;; brackets++) {
        size_t length = strcspn(*cursor, "[, \t\r\n");
        if (strlen(names->items[0]) + length > FBW_HOST_NAME_MAX || brackets > BRACKETS_MAX)
            return fbw_fail(err, "'%.40s...' is too long for a host name", entry);
        for (size_t i = 0; i < names->count; i++) {
            char *stem = names->items[i];
            names->items[i] = fbw_format("%s%.*s", stem, (int)length, *cursor);
            free(stem);
        }
        *cursor += length;
        if (**cursor != '[')
            break;
        struct fbw_strings stems = *names;
        *names = (struct fbw_strings){0};
        int status = expand_bracket(cursor, &stems, room, names, err);
        fbw_strings_clear(&stems);
        if (status < 0 || names->count == 0)
            return -1;
    }
    return room ? 0 : fbw_fail(err, "it names more than %d hosts", FBW_HOSTS_MAX);
}

static int add_new(const struct fbw_strings *names, json_t *seen, struct fbw_strings *hosts,
                   struct fbw_error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (!fbw_host_is_safe(name))
            return fbw_fail(err, "'%.60s' is not a host name; use letters, digits and ._-", name);
        if (!json_object_get(seen, name))
            fbw_strings_add(hosts, name);
        json_object_set_new(seen, name, json_true());
    }
    return 0;
}

int fbw_hostlist_expand(const char *text, struct fbw_strings *hosts, struct fbw_error *err)
{
    json_t *seen = json_object();
    size_t room = FBW_HOSTS_MAX;
    const char *cursor = text + strspn(text, separators);
    int status = *cursor ? 0 : fbw_fail(err, "it names no host");
    while (status == 0 && *cursor) {
        struct fbw_strings names = {0};
        status = expand_entry(&cursor, room, &names, err);
        if (status == 0)
            status = add_new(&names, seen, hosts, err);
        room -= names.count;
        fbw_strings_clear(&names);
        cursor += strspn(cursor, separators);
    }
    json_decref(seen);
    return status < 0 ? fbw_fail_in(err, "host list '%.60s'", text) : 0;
}

/* A name split before its trailing number; `width` is 0 without one. */
struct numbered {
    const char *name;
    int stem_length, width;
    long number;
};

static struct numbered split_name(const char *name)
{
    int length = (int)strlen(name);
    int stem = length;
    while (stem > 0 && length - stem < DIGITS_MAX && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return (struct numbered){name, stem, length - stem, strtol(name + stem, NULL, 10)};
}

static bool same_stem(const struct numbered *a, const struct numbered *b)
{
    return a->width && b->width && a->stem_length == b->stem_length &&
           strncmp(a->name, b->name, (size_t)a->stem_length) == 0;
}

/* Whether `next` is what a range starting at `first` would print after `last`. */
static bool continues(const struct numbered *first, const struct numbered *last,
                      const struct numbered *next)
{
    return next->number == last->number + 1 &&
           next->width == snprintf(NULL, 0, "%0*ld", first->width, next->number);
}

static void print_ranges(FILE *out, const struct numbered *names, size_t count)
{
    fprintf(out, "%.*s[", names->stem_length, names->name);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && continues(&names[first], &names[last], &names[last + 1]))
            last++;
        fprintf(out, "%s%s", first ? "," : "", names[first].name + names->stem_length);
        if (last > first)
            fprintf(out, "-%s", names[last].name + names->stem_length);
    }
    fputc(']', out);
}

static int compare_numbered(const void *a, const void *b)
{
    return fbw_compare_hosts(((const struct numbered *)a)->name,
                             ((const struct numbered *)b)->name);
}

char *fbw_hostlist_fold(const struct fbw_strings *hosts)
{
    struct numbered *names = fbw_alloc(hosts->count, sizeof *names);
    for (size_t i = 0; i < hosts->count; i++)
        names[i] = split_name(hosts->items[i]);
    fbw_sort(names, hosts->count, sizeof *names, compare_numbered);
    size_t count = 0;
    for (size_t i = 0; i < hosts->count; i++)
        if (count == 0 || strcmp(names[i].name, names[count - 1].name) != 0)
            names[count++] = names[i];

    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && same_stem(&names[first], &names[end]))
            end++;
        fputs(first ? "," : "", out);
        if (end - first > 1)
            print_ranges(out, &names[first], end - first);
        else
            fputs(names[first].name, out);
    }
    free(names);
    return fbw_string_end(&stream);
}
