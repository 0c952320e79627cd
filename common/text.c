#include "common/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"

char *fbw_strdup(const char *text)
{
    return text ? fbw_allocated(strdup(text)) : NULL;
}

char *fbw_format(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return fbw_allocated(length < 0 ? NULL : text);
}

void fbw_set_text(char **field, const char *text)
{
    char *copy = fbw_strdup(text);
    free(*field);
    *field = copy;
}

int fbw_compare_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !b - !a;
}

bool fbw_same_text(const char *a, const char *b)
{
    return fbw_compare_text(a, b) == 0;
}

const char *fbw_plural(double count)
{
    return count == 1 ? "" : "s";
}

struct fbw_count_text fbw_count(double count, const char *noun)
{
    char digits[24];
    bool is_grouped = count >= 1e4 && count < 1e15;
    int length =
        snprintf(digits, sizeof digits, count < 1e15 && count > -1e15 ? "%.0f" : "%.3g", count);
    struct fbw_count_text made = {0};
    size_t end = 0;
    for (int i = 0; i < length; i++) {
        if (is_grouped && i > 0 && (length - i) % 3 == 0)
            made.text[end++] = ',';
        made.text[end++] = digits[i];
    }
    if (noun && *noun)
        snprintf(made.text + end, sizeof made.text - end, " %s%s%s", noun,
                 count != 1 && noun[strlen(noun) - 1] == 's' ? "e" : "", fbw_plural(count));
    return made;
}

bool fbw_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

char *fbw_trim(char *text)
{
    static const char blanks[] = " \t\r\n";
    text += strspn(text, blanks);
    for (size_t length = strlen(text); length > 0 && strchr(blanks, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

size_t fbw_byte_order_mark_length(const char *text)
{
    return fbw_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

void fbw_blank_controls(char *text)
{
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f) /* U+0080 to U+009F, such as CSI. */
            c[0] = c[1] = ' ';
        else if (*c < ' ' || *c == 0x7f)
            *c = ' ';
    }
}

char *fbw_shell_quote(const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
    if (*text && text[strspn(text, plain)] == '\0')
        return fbw_strdup(text);

    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fputc('\'', out);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
    }
    fputc('\'', out);
    return fbw_string_end(&stream);
}

int fbw_choose(const char *what, const char *word, const char *const *names, size_t count,
               int *choice, struct fbw_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(word, names[i]) == 0) {
            *choice = (int)i;
            return 0;
        }
    }
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", names[i]);
    char *choices = fbw_string_end(&stream);
    fbw_error_set(err, "%s is '%.60s'; use %s", what, word, choices);
    free(choices);
    return -1;
}

int fbw_parse_integer(const char *text, long least, long most, long *value, struct fbw_error *err)
{
    char *end;
    errno = 0;
    long number = strtol(text, &end, 10);
    if (errno || end == text || *end || number < least || number > most)
        return fbw_fail(err, "'%.60s' is not a whole number from %ld to %ld", text, least, most);
    *value = number;
    return 0;
}

FILE *fbw_string_begin(struct fbw_string_stream *stream)
{
    stream->out = fbw_allocated(open_memstream(&stream->text, &stream->size));
    return stream->out;
}

char *fbw_string_end(struct fbw_string_stream *stream)
{
    bool failed = ferror(stream->out);
    failed |= fclose(stream->out) != 0;
    return fbw_allocated(failed ? NULL : stream->text);
}

void fbw_strings_take(struct fbw_strings *list, char *text)
{
    if (!list->items)
        list->items = fbw_grow(NULL, 0, sizeof(char *));
    list->items = fbw_grow(list->items, list->count + 1, sizeof(char *));
    list->items[list->count++] = text;
}

void fbw_strings_add(struct fbw_strings *list, const char *text)
{
    fbw_strings_take(list, fbw_strdup(text));
}

void fbw_strings_extend(struct fbw_strings *list, const struct fbw_strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        fbw_strings_add(list, more->items[i]);
}

void fbw_strings_split(struct fbw_strings *list, const char *text, const char *separators)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        fbw_strings_take(list, fbw_allocated(strndup(text, length)));
        text += length;
    }
}

bool fbw_strings_contain(const struct fbw_strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (fbw_same_text(list->items[i], text))
            return true;
    return false;
}

char *fbw_strings_join(const struct fbw_strings *list, const char *separator)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    for (size_t i = 0; i < list->count; i++)
        fprintf(out, "%s%s", i ? separator : "", list->items[i]);
    return fbw_string_end(&stream);
}

void fbw_strings_clear(struct fbw_strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct fbw_strings){0};
}
