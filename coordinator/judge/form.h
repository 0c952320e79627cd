/* Reads a JSON object that a person wrote into a struct, by a table of its keys. Unlike a record,
 * such an object may hold no key that we do not know: it would be a setting silently lost. */
#ifndef FBW_FORM_H
#define FBW_FORM_H

#include "common/json.h"

struct fbw_field {
    const char *key;
    /* Stores `value`, never null, at `place`. The error need not name the key. */
    int (*read)(const struct fbw_field *field, json_t *value, void *place, struct fbw_error *err);
    size_t offset;      /* Of `place` in the struct. */
    double least, most; /* For numbers. */
    const char *unit;   /* For a number whose key does not end in its unit. */
    bool required;
    bool digits_are_text; /* A whole number is read as if it stood in quotes. */
};

/* As fbw_json_parse, but it names the usual slips, such as a comment or a trailing comma. */
int fbw_parse_form(const char *bytes, size_t size, json_t **object, struct fbw_error *err);

/* Keys match in any letter case, and are respelled in `object` as the table has them. The error
 * names the place, and for an unknown key a known one that is near. */
int fbw_read_form(json_t *object, const struct fbw_field *fields, size_t count, void *into,
                  struct fbw_error *err);

/* The place of a word among `names`, as for keys. */
int fbw_find_word(const char *what, const char *word, const char *const *names, size_t count,
                  int *found, struct fbw_error *err);

/* The name that a word is probably a slip for, or NULL if none is near. */
const char *fbw_near_name(const char *word, const char *const *names, size_t count);

/* A text, or a list of texts joined by commas, for the caller. */
int fbw_read_texts(json_t *value, char **joined, struct fbw_error *err);

/* Readers, and what they store. A number or a flag may stand in quotes, and a number then with the
 * unit of its key, or as a link is written: "Gen5", "x16". */
#define FBW_READER(name)                                                                           \
    int name(__attribute__((unused)) const struct fbw_field *field, json_t *value, void *place,    \
             struct fbw_error *err)
FBW_READER(fbw_read_number); /* double */
FBW_READER(fbw_read_whole);  /* double */
FBW_READER(fbw_read_flag);   /* double, 0 or 1 */
FBW_READER(fbw_read_text);   /* const char *, trimmed, borrowed from the value */

#endif
