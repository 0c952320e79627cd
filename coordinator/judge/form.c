#include "coordinator/judge/form.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"

enum { WORD_MAX = 60 };
static const char blanks[] = " \t\r\n";

static char *trimmed(const char *text)
{
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1]))
        length--;
    return fbw_allocated(strndup(text, length));
}

/* Levenshtein's distance. Letters left off the end cost little: units are what people forget. */
static double distance(const char *word, const char *name)
{
    size_t length = strnlen(word, WORD_MAX);
    double row[WORD_MAX + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = (double)i;
    for (; *name; name++) {
        double diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            double replace = diagonal + (tolower((unsigned char)word[i - 1]) != *name);
            diagonal = row[i];
            row[i] = fmin(replace, fmin(row[i - 1] + 1, row[i] + (i == length ? 0.25 : 1)));
        }
    }
    return row[length];
}

static int nearest_name(const char *word, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(word, names[i]) == 0)
            return (int)i;
    size_t nearest = 0;
    for (size_t i = 1; i < count; i++)
        if (distance(word, names[i]) < distance(word, names[nearest]))
            nearest = i;
    return (int)nearest;
}

int fbw_find_word(const char *what, const char *word, const char *const *names, size_t count,
                  int *found, struct fbw_error *err)
{
    char *bare = trimmed(word);
    int nearest = nearest_name(bare, names, count);
    bool known = strcasecmp(bare, names[nearest]) == 0;
    free(bare);
    if (!known)
        return fbw_fail(err, "unknown %s \"%.*s\"; the nearest valid one is \"%s\"", what, WORD_MAX,
                        word, names[nearest]);
    *found = nearest;
    return 0;
}

static int respell(json_t *object, const char *const *keys, size_t count, struct fbw_error *err)
{
    json_t *typed = json_copy(object);
    json_object_clear(object);
    int status = 0;
    for (void *at = json_object_iter(typed); at && status == 0;
         at = json_object_iter_next(typed, at)) {
        int found = 0;
        status = fbw_find_word("key", json_object_iter_key(at), keys, count, &found, err);
        if (status == 0 && json_object_get(object, keys[found]))
            status = fbw_fail(err, "\"%s\" is given twice", keys[found]);
        if (status == 0)
            json_object_set(object, keys[found], json_object_iter_value(at));
    }
    json_decref(typed);
    return status;
}

static int read_field(json_t *object, const struct fbw_field *field, void *into,
                      struct fbw_error *err)
{
    json_t *value = json_object_get(object, field->key);
    if (!value || json_is_null(value))
        return field->required ? fbw_fail(err, "it needs \"%s\"", field->key) : 0;
    if (!field->read || field->read(field, value, (char *)into + field->offset, err) == 0)
        return 0;
    /* An error about an entry of a list starts with its index, which follows the key directly. */
    struct fbw_error inner = *err;
    return fbw_fail(err, "%s%s%.500s", field->key, inner.text[0] == '[' ? "" : ": ", inner.text);
}

int fbw_read_form(json_t *object, const struct fbw_field *fields, size_t count, void *into,
                  struct fbw_error *err)
{
    if (!json_is_object(object))
        return fbw_fail(err, "it must be an object, in braces");
    const char **keys = fbw_alloc(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = fields[i].key;
    int status = respell(object, keys, count, err);
    free(keys);
    for (size_t i = 0; i < count && status == 0; i++)
        status = read_field(object, &fields[i], into, err);
    return status;
}

FBW_READER(fbw_read_number)
{
    if (!json_is_number(value))
        return fbw_fail(err, "it must be a number, without quotes or a unit");
    double number = json_number_value(value);
    if (number < field->least || number > field->most)
        return fbw_fail(err, "%.10g is not from %.10g to %.10g", number, field->least, field->most);
    *(double *)place = number;
    return 0;
}

FBW_READER(fbw_read_whole)
{
    double number = json_number_value(value);
    if (number != floor(number))
        return fbw_fail(err, "%.10g is not a whole number", number);
    return fbw_read_number(field, value, place, err);
}

FBW_READER(fbw_read_flag)
{
    if (!json_is_boolean(value))
        return fbw_fail(err, "it must be true or false, without quotes");
    *(double *)place = json_is_true(value);
    return 0;
}

FBW_READER(fbw_read_text)
{
    if (!json_is_string(value))
        return fbw_fail(err, "it must be text, in quotes");
    char *bare = trimmed(json_string_value(value));
    json_string_set(value, bare);
    free(bare);
    *(const char **)place = json_string_value(value);
    return json_string_length(value) ? 0 : fbw_fail(err, "it is empty");
}
