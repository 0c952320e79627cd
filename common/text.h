/* Strings and lists of strings. NULL stands for unknown text. Returned strings are the caller's. */
#ifndef FBW_TEXT_H
#define FBW_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "common/error.h"

char *fbw_strdup(const char *text);
char *fbw_format(const char *format, ...) FBW_PRINTF(1) __attribute__((returns_nonnull));

/* Replaces the owned string `*field` with a copy of `text`. */
void fbw_set_text(char **field, const char *text);

/* Unknown matches only unknown, and sorts first. */
bool fbw_same_text(const char *a, const char *b);
int fbw_compare_text(const char *a, const char *b);

/* A whole number as people read it: "9999", "10,000". With a noun: "1 GPU", "2 passes". */
struct fbw_count_text {
    char text[96];
};
struct fbw_count_text fbw_count(double count, const char *noun);

/* The "s" of a noun that stands apart from its number. */
const char *fbw_plural(double count);

bool fbw_starts_with(const char *text, const char *prefix);

/* Cuts the blanks off the text's end, and returns where it starts without those in front. */
char *fbw_trim(char *text);

/* 3 if the text starts with UTF-8's byte-order mark, else 0. */
size_t fbw_byte_order_mark_length(const char *text);

/* Turns control characters into spaces, so that the text stays one inert line on a terminal. */
void fbw_blank_controls(char *text);

/* The text as one word for a POSIX shell, quoted only where it must be. */
char *fbw_shell_quote(const char *text);

/* The place of `word` among `names`, ignoring case. Fails with the choices, calling it `what`. */
int fbw_choose(const char *what, const char *word, const char *const *names, size_t count,
               int *choice, struct fbw_error *err);

/* A whole number from `least` to `most`, with nothing after it. */
int fbw_parse_integer(const char *text, long least, long most, long *value, struct fbw_error *err);

/* A stream that writes into a string. It must not move between begin and end. */
struct fbw_string_stream {
    FILE *out;
    char *text;
    size_t size;
};
FILE *fbw_string_begin(struct fbw_string_stream *stream);
char *fbw_string_end(struct fbw_string_stream *stream); /* `stream->size` stays readable. */

/* Owned strings. Once anything is added, `items[count]` is NULL, so a list can serve as argv. */
struct fbw_strings {
    char **items;
    size_t count;
};
void fbw_strings_add(struct fbw_strings *list, const char *text);
void fbw_strings_take(struct fbw_strings *list, char *text); /* Takes ownership. */
void fbw_strings_extend(struct fbw_strings *list, const struct fbw_strings *more);
void fbw_strings_split(struct fbw_strings *list, const char *text, const char *separators);
bool fbw_strings_contain(const struct fbw_strings *list, const char *text);
char *fbw_strings_join(const struct fbw_strings *list, const char *separator);
void fbw_strings_clear(struct fbw_strings *list);

#endif
